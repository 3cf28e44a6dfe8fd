package beacons

import (
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/diff"
	"github.com/brinemesh/brine/internal/lang/value"
)

// edit is one change to the table. Under test it works on a copy, so a test fails where the change would.
type edit struct {
	*function.Call
	own, pillar *value.Dict
	name        string
}

func editing(change func(edit) *value.Dict) func(*function.Call) (value.Value, error) {
	return onAgent(func(c *function.Call) (_ value.Value, err error) {
		e := edit{Call: c}
		if c.Declares("name") {
			if e.name = c.Str("name"); e.name == "" || e.name == "enabled" {
				return verdict(false, "%q cannot be the name of a beacon.", e.name), nil
			}
			if e.pillar, err = fromPillar(c); err != nil {
				return nil, err
			}
		}
		if c.Bool("test") {
			if e.own, err = c.Env.Beacons.Own(); err != nil {
				return nil, err
			}
			return change(e), nil
		}
		var answer *value.Dict
		err = c.Env.Beacons.Edit(c.Ctx, func(own *value.Dict) error {
			e.own = own
			answer = change(e)
			return nil
		})
		return answer, err
	})
}

func (e edit) done(would, did string) *value.Dict {
	if e.Bool("test") {
		did = would
	}
	return verdict(true, "%s", strings.ReplaceAll(did, "NAME", e.name))
}

func (e edit) configured() bool { return e.own.Has(e.name) || e.pillar.Has(e.name) }

func (e edit) onlyInPillar() bool { return !e.own.Has(e.name) && e.pillar.Has(e.name) }

func (e edit) refusePillar(verb string) *value.Dict {
	return verdict(false, "Cannot %s beacon item %s, it is configured in pillar.", verb, e.name)
}

// put returns nil, or the refusal of a bad configuration.
func (e edit) put(verb string) *value.Dict {
	if err := e.Env.Beacons.Check(e.Call, e.name, e.Value("beacon_data")); err != nil {
		return verdict(false, "Beacon %s configuration invalid, not %s.\n%v", e.name, verb, err)
	}
	e.own.Set(e.name, e.Value("beacon_data"))
	return nil
}

func add(e edit) *value.Dict {
	if e.configured() {
		return verdict(true, "Beacon %s is already configured.", e.name)
	}
	if refusal := e.put("adding"); refusal != nil {
		return refusal
	}
	return e.done("Beacon: NAME would be added.", "Added beacon: NAME.")
}

func modify(e edit) *value.Dict {
	old, wanted := e.pillar.Copy().Update(e.own).At(e.name), e.Value("beacon_data")
	switch {
	case !e.configured():
		return verdict(true, "Beacon %s is not configured.", e.name)
	case value.Equal(essence(old), essence(wanted)):
		return verdict(true, "Job %s in correct state", e.name)
	case e.onlyInPillar():
		return e.refusePillar("modify")
	}
	if refusal := e.put("modifying"); refusal != nil {
		return refusal
	}
	changes := value.NewDict().Set("diff", value.Str(diff.Text(asLines(old), asLines(wanted))))
	return e.done("Beacon: NAME would be modified.", "Modified beacon: NAME.").Set("changes", changes)
}

// essence is a configuration without what does not matter: the order of its options, and "enabled: true".
func essence(config value.Value) value.Value {
	items, isList := value.Sequence(config)
	all := value.NewDict().Set("enabled", value.True)
	for _, item := range items {
		options, ok := item.(*value.Dict)
		isList = isList && ok
		all.Update(options)
	}
	if !isList {
		return config
	}
	return value.NewList(all)
}

func asLines(config value.Value) string {
	var lines strings.Builder
	items, _ := value.Sequence(config)
	for _, item := range items {
		options, _ := item.(*value.Dict)
		for key, v := range options.All() {
			lines.WriteString(value.Text(key) + ":" + value.Text(v) + "\n")
		}
	}
	return lines.String()
}

func remove(e edit) *value.Dict {
	if e.onlyInPillar() {
		return e.refusePillar("delete")
	}
	e.own.Delete(value.Str(e.name))
	return e.done("Beacon: NAME would be deleted.", "Deleted beacon: NAME.")
}

// switchWords returns the verb, and its past to start a sentence with.
func switchWords(on bool) (verb, past string) {
	if on {
		return "enable", "Enabled"
	}
	return "disable", "Disabled"
}

func switchAll(on bool) func(edit) *value.Dict {
	return func(e edit) *value.Dict {
		verb, past := switchWords(on)
		e.own.Set("enabled", value.Bool(on))
		return e.done("Beacons would be "+verb+"d.", past+" beacons on minion.")
	}
}

func switchOne(on bool) func(edit) *value.Dict {
	return func(e edit) *value.Dict {
		verb, past := switchWords(on)
		if e.onlyInPillar() {
			return e.refusePillar(verb)
		}
		if !e.configured() {
			return verdict(false, "Beacon %s is not currently configured.", e.name)
		}
		if _, isList := value.Sequence(e.own.At(e.name)); !isList {
			return verdict(false, "The configuration of beacon %s is not a list.", e.name)
		}
		e.own.Set(e.name, function.WithBeaconEnabled(e.own.At(e.name), on))
		return e.done("Beacon NAME would be "+verb+"d.", past+" beacon NAME on minion.")
	}
}

func reset(e edit) *value.Dict {
	e.own.Clear()
	return e.done("Beacons would be reset.", "Beacon configuration reset.")
}
