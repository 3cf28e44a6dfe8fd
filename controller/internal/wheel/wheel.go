// Package wheel holds the functions that manage the controller itself, which
// orchestrations, reactions and the HTTP API call.
package wheel

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/controller/internal/fleet"
	"github.com/brinemesh/brine/controller/internal/keys"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Registry returns every wheel function. pins gives the fingerprints of the mesh's CA keys.
func Registry(keys *keys.Keys, fleet *fleet.Fleet, pins func() []string) *function.Registry {
	connected := func(c *function.Call) (value.Value, error) {
		if err := fleet.Sync(c.Ctx); err != nil {
			return nil, err
		}
		up, _ := fleet.UpAndDown()
		return value.StrList(up), nil
	}

	return function.NewRegistry(keyring{keys, pins}.functions(), []function.Function{
		{
			Name: "minions.connected", Run: function.Plain(connected), ReadOnly: true,
			Doc: "Return the agents that are connected.",
		},
		{
			Name: "config.values", Run: function.Plain(settings), ReadOnly: true,
			Doc: "Return the controller's settings, with passwords, secrets and tokens hidden.",
		},
		{
			Name: "error.error", Run: function.With(raise), ReadOnly: true,
			Doc: "Fail with a name and a message, if a name is given.",
		},
	})
}

func settings(c *function.Call) (value.Value, error) { return WithoutSecrets(c.Env.Settings.Opts), nil }

type errorArgs struct {
	Name    function.Opt[string] `arg:"name=None" doc:"the kind of error"`
	Message string               `arg:"message=" doc:"its text"`
}

func raise(_ *function.Call, a errorArgs) (value.Value, error) {
	if a.Name.Set {
		return nil, fmt.Errorf("%s: %s", a.Name.Value, a.Message)
	}
	return value.NewDict(), nil
}

// refused declares a function of Salt's that fails whatever its arguments are.
func refused(name, why string) function.Function {
	fail := func(*function.Call, *function.Args) (value.Value, error) {
		return nil, errors.New(name + " is not supported: " + why)
	}

	return function.Function{
		Name: name, Run: function.Dynamic(&function.Signature{Rest: "args", Extra: "kwargs"}, fail), ReadOnly: true,
		Doc: "Not supported: " + why + ".",
	}
}

const hidden = value.Str("**********")

// WithoutSecrets returns settings with their secrets hidden.
// It goes by the names of keys, as sites add settings of their own.
func WithoutSecrets(v value.Value) value.Value {
	switch v := v.(type) {
	case *value.List:
		shown := value.NewList()
		for _, item := range v.Items {
			shown.Append(WithoutSecrets(item))
		}
		return shown
	case *value.Dict:
		shown := value.NewDict()
		for key, item := range v.All() {
			if namesSecret(value.Text(key)) && value.Truth(item) {
				item = hidden
			}
			shown.Set(value.Text(key), WithoutSecrets(item))
		}
		return shown
	}

	return v
}

// secretEndings are how the names of settings that hold secrets end.
var secretEndings = strings.Fields("secret password passwd passphrase pass bindpw token key credentials authorization")

func namesSecret(key string) bool {
	key = strings.ToLower(key)
	return slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(key, ending) })
}
