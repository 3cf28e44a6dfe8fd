// Package executor decides when, and as whom, a job's functions run.
//
// The sudo executor starts this same program through sudo, and the two talk
// over the child's standard input and output. The child reads no settings and
// has no key: the agent gives it the call, and serves it files, pillar and the
// mine. It kills its own processes when told to, or when the agent goes, since
// the agent may lack the right.
package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	directCall = "direct_call"
	splay      = "splay"
	sudo       = "sudo"

	maxSplaytime = 365 * 24 * 60 * 60
)

// Chain runs one job's functions, one after another.
type Chain struct {
	Env     *function.Env
	Job     *function.Job
	Request *jobs.Request

	// child is nil unless a function is running under sudo.
	child atomic.Pointer[peer]
}

// Execute is module.Execute, through the executors of the job or else of the settings.
func (c *Chain) Execute(ctx context.Context, fun string, args []value.Value, kwargs *value.Dict) function.Result {
	names, err := c.names()
	if err != nil {
		return function.Failure(fun, err)
	}
	for _, name := range names[:len(names)-1] {
		if name == splay && !controlsJobs(fun) {
			if err := c.splay(ctx); err != nil {
				return function.Failure(fun, err)
			}
		}
	}
	if names[len(names)-1] == sudo && !belongsToAgent(fun) {
		result := c.sudo(ctx, fun, args, kwargs)
		// The agent and its children each have a copy of the custom code.
		if result.Err != nil || !strings.HasPrefix(fun, "saltutil.sync_") {
			return result
		}
	}
	return function.Execute(ctx, c.Env, c.Job, fun, args, kwargs)
}

// names returns the executors. The last, and no other, runs the function.
func (c *Chain) names() ([]string, error) {
	names := slices.Clone(c.Request.Executors)
	if len(names) == 0 {
		names = Texts(c.Env.Opts.At("module_executors"))
		if c.Request.Schedule != "" { // a schedule has a splay of its own
			names = slices.DeleteFunc(names, func(name string) bool { return name == splay })
		}
	}
	for _, name := range names {
		if name != directCall && name != splay && name != sudo {
			return nil, fmt.Errorf("the executor '%s' is not available; brine has direct_call, splay and sudo", name)
		}
	}
	last := directCall
	if i := slices.IndexFunc(names, func(name string) bool { return name != splay }); i >= 0 {
		names, last = names[:i], names[i]
	}
	switch hasUser := value.Truth(c.Env.Opts.At("sudo_user")); {
	case hasUser && c.Env.Opts.At("__cli") != value.Str("salt-call"):
		last = sudo
	case !hasUser && last == sudo:
		return nil, errors.New("the executor 'sudo' needs the agent's sudo_user setting")
	}
	return append(names, last), nil
}

// Texts reads one text or a list of them.
func Texts(setting value.Value) (names []string) {
	items, isList := value.Sequence(setting)
	if !isList && value.Truth(setting) {
		items = []value.Value{setting}
	}
	for _, item := range items {
		names = append(names, value.Text(item))
	}
	return names
}

// controlsJobs holds for the functions that look at or end other jobs, which must neither wait nor leave the agent.
func controlsJobs(function string) bool {
	return slices.Contains([]string{
		"saltutil.running", "saltutil.is_running", "saltutil.find_job", "saltutil.signal_job",
		"saltutil.term_job", "saltutil.kill_job", "saltutil.term_all_jobs", "saltutil.kill_all_jobs",
	}, function)
}

// belongsToAgent holds for the built-in functions that act on the agent's own tables.
func belongsToAgent(function string) bool {
	name, _, _ := strings.Cut(function, ".")
	return name == "schedule" || name == "beacons" || controlsJobs(function) ||
		slices.Contains([]string{"saltutil.find_cached_job", "saltutil.clear_job_cache", "saltutil.refresh_modules", "sys.reload_modules"}, function)
}

func (c *Chain) splay(ctx context.Context) error {
	given, _ := value.DecodeCBORDict(c.Request.ExecutorOpts)
	setting := c.Env.Opts.At("splaytime")
	if given.Has("splaytime") {
		setting = given.At("splaytime")
	}
	seconds, err := strconv.ParseFloat(value.Text(setting), 64)
	if inRange := seconds > 0 && seconds <= maxSplaytime; err != nil || !inRange {
		return fmt.Errorf("splaytime must be a number of seconds above 0 and up to a year, but is %s", value.Repr(setting))
	}
	retry.Pause(ctx, delay(c.Env.ID, seconds))
	return context.Cause(ctx)
}

// delay gives an agent the same whole second as Salt does, from Jenkins's one-at-a-time hash of its id.
func delay(id string, splaytime float64) time.Duration {
	const slots = 8192
	var hash uint32
	for _, b := range []byte(id) {
		hash += uint32(b)
		hash += hash << 10
		hash ^= hash >> 6
	}
	hash += hash << 3
	hash ^= hash >> 11
	hash += hash << 15
	return time.Duration(splaytime*float64(hash%slots)/slots) * time.Second
}

// Signal passes a signal on to the processes of a function that runs under sudo. It does not wait.
func (c *Chain) Signal(signal syscall.Signal) {
	if child := c.child.Load(); child != nil {
		go child.tell(opSignal, value.Int(signal))
	}
}
