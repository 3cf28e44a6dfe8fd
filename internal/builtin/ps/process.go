package ps

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/value"
)

func pidList(c *function.Call) (value.Value, error) {
	pids, err := process.PidsWithContext(c.Ctx)
	if err != nil {
		return nil, err
	}
	slices.Sort(pids)

	list := value.NewList()
	for _, pid := range pids {
		list.Append(value.Int(pid))
	}
	return list, nil
}

type pidArg struct {
	PID int `arg:"pid" doc:"the id of the process"`
}

// process refuses the ids that the system reads as a whole group of processes.
func (a pidArg) process(c *function.Call) (*process.Process, error) {
	if a.PID <= 0 || a.PID > math.MaxInt32 {
		return nil, function.BadArgument("pid must be the id of one process")
	}
	return process.NewProcessWithContext(c.Ctx, int32(a.PID))
}

type patternArgs struct {
	Pattern string               `arg:"pattern" doc:"text that the name of a process must hold"`
	User    function.Opt[string] `arg:"user=None" doc:"look only at the processes of the user with this name"`
}

type fullArg struct {
	Full bool `arg:"full=False" doc:"search the whole command line, rather than the name"`
}

// matching returns the processes whose name, or with full whose command line, matches a regular expression.
func matching(c *function.Call, expression string, user function.Opt[string], full bool) ([]*process.Process, error) {
	pattern, err := pyre.Compile(expression, 0)
	if err != nil {
		return nil, function.BadArgument("pattern is not a regular expression: %v", err)
	}
	running, err := process.ProcessesWithContext(c.Ctx)
	if err != nil {
		return nil, err
	}

	var found []*process.Process
	for _, p := range running {
		read := p.NameWithContext
		if full {
			read = p.CmdlineWithContext
		}
		text, _ := read(c.Ctx) // one that has ended, or is closed to us, matches nothing

		match, err := pattern.Search(text)
		if err != nil {
			return nil, err
		}
		if match != nil && (!user.Set || attribute(p, "username") == value.Str(user.Value)) {
			found = append(found, p)
		}
	}
	return found, nil
}

type pgrepArgs struct {
	patternArgs
	fullArg
	IsRegex bool `arg:"pattern_is_regex=False" doc:"take the pattern as a regular expression"`
}

func pgrep(c *function.Call, a pgrepArgs) (value.Value, error) {
	expression := a.Pattern
	if !a.IsRegex {
		expression = pyre.Escape(expression)
	}
	found, err := matching(c, expression, a.User, a.Full)
	if err != nil || len(found) == 0 {
		return value.None, err
	}

	pids := value.NewList()
	for _, p := range found {
		pids.Append(value.Int(p.Pid))
	}
	return pids, nil
}

type procInfoArgs struct {
	pidArg
	Attributes []string `arg:"attrs=None" doc:"return only these attributes, such as name and cmdline"`
}

func procInfo(c *function.Call, a procInfoArgs) (value.Value, error) {
	p, err := a.process(c)
	if err != nil {
		return nil, err
	}

	known := strings.Fields(attributes)
	if len(a.Attributes) == 0 {
		return describe(p, known...), nil
	}

	for _, name := range a.Attributes {
		if !slices.Contains(known, name) {
			return nil, function.BadArgument("brine does not implement the attribute '%s'; it has: %s",
				name, attributes)
		}
	}
	return describe(p, a.Attributes...), nil
}

type statusArgs struct {
	Status string `arg:"status" doc:"the status, such as running, sleeping or zombie"`
}

func withStatus(c *function.Call, a statusArgs) (value.Value, error) {
	running, err := process.ProcessesWithContext(c.Ctx)
	if err != nil {
		return nil, err
	}

	list := value.NewList()
	for _, p := range running {
		if attribute(p, "status") == value.Str(a.Status) {
			list.Append(describe(p, "pid", "name"))
		}
	}
	return list, nil
}

type topArgs struct {
	Count    int           `arg:"num_processes=5" doc:"how many processes to describe"`
	Interval time.Duration `arg:"interval=3" doc:"the seconds to measure for"`
}

func top(c *function.Call, a topArgs) (value.Value, error) {
	running, err := process.ProcessesWithContext(c.Ctx)
	if err != nil {
		return nil, err
	}

	running, before := cpuSeconds(c, running)
	if err := retry.Sleep(c.Ctx, a.Interval); err != nil {
		return nil, err
	}
	running, after := cpuSeconds(c, running)

	used := func(p *process.Process) float64 { return after[p.Pid] - before[p.Pid] }
	slices.SortStableFunc(running, func(p, q *process.Process) int { return cmp.Compare(used(q), used(p)) })

	count := min(len(running), max(a.Count, 0))
	list := value.NewList()
	for _, p := range running[:count] {
		list.Append(topEntry(p))
	}
	return list, nil
}

// cpuSeconds returns the processes that can still be read, and the processor time that each has used, by its id.
func cpuSeconds(c *function.Call, all []*process.Process) (readable []*process.Process, seconds map[int32]float64) {
	seconds = map[int32]float64{}
	for _, p := range all {
		if times, err := p.TimesWithContext(c.Ctx); err == nil {
			readable = append(readable, p)
			seconds[p.Pid] = times.User + times.System
		}
	}
	return readable, seconds
}

func topEntry(p *process.Process) *value.Dict {
	command := attribute(p, "cmdline")
	if !value.Truth(command) {
		command = attribute(p, "name")
	}

	return value.NewDict().
		Set("cmd", command).
		Set("user", attribute(p, "username")).
		Update(describe(p, "status", "pid", "create_time")).
		Set("cpu", attribute(p, "cpu_times")).
		Set("mem", attribute(p, "memory_info"))
}

type psauxArgs struct {
	Pattern string `arg:"name" doc:"the regular expression to search each line for"`
}

func psaux(c *function.Call, a psauxArgs) (value.Value, error) {
	pattern, err := pyre.Compile(a.Pattern, 0)
	if err != nil {
		return nil, function.BadArgument("name is not a regular expression: %v", err)
	}
	output, err := systool.Run(c.Ctx, "ps", "aux")
	if err != nil {
		return nil, err
	}

	var found []string
	for _, line := range linefile.SplitLines(output) {
		match, err := pattern.Search(line)
		if err != nil {
			return nil, err
		}

		// The command that asks holds the pattern itself.
		if match != nil && !strings.Contains(line, " ps.psaux ") {
			found = append(found, line)
		}
	}

	count := fmt.Sprintf("%d occurence(s).", len(found)) //nolint:misspell // as Salt spells it, for scripts
	return value.NewList(value.Str(a.Pattern), value.StrList(found), value.Str(count)), nil
}
