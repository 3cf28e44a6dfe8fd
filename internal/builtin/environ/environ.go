// Package environ reads and sets the agent's environment variables.
package environ

import (
	"os"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{Name: "environ.get", Params: "key:str, default=''", ReadOnly: true, OldRun: get, Doc: "Return one variable."},
	{Name: "environ.item", Params: "keys:list, default=''", ReadOnly: true, OldRun: item, Doc: "Return the named variables."},
	{Name: "environ.items", ReadOnly: true, OldRun: items, Doc: "Return every variable."},
	{Name: "environ.has_value", Params: "key:str, value:str=None", ReadOnly: true, OldRun: hasValue, Doc: "Report whether a variable is set, and to value if that is given."},
	{Name: "environ.setval", Params: "key:str, val, false_unsets:bool=False, !permanent=False", OldRun: setval,
		Doc: "Set a variable for the whole agent, until it restarts.\n\nFalse empties the variable, or with false_unsets removes it."},
	{Name: "environ.setenv", Params: "environ:dict, false_unsets:bool=False, clear_all:bool=False, ~update_minion=False(jobs share one process, so the agent is always updated), !permanent=False", OldRun: setenv,
		Doc: "Set several variables for the whole agent, until it restarts.\n\nclear_all sets all others to False."},
}

// All returns the environment.
func All() *value.Dict {
	all := value.NewDict()
	for _, entry := range os.Environ() {
		if name, text, _ := strings.Cut(entry, "="); name != "" {
			all.Set(name, value.Str(text))
		}
	}
	return all
}

func lookup(c *function.Call, name string) value.Value {
	if text, ok := os.LookupEnv(name); ok {
		return value.Str(text)
	}
	return c.Value("default")
}

func get(c *function.Call) (value.Value, error) { return lookup(c, c.Str("key")), nil }

func items(*function.Call) (value.Value, error) { return All(), nil }

func item(c *function.Call) (value.Value, error) {
	found := value.NewDict()
	for _, name := range c.Strings("keys") {
		found.Set(name, lookup(c, name))
	}
	return found, nil
}

func hasValue(c *function.Call) (value.Value, error) {
	text, ok := os.LookupEnv(c.Str("key"))
	return value.Bool(ok && (!c.Has("value") || text == c.Str("value"))), nil
}

func settable(v value.Value) bool {
	_, isText := v.(value.Str)
	return isText || v == value.False
}

func set(c *function.Call, name string, v value.Value) (value.Value, error) {
	if v == value.False && c.Bool("false_unsets") {
		return value.None, os.Unsetenv(name)
	}
	text, _ := v.(value.Str)
	return text, os.Setenv(name, string(text))
}

func setval(c *function.Call) (value.Value, error) {
	if !settable(c.Value("val")) {
		c.Retcode = function.RetcodeSoftFailure
		return value.False, nil
	}
	return set(c, c.Str("key"), c.Value("val"))
}

func setenv(c *function.Call) (value.Value, error) {
	wanted := value.NewDict()
	if c.Bool("clear_all") {
		for name := range All().All() {
			wanted.Set(value.Text(name), value.False)
		}
	}
	for _, v := range wanted.Update(c.Dict("environ")).All() {
		if !settable(v) {
			c.Retcode = function.RetcodeSoftFailure
			return value.False, nil
		}
	}
	done := value.NewDict()
	for name, v := range wanted.All() {
		now, err := set(c, value.Text(name), v)
		if err != nil {
			return nil, err
		}
		done.Set(value.Text(name), now)
	}
	return done, nil
}
