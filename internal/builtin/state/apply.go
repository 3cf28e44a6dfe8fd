package state

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
	"github.com/brinemesh/brine/internal/sls/state"
	"github.com/brinemesh/brine/internal/sls/state/compile"
)

// Startup returns the call that an agent's startup_states setting asks for.
// The name is empty if it asks for none.
func Startup(settings *config.Settings) (name string, args []value.Value) {
	switch settings.StartupStates {
	case "":
		return "", nil
	case "sls":
		return "state.sls", []value.Value{value.StrList(settings.SLSList)}
	case "top":
		return "state.top", []value.Value{value.Str(settings.TopFile)}
	}
	return "state.highstate", nil
}

type excludeArg struct {
	Exclude value.Value `arg:"exclude=None" doc:"SLS names to leave out, or a list of {sls: NAME} and {id: ID}"`
}

type highstateArgs struct {
	runArgs
	excludeArg
	Whitelist value.Value `arg:"whitelist=None" doc:"of what the top files select, apply only these SLS names"`
	_         function.IgnoredKeywords
}

type applyArgs struct {
	Mods value.Value `arg:"mods=None" doc:"the SLS names, in a list or between commas"`
	highstateArgs
	syncArg
}

func apply(s *session, a applyArgs) (value.Value, error) {
	if !value.Truth(a.Mods) {
		return highstate(s, a.highstateArgs)
	}
	return sls(s, slsArgs{modsArg: modsArg{a.Mods}, excludeArg: a.excludeArg, syncArg: a.syncArg})
}

func test(s *session, a applyArgs) (value.Value, error) {
	s.set("test", value.True)
	return apply(s, a)
}

type topArgs struct {
	TopFile function.Opt[string] `arg:"topfn" doc:"the top file, as a path in the state tree"`
	highstateArgs
}

func top(s *session, a topArgs) (value.Value, error) {
	topFile := value.None
	if a.TopFile.Set {
		topFile = value.Str(a.TopFile.Value)
	}

	s.set("state_top", topFile)
	return highstate(s, a.highstateArgs)
}

func highstate(s *session, a highstateArgs) (value.Value, error) {
	if err := s.checkEnabled("highstate"); err != nil {
		return nil, err
	}

	selected, err := s.selectAndSync()
	if err != nil {
		return nil, err
	}
	if len(selected) == 0 {
		return s.noStates("No Top file or master_tops data matches found."), nil
	}

	if wanted := names(a.Whitelist); len(wanted) > 0 {
		unwanted := func(name string) bool { return !slices.Contains(wanted, name) }
		for i := range selected {
			selected[i].Names = slices.DeleteFunc(selected[i].Names, unwanted)
		}
	}

	h, err := compile.Load(s.call, selected...)
	if err != nil {
		return nil, err
	}
	if h.Data.Len() == 0 {
		return s.noStates("No states found for this minion"), nil
	}

	h.Exclude(split(a.Exclude)...)
	return s.runHigh(h)
}

type slsArgs struct {
	modsArg
	runArgs
	excludeArg
	syncArg
	_ function.IgnoredKeywords
}

func sls(s *session, a slsArgs) (value.Value, error) {
	if err := s.checkEnabled(names(a.Mods)...); err != nil {
		return nil, err
	}
	if err := s.syncMods(a.SyncMods); err != nil {
		return nil, err
	}

	h, err := s.loadMods(a.Mods)
	if err != nil {
		return nil, err
	}
	h.Exclude(split(a.Exclude)...)
	return s.runHigh(h)
}

type slsIDArgs struct {
	ID string `arg:"id_" doc:"the id to apply"`
	modsArg
	runArgs
	_ function.IgnoredKeywords
}

func slsID(s *session, a slsIDArgs) (value.Value, error) {
	h, err := s.loadMods(a.Mods)
	if err != nil {
		return nil, err
	}
	if !h.Data.Has(a.ID) {
		return nil, fmt.Errorf("no matches for ID '%s' found in SLS '%s' within saltenv '%s'",
			a.ID, strings.Join(names(a.Mods), ","), s.call.Saltenv(""))
	}

	s.engine.Only = a.ID
	return s.runHigh(h)
}

type highArgs struct {
	Data value.Value `arg:"data" doc:"the states by id, as an SLS renders to"`
	runArgs
	_ function.IgnoredKeywords
}

func high(s *session, a highArgs) (value.Value, error) { return s.runData(a.Data) }

type templateArgs struct {
	Path string `arg:"tem" doc:"the file's path, with or without .sls"`
	queueFirstArgs
}

func template(s *session, a templateArgs) (value.Value, error) {
	h, err := compile.LoadLocal(s.call, strings.TrimSuffix(a.Path, ".sls")+".sls")
	if err != nil {
		return nil, err
	}
	return s.runHigh(h)
}

type templateTextArgs struct {
	Text string `arg:"tem" doc:"the text of the SLS"`
	queueFirstArgs
}

func templateText(s *session, a templateTextArgs) (value.Value, error) {
	data, err := render.Data(s.call, render.Source{Content: []byte(a.Text)})
	if err != nil {
		return nil, compile.Errors{"Rendering the template failed: " + err.Error()}
	}
	return s.runData(data)
}

type singleArgs struct {
	Function string      `arg:"fun" doc:"the state function, such as file.managed"`
	Name     value.Value `arg:"name" doc:"the state's name, which is also its id"`
	runArgs
	Extra *value.Dict `arg:"**kwargs" doc:"are the state's arguments"`
}

func single(s *session, a singleArgs) (value.Value, error) {
	stateModule, fun, ok := strings.Cut(a.Function, ".")
	if !ok {
		return nil, function.BadArgument("argument 'fun' must name a state function, such as file.managed")
	}

	low := a.Extra.Copy().
		Set("state", value.Str(stateModule)).
		Set("fun", value.Str(fun)).
		Set("__id__", a.Name).
		Set("name", a.Name)

	// Salt's bookkeeping for the job is not for the state.
	for _, key := range low.Keys() {
		if strings.HasPrefix(value.Text(key), "__pub_") {
			low.Delete(key)
		}
	}
	return s.runOne(low)
}

type lowArgs struct {
	Data *value.Dict `arg:"data" doc:"the state's arguments, with its module as state, its function as fun, and its name"`
	queueFirstArgs
}

func runLow(s *session, a lowArgs) (value.Value, error) {
	low := a.Data.Copy()
	for _, key := range []string{"state", "fun", "name"} {
		if !low.Has(key) {
			return nil, compile.Errors{fmt.Sprintf("The low data lacks '%s'", key)}
		}
	}
	if !low.Has("__id__") {
		low.Set("__id__", low.At("name"))
	}

	// Unlike the others, this function returns the state's result without its tag.
	answer, err := s.runOne(low)
	if results, _ := answer.(*value.Dict); results.Has(state.Tag(low)) {
		return results.At(state.Tag(low)), nil
	}
	return answer, err
}
