// Package device calls the driver of a proxy agent.
package device

import (
	"errors"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{Name: "device.call", Run: onProxy(call), Doc: "Call a function of a proxy agent's driver."},
	{
		Name: "device.functions", Run: onProxy(driverFunctions), ReadOnly: true,
		Doc: "List the functions of a proxy agent's driver.",
	},
	{
		Name: "device.query", Run: onProxy(query), Relays: true,
		Doc: "Do as http.query, for a path on a device that has the http driver.",
	},
}

func onProxy[A any](run func(*function.Call, A) (value.Value, error)) function.Handler {
	return function.With(func(c *function.Call, a A) (value.Value, error) {
		if !c.OnDevice() {
			return nil, errors.New("this is not a proxy agent")
		}
		return run(c, a)
	})
}

type callArgs struct {
	Function string        `arg:"function" doc:"the driver's function, as device.functions lists it"`
	Items    []value.Value `arg:"*args" doc:"its positional arguments"`
	Extra    *value.Dict   `arg:"**kwargs" doc:"go to the driver"`
}

func call(c *function.Call, a callArgs) (value.Value, error) {
	return c.Env.Device.Call(c, a.Function, a.Items, a.Extra)
}

type queryArgs struct {
	Path  string      `arg:"path" doc:"what follows the device's URL"`
	Extra *value.Dict `arg:"**kwargs" doc:"are those of http.query"`
}

func query(c *function.Call, a queryArgs) (value.Value, error) {
	answer, err := c.Env.Device.Call(c, "query", []value.Value{value.Str(a.Path)}, a.Extra)
	if result, _ := answer.(*value.Dict); result.Has("error") {
		c.Retcode = function.RetcodeFailed
	}
	return answer, err
}

func driverFunctions(c *function.Call, _ struct{}) (value.Value, error) {
	names, err := c.Env.Device.Functions(c)
	return value.StrList(names), err
}
