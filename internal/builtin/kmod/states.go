package kmod

import (
	"errors"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/rehearse"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{
	{Name: "kmod.present", Params: "name:str, persist:bool=False, mods:list=None", Platforms: function.Linux, OldPlan: present,
		Doc: "Keep a kernel module, or all in mods, loaded.\n\npersist loads it at each start too. One that is built into the kernel counts as loaded."},
	{Name: "kmod.absent", Params: "name:str, persist:bool=False, comment:bool=True, mods:list=None", Platforms: function.Linux, OldPlan: absent,
		Doc: "Keep a kernel module, or all in mods, unloaded.\n\npersist takes it from those loaded at each start too."},
}

func present(c *state.Call) (state.Plan, error) {
	return each(c, "loaded", func(mod string, dry bool) ([]string, error) { return Load(&c.Call, mod, c.Bool("persist"), dry) })
}

func absent(c *state.Call) (state.Plan, error) {
	return each(c, "removed", func(mod string, dry bool) ([]string, error) {
		return Remove(&c.Call, mod, c.Bool("persist"), c.Bool("comment"), dry)
	})
}

func each(c *state.Call, participle string, act func(mod string, dry bool) ([]string, error)) (state.Plan, error) {
	mods := []string{c.Str("name")}
	if c.Has("mods") {
		mods = c.Strings("mods")
	}
	return rehearse.Plan("The kernel module "+strings.Join(mods, " and "), participle, func(dry bool) (changes *value.Dict, err error) {
		changes = value.NewDict()
		for _, mod := range mods {
			changed, failure := act(mod, dry)
			err = errors.Join(err, failure)
			for _, name := range changed {
				changes.Set(name, value.Str(participle))
			}
		}
		return changes, err
	})
}
