// Package state applies states, and shows what would be applied.
package state

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
	"github.com/brinemesh/brine/internal/sls/state"
	"github.com/brinemesh/brine/internal/sls/state/compile"
)

const (
	// options are the keywords that every function takes. Salt drops env, and then uses the wrong environment.
	options = `saltenv:str=None, pillarenv:str=None, pillar=None, pillar_enc:str=None, mock:bool=False,
		terse:bool=False, state_events:bool=None, !localconfig=None, !env=None, !cache=None, !force=False,
		~cache_name=None(no compiled states are kept), ~orchestration_jid=None(a step's job is tied to its orchestration anyway)`
	testQueue  = "test:bool=None, queue=None, "
	runOptions = "*, concurrent:bool=False, " + options
	tail       = runOptions + ", **kwargs"
	applying   = runOptions + ", exclude=None, whitelist=None, sync_mods=None, **kwargs"
	choosing   = runOptions + ", exclude=None, whitelist=None, **kwargs"
	queueTest  = "queue=None, " + runOptions + ", test:bool=None, **kwargs"

	noQueue     = "~queue=None(it never waits), "
	showOptions = "~concurrent=False(it never waits), " + options + ", **kwargs"
	showsAll    = noQueue + "*, test:bool=None, " + showOptions
	showsMods   = "mods, test:bool=None, " + noQueue + "*, " + showOptions
)

func functions(states func() *state.Registry) []function.Function {
	runs := func(name, params string, body func(*session) (value.Value, error), doc string) function.Function {
		return function.Function{Name: name, Params: params, Outputter: "highstate", Doc: doc, OldRun: masked(exclusive(within(states, body)))}
	}
	shows := func(name, params string, body func(*session) (value.Value, error), doc string) function.Function {
		return function.Function{Name: name, Params: params, Doc: doc, OldRun: maskedIfSent(within(states, body))}
	}
	low := runs("state.low", "data:dict, "+queueTest, runLow, "Run one state, given as low data.")
	low.Outputter = ""
	return []function.Function{
		runs("state.apply", "mods=None, "+testQueue+applying, apply,
			"Apply SLS files, or without mods all that the top files select.\n\ntest=True only reports. pillar adds to the pillar for this run. While another run is under way this one is refused, unless it has queue=True or concurrent=True."),
		runs("state.test", "mods=None, "+testQueue+applying, test, "Do as state.apply with test=True."),
		runs("state.highstate", testQueue+choosing, highstate, "Apply all that the top files select."),
		runs("state.top", "topfn:str, "+testQueue+choosing, top, "Apply all that another top file selects."),
		runs("state.sls", "mods, test:bool=None, exclude=None, queue=None, sync_mods=None, "+tail, sls, "Apply SLS files, given as a list or with commas between."),
		runs("state.sls_id", "id_:str, mods, "+testQueue+tail, slsID, "Apply one id from SLS files, with its requisites."),
		runs("state.single", "fun:str, name, "+testQueue+runOptions+", **kwargs(are the state's arguments)", single, "Run one state function."),
		runs("state.high", "data, "+testQueue+tail, high, "Run states, given as high data."),
		runs("state.template", "tem:str, "+queueTest, template, "Apply an SLS file that lies on the agent."),
		runs("state.template_str", "tem:str, "+queueTest, templateText, "Apply an SLS, given as text."),
		low,
		shows("state.show_top", showsAll, showTop, "Return the SLS names that the top files select, by environment."),
		shows("state.show_highstate", showsAll, showHighstate, "Return the high data of a highstate."),
		shows("state.show_lowstate", showsAll, showLowstate, "Return the low data of a highstate, in order."),
		shows("state.show_states", showsAll, showStates, "List the SLS files whose states a highstate runs."),
		shows("state.show_state_usage", showsAll, showUsage, "List the SLS files that the top files do and do not select."),
		shows("state.show_sls", showsMods, showSLS, "Return the high data of SLS files."),
		shows("state.show_low_sls", showsMods, showLowSLS, "Return the low data of SLS files, in order.\n\nAs in Salt, extend, exclude and the _in requisites are not applied."),
		shows("state.sls_exists", showsMods, slsExists, "Report whether SLS files exist and compile."),
		shows("state.id_exists", "ids, "+showsMods, idExists, "Report whether SLS files declare all of some ids."),
		{Name: "state.running", Params: "concurrent:bool=False", ReadOnly: true, Immediate: true, OldRun: running, Doc: "Describe the state runs that are under way or queued."},
		{Name: "state.disable", Params: "states", OldRun: toggle(true), Doc: "Forbid SLS files, state functions or \"highstate\", by name or glob."},
		{Name: "state.enable", Params: "states", OldRun: toggle(false), Doc: "Undo state.disable."},
		{Name: "state.list_disabled", ReadOnly: true, OldRun: listDisabled, Doc: "List what state.disable forbids."},
	}
}

// Startup returns the call that an agent's startup_states setting asks for.
// The name is empty if it asks for none.
func Startup(opts *value.Dict) (name string, args []value.Value) {
	switch choice := opts.At("startup_states"); {
	case !value.Truth(choice):
		return "", nil
	case choice == value.Str("sls"):
		return "state.sls", []value.Value{value.Clone(opts.At("sls_list"))}
	case choice == value.Str("top"):
		return "state.top", []value.Value{opts.At("top_file")}
	}
	return "state.highstate", nil
}

