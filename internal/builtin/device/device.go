// Package device calls the driver of a proxy agent.
package device

import (
	"errors"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{Name: "device.call", Params: "function:str, *args, **kwargs(go to the driver)", OldRun: onProxy(call), Doc: "Call a function of a proxy agent's driver."},
	{Name: "device.functions", ReadOnly: true, OldRun: onProxy(driverFunctions), Doc: "List the functions of a proxy agent's driver."},
	{Name: "device.query", Params: "path:str, **kwargs(are those of http.query)", Relays: true, OldRun: onProxy(query), Doc: "Do as http.query, for a path on a device that has the http driver."},
}

func onProxy(run func(*function.Call) (value.Value, error)) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		if c.Env.Device == nil {
			return nil, errors.New("this is not a proxy agent")
		}
		return run(c)
	}
}

func call(c *function.Call) (value.Value, error) {
	return c.Env.Device.Call(c, c.Str("function"), c.Rest, c.Extra)
}

func query(c *function.Call) (value.Value, error) {
	answer, err := c.Env.Device.Call(c, "query", []value.Value{c.Value("path")}, c.Extra)
	if result, _ := answer.(*value.Dict); result.Has("error") {
		c.Retcode = function.RetcodeFailed
	}
	return answer, err
}

func driverFunctions(c *function.Call) (value.Value, error) {
	names, err := c.Env.Device.Functions(c)
	return value.StrList(names), err
}
