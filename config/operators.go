package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/twinroute/twinroute/internal/format/document"
	"github.com/twinroute/twinroute/internal/format/textfile"
)

// Operator is a person or a program with a token of its own.
type Operator struct {
	// Name is what the journal says of its orders.
	Name  string
	Token Secret
	// ReadOnly may ask anything, and gives no order.
	ReadOnly bool
}

// SharedOperator is the name of whoever sends api.token, and LocalOperator of whoever has the controller's own token.
const (
	SharedOperator = "api.token"
	LocalOperator  = "local"
)

const minTokenLength = 16

var operatorName = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN ._@-]{0,63}$`)

// IsOperatorName reports whether a name is fit for the journal.
func IsOperatorName(name string) bool { return operatorName.MatchString(name) }

type operatorEntry struct {
	Name      string         `json:"name" need:"true"`
	Token     document.Value `json:"token"`
	TokenFile document.Value `json:"token_file"`
	TokenEnv  document.Value `json:"token_env"`
	ReadOnly  bool           `json:"read_only"`
}

// ReadOperators returns all who have a token, with SharedOperator for api.token. Only a server of the API needs them,
// so no other command fails for want of their files and variables, or because its user has set their own token as api.token.
func (a API) ReadOperators() ([]Operator, error) {
	var operators []Operator
	if a.OperatorsFile != "" {
		var err error
		if operators, err = readOperators(a.OperatorsFile, a.Token); err != nil {
			return nil, fmt.Errorf("api.operators_file: %w", withoutTokens(withoutSecrets(err)))
		}
	}
	if a.Token != "" {
		operators = append(operators, Operator{Name: SharedOperator, Token: a.Token})
	}
	return operators, nil
}

func readOperators(path string, shared Secret) ([]Operator, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	var file *document.Document
	if document.IsTOML(path) {
		file, err = document.ParseTOML(path, text)
	} else {
		file, err = document.Parse(path, text)
	}
	if err != nil {
		return nil, err
	}
	file.Root().Only("operators")
	names, owners := make(map[string]bool), make(map[Secret]string)
	operators := document.Each(file.Root().At("operators"), func(at document.Value, entry *operatorEntry) Operator {
		secret, err := entry.token(filepath.Dir(path))
		switch {
		case !IsOperatorName(entry.Name):
			at.Failf("a name has up to 64 letters, digits, spaces and ._@-, and starts with a letter or a digit")
		case entry.Name == SharedOperator || entry.Name == LocalOperator:
			at.Failf("the name %q is the controller's own; choose another", entry.Name)
		case names[entry.Name]:
			at.Failf("the name %q is given twice", entry.Name)
		case err != nil:
			at.Failf("%w", err)
		case secret == shared:
			at.Failf("the token of %q is also api.token; each must differ", entry.Name)
		case owners[secret] != "":
			at.Failf("%q has the same token; each must differ", owners[secret])
		}
		names[entry.Name] = true
		owners[secret] = entry.Name
		return Operator{Name: entry.Name, Token: secret, ReadOnly: entry.ReadOnly}
	})
	return operators, file.Err()
}

func (e *operatorEntry) token(folder string) (secret Secret, err error) {
	text, path, variable := e.Token.Text(), e.TokenFile.Text(), e.TokenEnv.Text()
	switch {
	case text != "" && path+variable == "":
	case path != "" && text+variable == "":
		if !filepath.IsAbs(path) {
			path = filepath.Join(folder, path)
		}
		text, err = readSecretFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			// What is no file's name may be the token itself.
			return "", fmt.Errorf("token_file names no file; a relative path starts in %s", folder)
		}
		if err != nil {
			return "", err
		}
	case variable != "" && text+path == "":
		if text = os.Getenv(variable); text == "" {
			return "", errors.New("the environment has no variable of the name in token_env, or it is empty")
		}
	default:
		return "", errors.New("give exactly one of token, token_file and token_env")
	}
	if err := token(&secret)(text); err != nil {
		return "", fmt.Errorf("the token: %w", err)
	}
	if len(secret) < minTokenLength {
		return "", fmt.Errorf("a token has at least %d characters; openssl rand -hex 16 makes one", minTokenLength)
	}
	return secret, nil
}

var quotedText = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// withoutTokens hides whatever a complaint quotes that is long enough to be a token in the wrong place.
// The status shows why a reload failed, and a read-only operator may read that.
func withoutTokens(err error) error {
	return errors.New(quotedText.ReplaceAllStringFunc(err.Error(), func(quoted string) string {
		if len(quoted)-len(`""`) < minTokenLength {
			return quoted
		}
		return hidden
	}))
}
