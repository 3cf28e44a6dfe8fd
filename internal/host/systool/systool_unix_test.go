//go:build unix

package systool_test

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/host/systool/systooltest"
)

func sh(script string, args ...string) systool.Command {
	return systool.Command{Args: append([]string{"sh", "-c", script, "sh"}, args...)}
}

func TestAStatusIsAnErrorOnlyForOutput(t *testing.T) {
	command := sh("echo out; echo complaint >&2; exit 3")

	result, err := command.Result(t.Context())
	if want := (systool.Result{Code: 3, Stdout: "out\n", Stderr: "complaint\n"}); err != nil || result != want {
		t.Errorf("Result gave %+v, %v", result, err)
	}

	output, err := command.Output(t.Context())
	if output != "out\n" || !systool.Exited(err, 3) || err.Error() != "sh failed with status 3: complaint" {
		t.Errorf("Output gave %q, %v", output, err)
	}
}

func TestAMissingToolIsNamed(t *testing.T) {
	for _, tool := range []string{"no-such-tool", "/no/such/tool"} {
		_, err := systool.Run(t.Context(), tool)
		if !errors.Is(err, systool.ErrNotInstalled) || !strings.Contains(err.Error(), tool) {
			t.Errorf("%s gave %v", tool, err)
		}
	}
}

func TestEnvironmentAndUmask(t *testing.T) {
	t.Setenv("INHERITED", "yes")
	t.Setenv("NOTIFY_SOCKET", "/nowhere")
	ctx := systool.WithUmask(t.Context(), 0o027)
	command := sh(`echo "$(umask),$INHERITED,$NOTIFY_SOCKET,$LC_ALL,$OWN"`)
	command.Env = []string{"OWN=1"}

	if got, err := command.Output(ctx); err != nil || got != "0027,yes,,C,1\n" {
		t.Errorf("got %q, %v", got, err)
	}

	command.CleanEnv, command.Umask = true, new(fs.FileMode(0o077))
	if got, err := command.Output(ctx); err != nil || got != "0077,,,,1\n" {
		t.Errorf("with its own settings, got %q, %v", got, err)
	}
}

func TestASecretIsInAPrivateFileWhileTheToolRuns(t *testing.T) {
	command := sh(`file=${1#--key=}; echo "$file"; ls -l "$file" | cut -c1-10; cat "$file" >&2; exit 1`, "--key={key}")
	command.Secrets = map[string]string{"{key}": "hunter2\n"}

	output, err := command.Output(t.Context())
	path, mode, _ := strings.Cut(strings.TrimSpace(output), "\n")
	if mode != "-rw-------" || err == nil || !strings.HasSuffix(err.Error(), ": <redacted>") {
		t.Errorf("got %q, %v", output, err)
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the file %s is left: %v", path, err)
	}
}

func TestWhoRunsATool(t *testing.T) {
	ctx, fake := systooltest.New(t)
	fake.Answer("id", systool.Result{})
	ctx = systool.WithUser(ctx, "ann")

	_, asContext := systool.Run(ctx, "id")
	asNamed := systool.RunAs(ctx, "bob", "id")
	_, asSelf := systool.Run(systool.AsSelf(ctx), "id")
	if err := errors.Join(asContext, asNamed, asSelf); err != nil {
		t.Fatal(err)
	}

	calls := fake.Calls()
	if calls[0].User != "ann" || calls[1].User != "bob" || calls[2].User != "" {
		t.Errorf("the users were %q, %q and %q", calls[0].User, calls[1].User, calls[2].User)
	}
	if !slices.Contains(calls[1].Env, "HOME=/home/bob") {
		t.Error("the tool did not get its user's home")
	}
}
