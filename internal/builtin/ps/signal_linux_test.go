package ps

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
)

func TestPkillSparesTheAgent(t *testing.T) {
	// Two processes wait for input, under a name that nothing else on the machine has.
	name := t.TempDir()
	start := func() int {
		command := exec.CommandContext(t.Context(), "sh", "-c", "echo; read line", name)
		if _, err := command.StdinPipe(); err != nil {
			t.Fatal(err)
		}
		output, err := command.StdoutPipe()
		if err != nil {
			t.Fatal(err)
		}
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = command.Wait() })

		// Once it prints, its command line can be read.
		if _, err := output.Read(make([]byte, 1)); err != nil {
			t.Fatal(err)
		}
		return command.Process.Pid
	}
	agent, other := start(), start()
	process.WorkFor(agent)
	defer process.WorkFor(os.Getpid())

	// Signal 0 only asks whether a process exists.
	env := function.NewEnv(function.Env{Functions: function.NewRegistry(functions)})
	keywords := value.NewDict().Set("full", value.True).Set("signal", value.Int(0))
	result := function.Execute(t.Context(), env, &function.Job{}, "ps.pkill", []value.Value{value.Str(name)}, keywords)

	if got, want := value.Text(result.Value), fmt.Sprintf("{'killed': [%d]}", other); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
