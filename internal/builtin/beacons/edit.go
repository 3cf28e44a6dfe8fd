package beacons

import (
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/diff"
	"github.com/brinemesh/brine/internal/lang/value"
)

// editArgs end the arguments of a function that changes the beacons.
type editArgs struct {
	_    function.KeywordsOnly
	Test bool `arg:"test=False" doc:"only say what would be done"`
	commonArgs
}

// edit runs a change on the agent's table, and returns its answer. A test runs it on a copy, and so fails where the
// real change would.
func (a editArgs) edit(c *function.Call, change func(own *value.Dict) *value.Dict) (value.Value, error) {
	if a.Test {
		own, err := c.Env.Beacons.Own()
		if err != nil {
			return nil, err
		}
		return change(own), nil
	}

	var answer *value.Dict
	err := c.Env.Beacons.Edit(c.Ctx, func(own *value.Dict) error {
		answer = change(own)
		return nil
	})
	return answer, err
}

// done words a success, for a test and for a real change.
func (a editArgs) done(would, did string) *value.Dict {
	if a.Test {
		return verdict(true, "%s", would)
	}
	return verdict(true, "%s", did)
}

// switchWords returns the verb, and its past to start a sentence with.
func switchWords(on bool) (verb, past string) {
	if on {
		return "enable", "Enabled"
	}
	return "disable", "Disabled"
}

func switchAll(on bool) function.Handler {
	verb, past := switchWords(on)
	return onAgent(func(c *function.Call, a editArgs) (value.Value, error) {
		return a.edit(c, func(own *value.Dict) *value.Dict {
			own.Set("enabled", value.Bool(on))
			return a.done("Beacons would be "+verb+"d.", past+" beacons on minion.")
		})
	})
}

func reset(c *function.Call, a editArgs) (value.Value, error) {
	return a.edit(c, func(own *value.Dict) *value.Dict {
		own.Clear()
		return a.done("Beacons would be reset.", "Beacon configuration reset.")
	})
}

type nameArg struct {
	Name string `arg:"name" doc:"the beacon, such as inotify"`
}

func (a nameArg) name() string { return a.Name }

// beaconArgs are the arguments of a function that changes one beacon.
type beaconArgs interface {
	name() string
	edit(*function.Call, func(own *value.Dict) *value.Dict) (value.Value, error)
}

// beacon is the beacon that a function names, with the two tables that may configure it.
type beacon struct {
	call        *function.Call
	name        string
	own, pillar *value.Dict
}

// editingOne returns the Handler for a change to one beacon.
func editingOne[A beaconArgs](change func(beacon, A) *value.Dict) function.Handler {
	return onAgent(func(c *function.Call, a A) (value.Value, error) {
		// The table's key "enabled" switches all the beacons.
		name := a.name()
		if name == "" || name == "enabled" {
			return verdict(false, "%q cannot be the name of a beacon.", name), nil
		}

		pillar, err := fromPillar(c)
		if err != nil {
			return nil, err
		}
		return a.edit(c, func(own *value.Dict) *value.Dict {
			return change(beacon{call: c, name: name, own: own, pillar: pillar}, a)
		})
	})
}

func (b beacon) configured() bool { return b.own.Has(b.name) || b.pillar.Has(b.name) }

func (b beacon) onlyInPillar() bool { return !b.own.Has(b.name) && b.pillar.Has(b.name) }

func (b beacon) refusePillar(verb string) *value.Dict {
	return verdict(false, "Cannot %s beacon item %s, it is configured in pillar.", verb, b.name)
}

// put stores a configuration and returns nil, or returns the refusal of a bad one.
func (b beacon) put(config value.Value, verb string) (refusal *value.Dict) {
	if err := b.call.Env.Beacons.Check(b.call, b.name, config); err != nil {
		return verdict(false, "Beacon %s configuration invalid, not %s.\n%v", b.name, verb, err)
	}

	b.own.Set(b.name, config)
	return nil
}

type configArgs struct {
	nameArg
	Config value.Value `arg:"beacon_data" doc:"its configuration, as in the settings: a list of options"`
	editArgs
}

func add(b beacon, a configArgs) *value.Dict {
	if b.configured() {
		return verdict(true, "Beacon %s is already configured.", b.name)
	}

	if refusal := b.put(a.Config, "adding"); refusal != nil {
		return refusal
	}
	return a.done("Beacon: "+b.name+" would be added.", "Added beacon: "+b.name+".")
}

func modify(b beacon, a configArgs) *value.Dict {
	old := b.pillar.Copy().Update(b.own).At(b.name)
	switch {
	case !b.configured():
		return verdict(true, "Beacon %s is not configured.", b.name)
	case value.Equal(normalized(old), normalized(a.Config)):
		return verdict(true, "Job %s in correct state", b.name)
	case b.onlyInPillar():
		return b.refusePillar("modify")
	}

	if refusal := b.put(a.Config, "modifying"); refusal != nil {
		return refusal
	}

	changes := value.NewDict().Set("diff", value.Str(diff.Text(asLines(old), asLines(a.Config))))
	return a.done("Beacon: "+b.name+" would be modified.", "Modified beacon: "+b.name+".").Set("changes", changes)
}

// normalized returns a configuration without what does not matter: the order of its options, and "enabled: true".
// One that is not a list of dictionaries stays as it is.
func normalized(config value.Value) value.Value {
	items, isList := value.Sequence(config)
	if !isList {
		return config
	}

	all := value.NewDict().Set("enabled", value.True)
	for _, item := range items {
		options, ok := item.(*value.Dict)
		if !ok {
			return config
		}
		all.Update(options)
	}
	return value.NewList(all)
}

func asLines(config value.Value) string {
	items, _ := value.Sequence(config)

	var lines strings.Builder
	for _, item := range items {
		options, _ := item.(*value.Dict)
		for key, v := range options.All() {
			lines.WriteString(value.Text(key) + ":" + value.Text(v) + "\n")
		}
	}
	return lines.String()
}

type oneBeaconArgs struct {
	nameArg
	editArgs
}

func remove(b beacon, a oneBeaconArgs) *value.Dict {
	if b.onlyInPillar() {
		return b.refusePillar("delete")
	}

	b.own.Delete(value.Str(b.name))
	return a.done("Beacon: "+b.name+" would be deleted.", "Deleted beacon: "+b.name+".")
}

func switchOne(on bool) function.Handler {
	verb, past := switchWords(on)
	return editingOne(func(b beacon, a oneBeaconArgs) *value.Dict {
		if b.onlyInPillar() {
			return b.refusePillar(verb)
		}
		if !b.configured() {
			return verdict(false, "Beacon %s is not currently configured.", b.name)
		}

		config := b.own.At(b.name)
		if _, isList := value.Sequence(config); !isList {
			return verdict(false, "The configuration of beacon %s is not a list.", b.name)
		}

		b.own.Set(b.name, function.WithBeaconEnabled(config, on))
		return a.done("Beacon "+b.name+" would be "+verb+"d.", past+" beacon "+b.name+" on minion.")
	})
}
