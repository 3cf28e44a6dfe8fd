package test

import (
	"runtime/debug"

	"github.com/brinemesh/brine/internal/daemon/version"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// reportingFunctions say that the agent is there, and what it is.
var reportingFunctions = []function.Function{
	{
		Name: "test.ping", Run: function.Plain(ping), ReadOnly: true, Where: function.InAgent,
		Doc: "Return True, to show that the agent answers. A proxy agent asks its device.",
	},
	{Name: "test.true", Run: constant(value.True), ReadOnly: true, Where: function.InAgent, Doc: "Return True."},
	{Name: "test.false", Run: constant(value.False), ReadOnly: true, Where: function.InAgent, Doc: "Return False."},
	{Name: "test.stack", Run: function.Plain(stack), ReadOnly: true, Doc: "Return the job's call stack."},
	{
		Name: "test.version", Run: constant(value.Str(version.Salt)), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the Salt version that brine follows.",
	},
	{
		Name: "test.versions", Run: function.Plain(versionsReport), ReadOnly: true, Where: function.InAgent,
		Doc: "Do the same as test.versions_report.",
	},
	{
		Name: "test.versions_report", Run: function.Plain(versionsReport), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the versions of brine and its parts as text.",
	},
	{
		Name: "test.versions_information", Run: function.Plain(versions), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the versions of brine and its parts.",
	},
	{
		Name: "test.conf_test", Run: function.Plain(confTest), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the setting test.foo.",
	},
	{
		Name: "test.get_opts", Run: function.Plain(opts), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the settings.",
	},
	{
		Name: "test.opts_pkg", Run: function.Plain(optsWithGrains), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the settings with the grains.",
	},
}

func constant(v value.Value) function.Handler {
	return function.Plain(func(*function.Call) (value.Value, error) { return v, nil })
}

func ping(c *function.Call) (value.Value, error) {
	if !c.OnDevice() {
		return value.True, nil
	}

	answer, err := c.Env.Device.Call(c, "ping", nil, nil)
	if err == nil && !value.Truth(answer) {
		c.Retcode = function.RetcodeFailed
	}
	return answer, err
}

func stack(*function.Call) (value.Value, error) { return value.Str(debug.Stack()), nil }

func versionsReport(*function.Call) (value.Value, error) { return value.Str(version.Report()), nil }

func versions(*function.Call) (value.Value, error) { return version.Information(), nil }

func confTest(c *function.Call) (value.Value, error) {
	if v, ok := c.Env.Settings.Opts.Get("test.foo"); ok {
		return value.Clone(v), nil
	}
	return value.Str("unconfigured"), nil
}

func opts(c *function.Call) (value.Value, error) { return value.Clone(c.Env.Settings.Opts), nil }

func optsWithGrains(c *function.Call) (value.Value, error) {
	return value.Clone(c.Env.Settings.Opts.Copy().Set("grains", c.Env.Grains.All())), nil
}
