// Package function declares callable functions, binds their arguments and runs them by Salt's rules.
//
// Execution functions and runners are both declared as a [Function]. Its code takes its arguments as a struct, whose
// fields give each name, default and doc; see [With]. That one declaration also feeds sys.doc, the reference and
// completion.
package function

import (
	"runtime"
	"slices"
)

// Function declares one callable function.
type Function struct {
	// Name is the dotted name, such as "cmd.run".
	Name string
	// Doc is a one-sentence summary, then a blank line and any detail.
	Doc string
	// Run is its code and its parameters.
	Run Handler

	// Platforms holds the GOOS values on which it works. Empty means those of its module, or else all.
	Platforms []string
	// Where says in which of an agent's processes it runs.
	Where Where
	// Proxy says whether it may run on a proxy agent.
	Proxy ProxyRule

	// ReadOnly promises that it changes nothing, so it may run twice.
	ReadOnly bool
	// Relays says that its further keywords are another function's arguments, so test=True is for that one to judge.
	Relays bool
	// Immediate lets it run when every job slot is taken. It must be quick.
	Immediate bool
	// Resumable marks a runner that stores its own progress, so that another controller may call it again.
	Resumable bool
	// Outputter names the outputter that suits its result, if not the default.
	Outputter string
}

// Values for Platforms.
var (
	Linux   = []string{"linux"}
	Windows = []string{"windows"}
	Unix    = []string{"linux", "darwin", "freebsd"}
)

// Where is the process in which an agent runs a function.
type Where int

const (
	// InWorker gives the job a process of its own. It is for whatever can change the machine, run a site's templates
	// or block on a file.
	InWorker Where = iota
	// InAgent spares a worker to a function that only reads memory, or only starts a command.
	InAgent
	// OnlyInAgent is for a function that acts on the agent's own tables. A worker that calls it asks the agent to.
	OnlyInAgent
)

// ProxyRule says whether a function may run on a proxy agent, where it must not act on the proxy's own host.
type ProxyRule int

const (
	// ProxyAsModule leaves the answer to the function's module.
	ProxyAsModule ProxyRule = iota
	// ProxyAllowed is for a function that reaches the device, or touches only what the agent keeps for itself.
	ProxyAllowed
	// ProxyRefused is for any other.
	ProxyRefused
)

func (f *Function) runsHere() bool {
	return len(f.Platforms) == 0 || slices.Contains(f.Platforms, runtime.GOOS)
}

// Parameters returns its signature.
func (f *Function) Parameters() *Signature { return f.Run.Shape.Signature() }
