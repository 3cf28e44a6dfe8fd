package status

import (
	"os"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

// commandLine shows a process without one, such as a kernel thread, as ps does.
func commandLine(c *function.Call, p *process.Process) string {
	if line, _ := p.CmdlineWithContext(c.Ctx); line != "" {
		return line
	}
	name, _ := p.NameWithContext(c.Ctx)
	return "[" + name + "]"
}

func processes(c *function.Call) (value.Value, error) {
	running, err := process.ProcessesWithContext(c.Ctx)
	if err != nil {
		return nil, err
	}

	all := value.NewDict()
	for _, p := range running {
		user, _ := p.UsernameWithContext(c.Ctx)
		all.Set(strconv.Itoa(int(p.Pid)), record.Of("user cmd", record.Text, user, commandLine(c, p)))
	}
	return all, nil
}

type pidArgs struct {
	Pattern string `arg:"sig" doc:"a regular expression to search each command line for"`
}

func matchingPIDs(c *function.Call, a pidArgs) (value.Value, error) {
	pattern, err := pyre.Compile(a.Pattern, 0)
	if err != nil {
		return nil, function.BadArgument("sig is not a regular expression: %v", err)
	}
	running, err := process.ProcessesWithContext(c.Ctx)
	if err != nil {
		return nil, err
	}

	var ids []string
	for _, p := range running {
		match, err := pattern.Search(commandLine(c, p))
		if err != nil {
			return nil, err
		}

		// The command line of `brine call` holds the pattern itself.
		if match != nil && int(p.Pid) != os.Getpid() {
			ids = append(ids, strconv.Itoa(int(p.Pid)))
		}
	}
	return value.Str(strings.Join(ids, "\n")), nil
}

func logins(c *function.Call) (value.Value, error) {
	output, err := systool.Run(c.Ctx, "w", "-fh")
	if err != nil {
		return nil, err
	}

	// The command comes after six columns, and may hold spaces.
	const columns = 6
	sessions := value.NewList()
	for line := range strings.Lines(output) {
		fields := strings.Fields(line)
		if len(fields) < columns {
			continue
		}

		session := record.Of("user tty login idle jcpu pcpu", record.Text, fields...)
		sessions.Append(session.Set("what", value.Str(strings.Join(fields[columns:], " "))))
	}
	return sessions, nil
}
