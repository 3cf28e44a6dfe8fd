package pkg

import (
	"strings"

	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var states = []state.Function{
	{
		Name: "pkg.installed", Plan: withBackend(installed), OnWatch: withBackend(installed), FollowsOverride: true,
		Doc: "Install packages that are missing, or whose versions do not fit.",
	},
	{
		Name: "pkg.latest", Plan: withBackend(latest), OnWatch: withBackend(latest), FollowsOverride: true,
		Doc: "Install packages, or upgrade them to the newest version that is available.",
	},
	{
		Name: "pkg.removed", Plan: withBackend(removed), OnWatch: withBackend(removed), FollowsOverride: true,
		Doc: "Remove packages.",
	},
	{
		Name: "pkg.purged", Plan: withBackend(purged), OnWatch: withBackend(purged), FollowsOverride: true,
		Doc: "Remove packages with their configuration files.",
	},
	{
		Name: "pkg.uptodate", Plan: withBackend(uptodate), FollowsOverride: true,
		Doc: "Upgrade all installed packages, or those in pkgs.",
	},
	{
		Name: "pkg.held", Plan: withBackend(held), FollowsOverride: true,
		Doc: "Keep packages at their installed versions.",
	},
	{
		Name: "pkg.unheld", Plan: withBackend(unheld), FollowsOverride: true,
		Doc: "Release held packages, or all of them.",
	},
}

// stateArgs ends the arguments of a state.
type stateArgs struct {
	toolArgs
	Extra *value.Dict `arg:"**kwargs" doc:"go to the functions of a site's own pkg module, if there is one"`
}

// withStateArgs is a struct of arguments that embeds stateArgs.
type withStateArgs interface {
	withTools
	common() stateArgs
}

func (a stateArgs) common() stateArgs { return a }

// withBackend returns the planner of a state that works with packages.
func withBackend[A withStateArgs](plan func(*state.Call, backend, A) (state.Plan, error)) state.Planner {
	return state.With(func(c *state.Call, args A) (state.Plan, error) {
		b, err := openBackend(c, args)
		if err != nil {
			return state.Plan{}, err
		}
		return plan(c, b, args)
	})
}

func openBackend(c *state.Call, args withStateArgs) (backend, error) {
	if c.Overridden() {
		return openSiteModule(c, args.common())
	}

	// Without a site's module, further keywords have no use, except for those that onlyif and unless read.
	if c.Low.Has("onlyif") || c.Low.Has("unless") {
		for _, name := range []string{"cwd", "prepend_path", "timeout", "success_retcodes", "shell"} {
			args.common().Extra.Delete(value.Str(name))
		}
	}
	if err := c.IgnoreExtra(); err != nil {
		return nil, err
	}
	return openManager(&c.Call, args, c.Saltenv())
}

func commaJoined(names []string) string { return strings.Join(names, ", ") }

// previewChanges returns what Salt reports as the changes of a test.
func previewChanges(names []string, outcome string) *value.Dict {
	changes := value.NewDict()
	for _, name := range names {
		changes.Set(name, pkgmgr.Change("", outcome))
	}
	return changes
}
