package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/twinroute/twinroute/internal/base/suggest"
	"github.com/twinroute/twinroute/internal/format/document"
)

// groupEntry holds the keys of a device that a group may give for all its members.
// The comment on each field is its row in docs/reference/configuration.md.
type groupEntry struct {
	// The device's [dialect](devices.md#dialects). Default: `gnmi.dialect`.
	Dialect document.Value `json:"dialect"`
	// Turns TLS off. Default: `gnmi.plaintext`.
	Plaintext document.Value `json:"plaintext"`
	// The PEM certificates to trust. Default: `gnmi.ca_file`.
	CAFile document.Value `json:"ca_file"`
	// The PEM certificate that twinroute shows to the device. Default: `gnmi.cert_file`.
	CertFile document.Value `json:"cert_file"`
	// The key of that certificate. Default: `gnmi.key_file`.
	KeyFile document.Value `json:"key_file"`
	// The name that the device's certificate must have. Default: the host in its address.
	ServerName document.Value `json:"server_name"`
	// The login. Default: `gnmi.username`.
	Username document.Value `json:"username"`
	// The password of that login. Default: `gnmi.password`.
	Password document.Value `json:"password"`
	// A file that holds the password.
	PasswordFile document.Value `json:"password_file"`
	// The name of an environment variable that holds the password.
	PasswordEnv document.Value `json:"password_env"`
	// The network instance that holds the routes and traffic rules. Default: `gnmi.network_instance`.
	NetworkInstance document.Value `json:"network_instance"`
	// The most that is asked of the device: `weighted` splits, `even` splits, or `none` to only watch it. Default: all that it can do.
	Split document.Value `json:"split"`
	// Labels that are set aside for twinroute, such as `1000000-1000099`. They turn on [SR policies](devices.md#sr-policies) on EOS,
	// Junos and SR Linux.
	BindingSIDs document.Value `json:"binding_sids"`
	// Turns on SR Linux's [forwarding rules](devices.md#forwarding-rules). It cannot be used with `binding_sids`. Default: `false`.
	PolicyForwarding document.Value `json:"policy_forwarding"`
}

func (l *loader) readGroups() error {
	source, err := l.sourceOf("groups")
	if err != nil {
		return err
	}
	l.groups = make(map[string]Device)
	for name, v := range source.Root().At("groups").Members() {
		var shared Device
		var entry groupEntry
		v.Decode(&entry)
		l.readShared(v, entry, &shared)
		l.groups[name] = shared
	}
	return source.Err()
}

// groupOf returns the settings that a device starts from.
func (l *loader) groupOf(v document.Value) Device {
	shared, found := l.groups[v.Text()]
	if v.Present() && !found {
		v.Failf("no group %q%s", v.Text(), suggest.Hint(v.Text(), slices.Sorted(maps.Keys(l.groups))))
	}
	return shared
}

// readShared lays the keys of a group, or the same keys of a device, over what is there.
func (l *loader) readShared(at document.Value, e groupEntry, device *Device) {
	parseIfPresent(e.Dialect, choice(&device.Dialect, dialects...))
	parseIfPresent(e.NetworkInstance, name(&device.NetworkInstance))
	parseIfPresent(e.Split, choice(&device.Split, "weighted", "even", "none"))
	parseIfPresent(e.BindingSIDs, labelRange(&device.BindingSIDs))
	device.PolicyForwarding = document.Read(e.PolicyForwarding, device.PolicyForwarding, document.Bool)
	if device.PolicyForwarding && device.BindingSIDs[0] != 0 {
		at.Failf("give binding_sids or policy_forwarding, not both")
	}
	l.readTLS(at, e, device)
	l.readLogin(e, device)
}

func labelRange(into *[2]uint32) func(string) error {
	return func(text string) error {
		const firstLabel, labelBits = 16, 20
		from, to, _ := strings.Cut(text, "-")
		first, firstErr := strconv.ParseUint(from, 10, labelBits)
		last, lastErr := strconv.ParseUint(to, 10, labelBits)
		if firstErr != nil || lastErr != nil || first < firstLabel || last < first {
			return fmt.Errorf("want a range of labels from 16 to 1048575, such as 1000000-1000999, not %q", text)
		}
		*into = [2]uint32{uint32(first), uint32(last)}
		return nil
	}
}

func (l *loader) readTLS(at document.Value, e groupEntry, device *Device) {
	plaintext := document.Read(e.Plaintext, false, document.Bool)
	if e.Plaintext.Present() {
		device.Plaintext = &plaintext
	}
	if plaintext {
		device.CAFile, device.CertFile, device.KeyFile = "", "", ""
	}
	file := func(v document.Value, into *string) bool {
		parseIfPresent(v, func(path string) error {
			*into = l.besideFile(path)
			if path != "" && plaintext {
				return errors.New("plaintext turns TLS off; give only one of them")
			}
			if path != "" && !e.Plaintext.Present() {
				device.Plaintext = nil
			}
			return nil
		})
		return v.Text() != ""
	}
	file(e.CAFile, &device.CAFile)
	if file(e.CertFile, &device.CertFile) != file(e.KeyFile, &device.KeyFile) {
		at.Failf("give both cert_file and key_file, or neither")
	}
	parseIfPresent(e.ServerName, name(&device.ServerName))
}

func (l *loader) readLogin(e groupEntry, device *Device) {
	inherited := device.Username
	parseIfPresent(e.Username, credential(&device.Username))
	// A group's password must not go out under another name.
	if inherited != "" && device.Username != inherited {
		device.Password, device.passwordFile, device.passwordVariable = "", "", ""
	}
	given := ""
	source := func(key string, v document.Value, fetch func(text string) (string, error)) {
		parseIfPresent(v, func(text string) error {
			if given != "" {
				return fmt.Errorf("%s is set too; give only one of them", given)
			}
			given, device.passwordFile, device.passwordVariable = key, "", ""
			password, err := fetch(text)
			if err != nil {
				return err
			}
			return credential(&device.Password)(password)
		})
	}
	source("password", e.Password, func(password string) (string, error) { return password, nil })
	source("password_file", e.PasswordFile, func(path string) (string, error) {
		device.passwordFile = l.besideFile(path)
		return readSecretFile(device.passwordFile)
	})
	source("password_env", e.PasswordEnv, func(name string) (string, error) {
		// The name is not repeated, in case it is the password itself.
		device.passwordVariable = name
		if os.Getenv(name) == "" {
			return "", errors.New("the environment has no variable of this name, or it is empty")
		}
		return os.Getenv(name), nil
	})
}
