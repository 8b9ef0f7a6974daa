package clitest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"

	"github.com/twinroute/twinroute/internal/testing/etcdtest"
)

const (
	manualPatience = 2 * time.Minute
	lookAgain      = 500 * time.Millisecond
)

// manualReader types a page's commands into a shell that starts no program but by the rules.
type manualReader struct {
	*testing.T
	page, folder string
	rules        []Rule
	// ports swaps the manual's for free ones.
	ports *strings.Replacer
	// background is set while a statement that ends in & is run.
	background bool
	// shown is the output that the page shows for the block that is run, if any.
	shown  string
	screen screen
	// ruled has the rule of each command of that block so far.
	ruled []Rule
	lock  sync.Mutex
}

func newManualReader(t *testing.T, page string, rules []Rule) *manualReader {
	r := &manualReader{T: t, page: page, folder: t.TempDir(), rules: rules}
	r.ports = strings.NewReplacer("127.0.0.1:9340", "127.0.0.1:0", "127.0.0.1:9341", etcdtest.FreeAddress(t))
	r.check(os.CopyFS(filepath.Join(r.folder, "examples"), os.DirFS(Path("examples"))))
	own, err := txtar.ParseFile("testdata/" + strings.TrimSuffix(page, ".md") + ".txtar")
	if !errors.Is(err, fs.ErrNotExist) {
		r.check(err)
		r.check(txtar.Write(own, r.folder))
		r.follow(string(own.Comment), "")
	}
	return r
}

func (r *manualReader) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *manualReader) newShell() *interp.Runner {
	environment := expand.ListEnviron("PATH="+os.Getenv("PATH"), "HOME="+r.folder,
		"TWINROUTE_INTERVAL=1s", "TWINROUTE_API_LISTEN=127.0.0.1:0")
	shell, err := interp.New(interp.Dir(r.folder), interp.Env(environment), interp.Params("-e", "-o", "pipefail"),
		interp.StdIO(nil, &r.screen, &r.screen), interp.OpenHandler(r.open),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return r.execute }))
	r.check(err)
	return shell
}

// follow runs a block. It reports whether it has compared what that printed with the output that the page shows.
func (r *manualReader) follow(block, shown string) (compared bool) {
	block = r.ports.Replace(block)
	r.shown, r.ruled = shown, nil
	r.screen.reset("")
	shell := r.newShell()
	var repeatLast func()
	for _, statement := range ParseShell(r.T, r.page, block).Stmts {
		// The next line waits until this one serves, as a reader does.
		r.background, statement.Background = statement.Background, false
		before := r.screen.String()
		repeatLast = func() {
			r.screen.reset(before)
			if err := shell.Run(r.Context(), statement); err != nil {
				r.Fatalf("stopped at %s: %v\n%s", block[statement.Pos().Offset():statement.End().Offset()], err, &r.screen)
			}
		}
		repeatLast()
	}
	if shown == "" || slices.ContainsFunc(r.ruled, func(rule Rule) bool { return rule.NotRun != "" }) {
		return false
	}
	if slices.ContainsFunc(r.ruled, func(rule Rule) bool { return rule.Shorter != "" }) {
		r.Fatalf("a rule shortens this, so its output cannot be checked; mark that as text:\n%s", block)
	}
	watches := len(r.ruled) > 0 && r.ruled[len(r.ruled)-1].watches
	deadline := time.Now().Add(manualPatience)
	for watches && CompareOutput(shown, r.screen.String()) != nil && time.Now().Before(deadline) {
		time.Sleep(lookAgain)
		repeatLast()
	}
	if err := CompareOutput(shown, r.screen.String()); err != nil {
		r.Errorf("%s%v", block, err)
	}
	return true
}

func (r *manualReader) open(ctx context.Context, path string, flag int, mode os.FileMode) (io.ReadWriteCloser, error) {
	if path != os.DevNull && !filepath.IsLocal(strings.TrimPrefix(path, r.folder+"/")) {
		return nil, fmt.Errorf("%s is outside the scratch folder", path)
	}
	return interp.DefaultOpenHandler()(ctx, path, flag, mode)
}

