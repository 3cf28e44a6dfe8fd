// Package statetest runs states in a temporary folder, for tests.
package statetest

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/builtin"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Site is a masterless agent. In the texts that its methods take, $D stands for Dir.
type Site struct {
	testing.TB
	// Dir is where states work, and Roots is what salt:// serves.
	Dir, Roots string
	Env        *function.Env
}

// New returns a site whose Dir is as the shell command prepare leaves it. There $S is Roots.
func New(tb testing.TB, prepare string) *Site {
	s := &Site{TB: tb, Dir: fileops.RealPath(tb.TempDir()), Roots: tb.TempDir()}
	roots := value.NewDict().Set("base", value.NewList(value.Str(s.Roots)))
	server, err := fileserver.NewServer(fileserver.Options{Roots: roots})
	s.Must(err)

	s.Env = function.NewEnv(function.Env{
		ID: "web1", Settings: config.SettingsOf(value.NewDict().Set("renderer", value.Str("yaml"))), CacheDir: tb.TempDir(),
		Files: fileserver.NewClient(server, ""), Functions: builtin.Functions(),
	})
	if prepare != "" {
		s.Shell(prepare)
	}
	return s
}

// Must ends the test on an error.
func (s *Site) Must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// Shell runs a command in Dir, and returns its output. It must succeed.
func (s *Site) Shell(script string) string {
	s.Helper()
	command := exec.CommandContext(s.Context(), "sh", "-ec", "umask 022\n"+script)
	command.Dir, command.Env = s.Dir, append(os.Environ(), "D="+s.Dir, "S="+s.Roots, "LC_ALL=C")

	output, err := command.CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.ReplaceAll(strings.TrimSpace(string(output)), s.Dir, "$D")
}

// Call runs an execution function with arguments as on a command line.
func (s *Site) Call(name string, words ...string) function.Result {
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], "$D", s.Dir)
	}
	positional, keywords := args.Parse(words, nil)

	job := &function.Job{ID: "1", Description: value.NewDict()}
	return function.Execute(s.Context(), s.Env, job, name, positional, keywords)
}

// Outcome is what the last state of a run reported. Changes is in Python's notation.
type Outcome struct{ Result, Changes, Comment string }

// Apply runs an SLS.
func (s *Site) Apply(sls string, test bool) Outcome {
	s.Helper()
	s.Must(os.WriteFile(filepath.Join(s.Roots, "run.sls"), []byte(strings.ReplaceAll(sls, "$D", s.Dir)), 0o600))

	result := s.Call("state.apply", "run", fmt.Sprint("test=", test))
	returns, ok := result.Value.(*value.Dict)
	if !ok {
		s.Fatalf("the states did not run: %s", value.Text(result.Value))
	}
	last := lastToRun(returns)
	if last == nil {
		s.Fatal("no state ran")
	}

	text := func(key string) string { return strings.ReplaceAll(value.Text(last.At(key)), s.Dir, "$D") }
	return Outcome{text("result"), text("changes"), text("comment")}
}

// lastToRun returns the result with the highest number, or nil. The numbers have gaps: an answer to a watch skips one.
func lastToRun(returns *value.Dict) (last *value.Dict) {
	highest := value.Int(-1)
	for _, v := range returns.All() {
		result, _ := v.(*value.Dict)
		if number, ok := result.At("__run_num__").(value.Int); ok && number > highest {
			last, highest = result, number
		}
	}
	return last
}

// Untouched runs an SLS, and fails the test if anything in Dir was written, even for a moment.
func (s *Site) Untouched(sls string, test bool) Outcome {
	s.Helper()
	before := s.fingerprint()
	outcome := s.Apply(sls, test)
	if after := s.fingerprint(); after != before {
		s.Errorf("with test=%v the folder went from\n%sto\n%s", test, before, after)
	}
	return outcome
}

func (s *Site) fingerprint() string {
	var all strings.Builder
	s.Must(filepath.Walk(s.Dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}

		details := fileops.DetailsOf(info)
		modified, changed := info.ModTime().UnixNano(), details.Changed.UnixNano()
		fmt.Fprintln(&all, path, info.Mode(), info.Size(), details.Inode, modified, changed)
		return nil
	}))
	return all.String()
}

// Converge checks that a test predicts a change and makes none, that a real
// run succeeds, and that further runs have nothing to do. It returns the real run's changes.
func (s *Site) Converge(sls string) string {
	s.Helper()
	if predicted := s.Untouched(sls, true); predicted.Result != "None" {
		s.Errorf("the test run gave %+v", predicted)
	}

	made := s.Apply(sls, false)
	if made.Result != "True" || made.Changes == "{}" {
		s.Errorf("the real run gave %+v", made)
	}

	for _, test := range []bool{false, true} {
		if again := s.Untouched(sls, test); again.Result != "True" || again.Changes != "{}" {
			s.Errorf("a further run with test=%v gave %+v", test, again)
		}
	}
	return made.Changes
}

// Refuse checks that a real run fails for a reason, and changes nothing.
func (s *Site) Refuse(sls, reason string) {
	s.Helper()
	if got := s.Untouched(sls, false); got.Result != "False" || !strings.Contains(got.Comment, reason) {
		s.Errorf("%s gave %+v, want a failure with %q", sls, got, reason)
	}
}

// Expect checks what a shell command prints.
func (s *Site) Expect(script, want string) {
	s.Helper()
	if got := s.Shell(script); got != want {
		s.Errorf("%s printed\n%s\nwant\n%s", script, got, want)
	}
}
