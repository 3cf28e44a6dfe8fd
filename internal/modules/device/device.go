// Package device calls the driver of a proxy agent.
package device

import (
	"errors"

	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/value"
)

// Functions is the device module.
var Functions = []module.Function{
	{Name: "device.call", Params: "function:str, *args, **kwargs(go to the driver)", Run: onProxy(call), Doc: "Call a function of a proxy agent's driver."},
	{Name: "device.functions", ReadOnly: true, Run: onProxy(functions), Doc: "List the functions of a proxy agent's driver."},
	{Name: "device.query", Params: "path:str, **kwargs(are those of http.query)", Relays: true, Run: onProxy(query), Doc: "Do as http.query, for a path on a device that has the http driver."},
}

func onProxy(run func(*module.Call) (value.Value, error)) func(*module.Call) (value.Value, error) {
	return func(c *module.Call) (value.Value, error) {
		if c.Env.Device == nil {
			return nil, errors.New("this is not a proxy agent")
		}
		return run(c)
	}
}

func call(c *module.Call) (value.Value, error) {
	return c.Env.Device.Call(c, c.Str("function"), c.Rest, c.Extra)
}

func query(c *module.Call) (value.Value, error) {
	answer, err := c.Env.Device.Call(c, "query", []value.Value{c.Value("path")}, c.Extra)
	if result, _ := answer.(*value.Dict); result.Has("error") {
		c.Retcode = module.RetcodeFailed
	}
	return answer, err
}

func functions(c *module.Call) (value.Value, error) {
	names, err := c.Env.Device.Functions(c)
	return value.StrList(names), err
}
