package extension

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/builtin"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
	"github.com/brinemesh/brine/internal/sls/state"
)

// answer returns the line that answers what an extension asks.
func (x *exchange) answer(question *value.Dict) []byte {
	result, err := x.serve(question)
	var line []byte
	if err == nil {
		reply := value.NewDict().Set("type", value.Str("return")).Set("value", cmp.Or(result, value.None))
		line, err = encodeLine(reply)
	}
	if err != nil {
		_, bad := errors.AsType[*function.ArgumentError](err)
		message := value.Str(strings.ToValidUTF8(err.Error(), "?"))
		reply := value.NewDict().Set("type", value.Str("error")).Set("message", message)
		line, _ = encodeLine(reply.Set("bad_argument", value.Bool(bad))) // plain text always encodes
	}

	return line
}

func (x *exchange) serve(q *value.Dict) (_ value.Value, err error) {
	// Beacons, engines and grains run outside any job, where a function's bug would end the daemon.
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("brine crashed while it served the question '%s'", text(q, "what"))
		}
	}()

	c := x.call
	switch what := text(q, "what"); what {
	case "function":
		return x.invoke(q)
	case "state":
		return x.applyState(q)
	case "lookup":
		return x.lookup(kind(text(q, "kind")), text(q, "name")), nil
	case "names":
		return value.StrList(x.registry(kind(text(q, "kind"))).Names()), nil
	case "opts":
		if c.OnDevice() && c.Env.Device.Settings() != nil {
			return c.Env.Settings.Opts.Copy().Set("proxy", c.Env.Device.Settings()), nil
		}
		return c.Env.Settings.Opts.Copy(), nil
	case "device":
		return x.serveDevice(q)
	case "grains":
		return c.Env.Grains.All(), nil
	case "pillar":
		return c.Env.Pillar.Current(c.Ctx)
	case "lowstate":
		lowstate := value.NewList()
		if x.state != nil {
			for _, low := range x.state.Lowstate() {
				lowstate.Append(low)
			}
		}
		return lowstate, nil
	case "event":
		return value.True, x.fire(text(q, "tag"), q.At("data"))
	case "load_yaml":
		return yaml.Load(text(q, "text"))
	case "dump_yaml":
		dumped, err := yaml.Dump(q.At("value"), yamlStyle(q))
		return value.Str(dumped), err
	case "runner", "publish", "returns", "listen", "next", "close":
		return x.serveController(what, q)
	default:
		return nil, fmt.Errorf("brine does not know the question '%s'", what)
	}
}

func yamlStyle(q *value.Dict) yaml.Style {
	indent, _ := q.At("indent").(value.Int)
	width, _ := q.At("width").(value.Int)
	style := yaml.Style{Indent: int(indent), Width: int(width), SortKeys: value.Truth(q.At("sort_keys"))}
	if flow := q.At("flow"); value.IsNone(flow) {
		style.Flow = yaml.FlowLeaves
	} else if value.Truth(flow) {
		style.Flow = yaml.FlowAlways
	}
	return style
}

// invoke calls a function of the caller's own kind, or with builtin one of brine's execution functions.
func (x *exchange) invoke(q *value.Dict) (value.Value, error) {
	c := x.call
	if value.Truth(q.At("builtin")) {
		base := x.set.Env()
		c = c.Derive(function.Overlay{})
		c.Env.Functions = base.Functions.With(nil)
		if !function.Present(c.Env.Grains) {
			c.Env.Grains = base.Grains
		}
	}
	return c.Invoke(text(q, "name"), items(q, "args"), dict(q, "kwargs"))
}

func (x *exchange) states() *state.Registry {
	if x.state != nil {
		return x.state.Registry()
	}
	return builtin.States().For(x.call.Env)
}

func (x *exchange) registry(k kind) *function.Registry {
	switch k {
	case kindStates:
		return x.states().Declarations()
	case kindUtils:
		return function.NewRegistry()
	}
	return x.call.Env.Functions
}

// lookup says whether a function exists, and which Python files may hold it,
// so that the host can call those itself and pass them any object.
func (x *exchange) lookup(k kind, name string) *value.Dict {
	known := x.registry(k).Has(name)
	moduleName, _, _ := strings.Cut(name, ".")
	paths := value.NewList()
	for _, f := range x.set.files(k, false) {
		loaded := f.loaded.Load()
		declaresIt := loaded != nil && loaded.find(k, name) != nil
		mayDeclareIt := (x.loading || k == kindUtils) && f.claims(moduleName)
		if f.isPython() && (declaresIt || mayDeclareIt) {
			paths.Append(value.Str(f.path))
		}
	}
	return value.NewDict().Set("known", value.Bool(known)).Set("paths", paths)
}

// applyState runs one state function, as a part of the state that asks if there is one.
func (x *exchange) applyState(q *value.Dict) (value.Value, error) {
	registry, name := x.states(), text(q, "name")
	signature, err := registry.Declarations().Signature(name)
	if err != nil {
		return nil, err
	}
	stateModule, short, _ := strings.Cut(name, ".")
	low := value.NewDict().Set("state", value.Str(stateModule)).Set("fun", value.Str(short))
	test := x.call.Env.Settings.Test
	if x.state != nil {
		test = x.state.Test
		low.Set("__id__", value.Str(x.state.ID())).Set("__sls__", value.Str(x.state.SLS())).
			Set("__env__", value.Str(x.state.Saltenv()))
	}
	if q.Has("test") {
		test = value.Truth(q.At("test"))
	}
	for i, arg := range items(q, "args") {
		if i == len(signature.Params) {
			return nil, function.BadArgument("%s takes at most %d positional arguments", name, i)
		}
		low.Set(signature.Params[i].Name, arg)
	}
	low.Update(dict(q, "kwargs"))

	caller := x.call.Derive(function.Overlay{Opts: value.NewDict().Set("test", value.Bool(test))})
	report := registry.Call(caller, name, low, test)
	return value.NewDict().
		Set("name", value.Str(cmp.Or(report.Name, text(low, "name")))).
		Set("changes", report.Changes.Copy()).
		Set("result", report.Result.Value()).
		Set("comment", value.Str(report.Comment)).
		Update(report.Extra), nil
}

func (x *exchange) fire(tag string, data value.Value) error {
	c := x.call
	if x.set.Controller != nil {
		return x.set.Controller.Fire(c.Ctx, tag, data)
	}
	return c.Env.Events.Send(c.Ctx, tag, c.EventData(data))
}
