// Package state applies states, and shows what would be applied.
package state

import (
	"slices"

	"github.com/brinemesh/brine/internal/builtin/internal/private"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module returns the state module, which works on the others in a catalog.
func Module(catalog *module.Catalog) module.Module {
	return module.Module{
		Name:      "state",
		OnProxy:   true,
		Functions: slices.Concat(runFunctions(catalog), showFunctions(catalog), controlFunctions),
	}
}

func runFunctions(catalog *module.Catalog) []function.Function {
	const outputter = "highstate"
	slsOrder := function.Positional("mods", "test", "exclude", "queue", "sync_mods")

	return []function.Function{
		{
			Name: "state.apply", Run: running(catalog, apply), Outputter: outputter,
			Doc: "Apply SLS files, or without mods all that the top files select.\n\n" +
				"While another run is under way this one is refused, unless it has queue=True or concurrent=True.",
		},
		{
			Name: "state.test", Run: running(catalog, test), Outputter: outputter,
			Doc: "Do as state.apply with test=True.",
		},
		{
			Name: "state.highstate", Run: running(catalog, highstate), Outputter: outputter,
			Doc: "Apply all that the top files select.",
		},
		{
			Name: "state.top", Run: running(catalog, top), Outputter: outputter,
			Doc: "Apply all that another top file selects.",
		},
		{Name: "state.sls", Run: running(catalog, sls, slsOrder), Outputter: outputter, Doc: "Apply SLS files."},
		{
			Name: "state.sls_id", Run: running(catalog, slsID), Outputter: outputter,
			Doc: "Apply one id from SLS files, with its requisites.",
		},
		{Name: "state.single", Run: running(catalog, single), Outputter: outputter, Doc: "Run one state function."},
		{Name: "state.high", Run: running(catalog, high), Outputter: outputter, Doc: "Run states, given as high data."},
		{
			Name: "state.template", Run: running(catalog, template), Outputter: outputter, Proxy: function.ProxyRefused,
			Doc: "Apply an SLS file that lies on the agent.",
		},
		{
			Name: "state.template_str", Run: running(catalog, templateText), Outputter: outputter,
			Doc: "Apply an SLS, given as text.",
		},
		{Name: "state.low", Run: running(catalog, runLow), Doc: "Run one state, given as low data."},
	}
}

func showFunctions(catalog *module.Catalog) []function.Function {
	return []function.Function{
		{
			Name: "state.show_top", Run: showing(catalog, showTop),
			Doc: "Return the SLS names that the top files select, by environment.",
		},
		{
			Name: "state.show_highstate", Run: showing(catalog, showHighstate),
			Doc: "Return the high data of a highstate.",
		},
		{
			Name: "state.show_lowstate", Run: showing(catalog, showLowstate),
			Doc: "Return the low data of a highstate, in order.",
		},
		{
			Name: "state.show_states", Run: showing(catalog, showStates),
			Doc: "List the SLS files whose states a highstate runs.",
		},
		{
			Name: "state.show_state_usage", Run: showing(catalog, showUsage),
			Doc: "List the SLS files that the top files do and do not select.",
		},
		{Name: "state.show_sls", Run: showing(catalog, showSLS), Doc: "Return the high data of SLS files."},
		{
			Name: "state.show_low_sls", Run: showing(catalog, showLowSLS),
			Doc: "Return the low data of SLS files, in order.\n\n" +
				"As in Salt, extend, exclude and the _in requisites are not applied.",
		},
		{
			Name: "state.sls_exists", Run: showing(catalog, slsExists),
			Doc: "Report whether SLS files exist and compile.",
		},
		{
			Name: "state.id_exists", Run: showing(catalog, idExists),
			Doc: "Report whether SLS files declare all of some ids.",
		},
	}
}

var controlFunctions = []function.Function{
	// It must answer when the machine has no room for another process, and reads only the agent's own lock files.
	{
		Name: "state.running", Run: function.With(listRuns), ReadOnly: true, Immediate: true, Where: function.InAgent,
		Doc: "Describe the state runs that are under way or queued.",
	},
	{Name: "state.disable", Run: function.With(disable), Doc: "Forbid SLS files, state functions or \"highstate\"."},
	{Name: "state.enable", Run: function.With(enable), Doc: "Undo state.disable."},
	{
		Name: "state.list_disabled", Run: function.Plain(listDisabled), ReadOnly: true,
		Doc: "List what state.disable forbids.",
	},
}

// running returns the Handler for code that runs states. It takes its turn among the agent's runs.
func running[A runArguments](
	catalog *module.Catalog, body func(*session, A) (value.Value, error), options ...function.Option,
) function.Handler {
	return function.With(func(c *function.Call, a A) (value.Value, error) {
		return masked(exclusively(c, a.queueing(), func() (value.Value, error) {
			return inSession(c, catalog, a, body)
		}))
	}, options...)
}

// showing returns the Handler for code that only compiles states.
func showing[A sessionArguments](
	catalog *module.Catalog, body func(*session, A) (value.Value, error),
) function.Handler {
	return function.With(func(c *function.Call, a A) (value.Value, error) {
		answer, err := inSession(c, catalog, a, body)

		// A template that asks for compiled states needs them as they are.
		if c.Direct && private.LeavesMachine(c) {
			return masked(answer, err)
		}
		return answer, err
	})
}