func (r *manualReader) execute(ctx context.Context, words []string) (err error) {
	// A shell forgets some failures, such as one in an argument's $(...).
	defer func() {
		if err != nil {
			r.Errorf("%s: %v", strings.Join(words, " "), err)
		}
	}()
	if strings.HasPrefix(strings.Join(words, " "), "go run ./cmd/twinroute ") {
		words = append([]string{"twinroute"}, words[3:]...)
	}
	rule := ruleFor(r.rules, words)
	r.lock.Lock()
	r.ruled = append(r.ruled, rule)
	r.lock.Unlock()
	if at := slices.Index(words, "twinroute"); at == 0 || at == 1 && words[0] == "sudo" {
		CheckCommandLine(r.T, words[at+1:])
	}
	tool := len(words) > 2 && words[0] == "go" && slices.Contains([]string{"tool", "build", "install"}, words[1])
	if at := slices.Index(words, "-o"); tool && at > 0 {
		words[at+1] = filepath.Join(r.folder, words[at+1])
	}
	if tool && words[1] != "tool" {
		// GOFLAGS would hide those of "go env -w", and so miss the build cache.
		words = slices.Insert(words, 2, "-buildvcs=false")
	}
	switch {
	case rule.NotRun != "":
		r.Logf("not run: %s: %s", strings.Join(words, " "), rule.NotRun)
		return nil
	case words[0] != "twinroute" && !tool && !slices.Contains(plainTools, words[0]):
		return fmt.Errorf("no rule says whether %s can be run", words[0])
	case slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, "://") }):
		return errors.New("a URL leads to a server that is not the test's; give it a rule")
	case r.background && rule.Serves == "":
		return errors.New("no rule says when this is ready")
	}
	words = append(words, strings.Fields(rule.Shorter)...)
	defer func(start time.Time) {
		r.Logf("ran in %.1f s: %s", time.Since(start).Seconds(), strings.Join(words, " "))
	}(time.Now())
	if rule.Serves != "" {
		return r.serve(interp.HandlerCtx(ctx), words, rule.Serves)
	}
	limited, cancel := context.WithTimeout(ctx, manualPatience)
	defer cancel()
	for before := r.screen.String(); ; time.Sleep(lookAgain) {
		process := processIn(limited, interp.HandlerCtx(ctx), words)
		if tool {
			// These need the module, and leave it as it is.
			process.Dir = Path(".")
			process.Env = slices.Concat(process.Env, os.Environ(), []string{"GOBIN=" + r.folder})
		}
		if err := process.Run(); err == nil || !rule.patient || limited.Err() != nil {
			return err
		}
		r.screen.reset(before)
	}
}

func processIn(ctx context.Context, shell interp.HandlerContext, words []string) *exec.Cmd {
	process := exec.CommandContext(ctx, words[0], words[1:]...)
	process.Dir, process.Stdin, process.Stdout, process.Stderr = shell.Dir, shell.Stdin, shell.Stdout, shell.Stderr
	for name, variable := range shell.Env.Each {
		if variable.Exported {
			process.Env = append(process.Env, name+"="+variable.String())
		}
	}
	return process
}

// serve waits until a command is ready. Ctrl-C, at once or at the page's end, must then stop it cleanly.
func (r *manualReader) serve(shell interp.HandlerContext, words []string, ready string) error {
	log, err := os.Create(filepath.Join(r.TempDir(), "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	printed := func() string { text, _ := os.ReadFile(log.Name()); return string(text) }
	process := processIn(context.Background(), shell, words)
	process.Stdout, process.Stderr = log, log
	if err := process.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- process.Wait() }()
	stop := func() {
		_ = process.Process.Signal(os.Interrupt)
		defer time.AfterFunc(manualPatience, func() { _ = process.Process.Kill() }).Stop()
		if err := <-ended; err != nil {
			r.Errorf("%s: %v", strings.Join(words, " "), err)
		}
		if r.Failed() {
			r.Logf("%s printed:\n%s", strings.Join(words, " "), printed())
		}
	}
	if r.background {
		r.Cleanup(stop)
	} else {
		defer stop()
	}
	for deadline := time.Now().Add(manualPatience); !strings.Contains(printed(), ready); time.Sleep(20 * time.Millisecond) {
		if len(ended) > 0 || time.Now().After(deadline) {
			return fmt.Errorf("it never printed %q:\n%s", ready, printed())
		}
	}
	// The page may show more than the line that says so.
	deadline := time.Now().Add(manualPatience)
	for r.shown != "" && !r.background && CompareOutput(r.shown, r.screen.String()+printed()) != nil && time.Now().Before(deadline) {
		time.Sleep(20 * time.Millisecond)
	}
	if r.background {
		return nil
	}
	_, err = io.WriteString(shell.Stdout, printed())
	return err
}