// split reads a list, or text with commas between the items.
func split(v value.Value) []value.Value {
	items, isList := value.Sequence(v)
	if _, isDict := v.(*value.Dict); isDict {
		return []value.Value{v}
	}
	if isList || value.IsNone(v) {
		return items
	}
	for word := range strings.SplitSeq(value.Text(v), ",") {
		if word = strings.TrimSpace(word); word != "" {
			items = append(items, value.Str(word))
		}
	}
	return items
}

func names(v value.Value) []string {
	var texts []string
	for _, item := range split(v) {
		texts = append(texts, value.Text(item))
	}
	return texts
}

func apply(s *session) (value.Value, error) {
	if value.Truth(s.Value("mods")) {
		return sls(s)
	}
	return highstate(s)
}

func test(s *session) (value.Value, error) {
	s.set("test", value.True)
	return apply(s)
}

func top(s *session) (value.Value, error) {
	s.set("state_top", s.Value("topfn"))
	return highstate(s)
}

func highstate(s *session) (value.Value, error) {
	if err := s.allowed("highstate"); err != nil {
		return nil, err
	}
	selected, err := s.selectAndSync()
	if err != nil {
		return nil, err
	}
	if len(selected) == 0 {
		return s.noStates("No Top file or master_tops data matches found."), nil
	}
	if wanted := names(s.Value("whitelist")); len(wanted) > 0 {
		for i := range selected {
			selected[i].Names = slices.DeleteFunc(selected[i].Names, func(name string) bool { return !slices.Contains(wanted, name) })
		}
	}
	h, err := compile.Load(s.call, selected...)
	if err != nil {
		return nil, err
	}
	if h.Data.Len() == 0 {
		return s.noStates("No states found for this minion"), nil
	}
	h.Exclude(split(s.Value("exclude"))...)
	return s.runHigh(h, nil)
}

func sls(s *session) (value.Value, error) {
	if err := s.allowed(names(s.Value("mods"))...); err != nil {
		return nil, err
	}
	if err := s.syncMods(); err != nil {
		return nil, err
	}
	h, err := s.loadMods()
	if err != nil {
		return nil, err
	}
	h.Exclude(split(s.Value("exclude"))...)
	return s.runHigh(h, nil)
}

func slsID(s *session) (value.Value, error) {
	h, err := s.loadMods()
	if err != nil {
		return nil, err
	}
	if s.engine.Only = s.Str("id_"); !h.Data.Has(s.engine.Only) {
		return nil, fmt.Errorf("no matches for ID '%s' found in SLS '%s' within saltenv '%s'",
			s.engine.Only, strings.Join(names(s.Value("mods")), ","), s.call.Saltenv(""))
	}
	return s.runHigh(h, nil)
}

func high(s *session) (value.Value, error) { return s.runHigh(compile.FromData(s.Value("data"))) }

func template(s *session) (value.Value, error) {
	return s.runHigh(compile.LoadLocal(s.call, strings.TrimSuffix(s.Str("tem"), ".sls")+".sls"))
}

func templateText(s *session) (value.Value, error) {
	data, err := render.Data(s.call, render.Source{Content: []byte(s.Str("tem"))})
	if err != nil {
		return nil, compile.Errors{"Rendering the template failed: " + err.Error()}
	}
	return s.runHigh(compile.FromData(data))
}

func single(s *session) (value.Value, error) {
	stateModule, fun, ok := strings.Cut(s.Str("fun"), ".")
	if !ok {
		return nil, function.BadArgument("argument 'fun' must name a state function, such as file.managed")
	}
	low := s.Extra.Copy().Set("state", value.Str(stateModule)).Set("fun", value.Str(fun)).
		Set("__id__", s.Value("name")).Set("name", s.Value("name"))
	for _, key := range low.Keys() {
		if strings.HasPrefix(value.Text(key), "__pub_") {
			low.Delete(key)
		}
	}
	return s.runOne(low)
}

func runLow(s *session) (value.Value, error) {
	low := s.Dict("data").Copy()
	for _, key := range []string{"state", "fun", "name"} {
		if !low.Has(key) {
			return nil, compile.Errors{fmt.Sprintf("The low data lacks '%s'", key)}
		}
	}
	if !low.Has("__id__") {
		low.Set("__id__", low.At("name"))
	}
	answer, err := s.runOne(low)
	if results, _ := answer.(*value.Dict); results.Has(state.Tag(low)) {
		return results.At(state.Tag(low)), nil
	}
	return answer, err
}

const disabledGrain = "state_runs_disabled"

func listDisabled(c *function.Call) (value.Value, error) {
	return c.Invoke("grains.get", []value.Value{value.Str(disabledGrain)}, nil)
}

func toggle(disable bool) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		if c.Env.Grains == nil {
			return nil, errors.New("there are no grains here in which to keep the list")
		}
		outcome := "enabled"
		if disable {
			outcome = "disabled"
		}
		var notes []string
		err := c.Env.Grains.EditStatic(c.Ctx, func(static *value.Dict) error {
			disabled := names(c.Env.Grains.All().At(disabledGrain))
			for _, name := range names(c.Value("states")) {
				if slices.Contains(disabled, name) == disable {
					notes = append(notes, fmt.Sprintf("Info: %s state already %s.", name, outcome))
					continue
				}
				notes = append(notes, fmt.Sprintf("Info: %s state %s.", name, outcome))
				if disabled = slices.DeleteFunc(disabled, func(old string) bool { return old == name }); disable {
					disabled = append(disabled, name)
				}
				static.Set(disabledGrain, value.StrList(disabled))
			}
			return nil
		})
		return value.NewDict().Set("res", value.True).Set("msg", value.Str(strings.Join(notes, "\n"))), err
	}
}
