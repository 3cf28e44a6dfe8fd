package approval

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/pillar"
	"github.com/brinemesh/brine/internal/sls/state/compile"
)

// stateRun is a call that applies SLS files.
type stateRun struct {
	// names are the SLS files. Without them, the top file chooses.
	names   []string
	top     string
	exclude []value.Value
	// id, if not empty, is the only one that runs.
	id     string
	pillar function.PillarOptions
}

// addStates adds what a function of the state module would do to grains.
func (o *grainJob) addStates(fun string, args, extra *value.Dict) {
	if value.Truth(args.At("test")) || value.Truth(args.At("mock")) {
		return
	}
	text := func(name string) string {
		if value.IsNone(args.At(name)) {
			return ""
		}
		return value.Text(args.At(name))
	}

	switch fun {
	case "state.single":
		state, name, _ := strings.Cut(text("fun"), ".")
		low := extra.Copy().Set("state", value.Str(state)).Set("fun", value.Str(name)).Set("name", args.At("name"))
		o.edits = append(o.edits, editsOfState(low)...)
	case "state.low":
		low, _ := args.At("data").(*value.Dict)
		o.edits = append(o.edits, editsOfState(low)...)
	case "state.high":
		o.edits = append(o.edits, editsOfStates(args.At("data"), stateRun{})...)
	case "state.apply", "state.highstate", "state.top", "state.sls", "state.sls_id":
		override, _ := args.At("pillar").(*value.Dict)
		run := stateRun{
			top: text("topfn"), id: text("id_"), exclude: items(args.At("exclude")),
			pillar: function.PillarOptions{Saltenv: text("saltenv"), Pillarenv: text("pillarenv"), Override: override},
		}
		run.names = value.Texts(value.Tuple(items(args.At("mods"))))
		o.runs = append(o.runs, run)
	}
}

// items reads an argument that is a list, whose items may be maps, or a text with commas.
func items(v value.Value) []value.Value {
	if listed, isList := value.Sequence(v); isList || !value.Truth(v) {
		return listed
	}
	return value.StrList(value.CommaTexts(v)).Items
}

// readingModules only look at grains, pillar and the trees.
var readingModules = strings.Fields("grains pillar config match defaults slsutil log")

// onlyReading is the gate for a state template that the controller renders, which was written to run on an agent.
func onlyReading(function string, builtIn bool) error {
	name, _, _ := strings.Cut(function, ".")
	if !builtIn || !slices.Contains(readingModules, name) || function == "slsutil.renderer" {
		return errors.New("only the agent can answer that")
	}
	return nil
}

// editsOfRun renders a run's SLS files with the approved grains, and returns what their states do to grains.
// A file that needs the agent to render, such as one that runs a command, approves nothing.
func (a *Approvals) editsOfRun(ctx context.Context, id string, claimed *value.Dict, run stateRun) []edit {
	record := a.fleet.Record(id)
	grains := pillar.ClaimedGrains(id, cmp.Or(a.approvedPart(record, claimed), claimed))
	run.pillar.Saltenv = cmp.Or(run.pillar.Saltenv, record.Saltenv)
	run.pillar.Pillarenv = cmp.Or(run.pillar.Pillarenv, record.Pillarenv)

	env, err := a.stateEnv(ctx, id, grains, run.pillar)
	var data *value.Dict
	if err == nil {
		data, err = env.Pillar.Compile(ctx, run.pillar)
	}
	if err != nil {
		a.fleet.Log.Info().Err(err).Str("agent", id).Msg("cannot tell which grains the agent's state run sets")
		return nil
	}
	// The templates get only what they read: no site's code, no jobs, no mine and no master_tops.
	env = function.NewEnv(function.Env{
		ID: env.ID, Settings: env.Settings, CacheDir: env.CacheDir, Log: zerolog.Nop(),
		Functions: builtIn().Behind(onlyReading), Grains: env.Grains, Files: env.Files, Pillar: env.Pillar,
	})
	if run.top != "" {
		env.Settings = env.Settings.With(value.NewDict().Set("state_top", value.Str(run.top)))
	}
	call := (&function.Call{Ctx: ctx, Env: env}).Derive(function.Overlay{Pillar: data})

	selected := []compile.Selection{{Saltenv: call.Saltenv(""), Names: run.names}}
	if run.names == nil {
		selected, _ = compile.Top(call) // a top file that does not render here selects nothing
	}
	high, _ := compile.Load(call, selected...) // it holds the files that did render
	if high == nil {
		return nil
	}
	return editsOfStates(high.Data, run)
}

// editsOfStates returns what high data does to grains.
func editsOfStates(data value.Value, run stateRun) (edits []edit) {
	high, err := compile.FromData(data)
	if err != nil {
		return nil
	}
	high.Exclude(run.exclude...)
	states, err := high.Low(value.None)
	if err != nil {
		// A requisite may name a state in a file that did not render here.
		high, _ = compile.FromData(data)
		states, _ = high.AsWritten()
	}

	for _, low := range states {
		if run.id == "" || low.At("__id__") == value.Str(run.id) {
			edits = append(edits, editsOfState(low)...)
		}
	}
	return edits
}

// editsOfState returns what one state, as low data, does to grains.
func editsOfState(low *value.Dict) []edit {
	if low.At("state") != value.Str("grains") {
		return nil
	}
	key, wanted := low.At("name"), low.At("value")
	kwargs := value.NewDict()
	if value.Truth(low.At("delimiter")) {
		kwargs.Set("delimiter", low.At("delimiter"))
	}

	switch value.Text(low.At("fun")) {
	case "present":
		return []edit{{"grains.set", []value.Value{key, wanted}, kwargs.Set("force", value.True)}}
	case "absent":
		kwargs.Set("force", value.True).Set("destructive", value.Bool(value.Truth(low.At("destructive"))))
		return []edit{{"grains.set", []value.Value{key, value.None}, kwargs}}
	case "list_present", "append":
		return listEdits("grains.append", key, wanted, kwargs.Set("convert", value.True))
	case "list_absent":
		return listEdits("grains.remove", key, wanted, kwargs)
	}
	return nil
}
