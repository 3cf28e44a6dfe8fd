// Package beacons lists and changes an agent's beacons.
package beacons

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/atomicfile"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

var functions = []function.Function{
	{Name: "beacons.list", Run: onAgent(list), ReadOnly: true, Doc: "Return the beacons that are configured."},
	{
		Name: "beacons.list_available", Run: onAgent(listAvailable), ReadOnly: true,
		Doc: "Return the kinds of beacon that this agent has.",
	},
	{
		Name: "beacons.add", Run: editingOne(add),
		Doc: "Add a beacon.\n\nLike every change, it lasts until the agent restarts, unless beacons.save follows.",
	},
	{Name: "beacons.modify", Run: editingOne(modify), Doc: "Replace a beacon's configuration."},
	{Name: "beacons.delete", Run: editingOne(remove), Doc: "Remove a beacon."},
	{Name: "beacons.enable", Run: switchAll(true), Doc: "Let the beacons run again."},
	{Name: "beacons.disable", Run: switchAll(false), Doc: "Stop all beacons, the pillar's too."},
	{Name: "beacons.enable_beacon", Run: switchOne(true), Doc: "Let one beacon run again."},
	{Name: "beacons.disable_beacon", Run: switchOne(false), Doc: "Stop one beacon."},
	{Name: "beacons.reset", Run: onAgent(reset), Doc: "Remove all beacons but the pillar's."},
	{Name: "beacons.save", Run: onAgent(save), Doc: "Write the beacons, but the pillar's, to minion.d/beacons.conf."},
	{
		Name: "saltutil.refresh_beacons", Run: function.Plain(refresh), ReadOnly: true, Where: function.InAgent,
		Doc: "Return True: the beacons follow each change by themselves.",
	},
}

func refresh(*function.Call) (value.Value, error) { return value.True, nil }

func onAgent[A any](run func(*function.Call, A) (value.Value, error)) function.Handler {
	return function.With(func(c *function.Call, a A) (value.Value, error) {
		if !function.Present(c.Env.Beacons) {
			return nil, errors.New("there are no beacons here")
		}
		return run(c, a)
	})
}

func fromPillar(c *function.Call) (*value.Dict, error) {
	pillar, err := c.Pillar()
	if err != nil {
		return nil, err
	}

	beacons, ok := pillar.At("beacons").(*value.Dict)
	if !ok && value.Truth(pillar.At("beacons")) {
		return nil, errors.New("the pillar's beacons must be a mapping of names to lists")
	}
	return beacons, nil
}

// commonArgs end the arguments of every function.
type commonArgs struct {
	_       function.KeywordsOnly
	Timeout function.NoEffect `arg:"timeout=None" doc:"no event is waited for"`
	_       function.IgnoredKeywords
}

type yamlArg struct {
	ReturnYAML bool `arg:"return_yaml=True" doc:"return YAML text, as it would stand in the settings"`
}

func (a yamlArg) show(beacons value.Value) (value.Value, error) {
	if !a.ReturnYAML {
		return beacons, nil
	}
	text, err := asSettings(beacons)
	return value.Str(text), err
}

func asSettings(beacons value.Value) (string, error) {
	return yaml.Dump(value.NewDict().Set("beacons", beacons), yaml.Style{SortKeys: true})
}

type listArgs struct {
	yamlArg
	IncludePillar bool `arg:"include_pillar=True" doc:"include the pillar's beacons"`
	IncludeOpts   bool `arg:"include_opts=True" doc:"include those of the settings, as changed since the agent started"`
	commonArgs
}

func list(c *function.Call, a listArgs) (value.Value, error) {
	all := value.NewDict()
	if a.IncludePillar {
		beacons, err := fromPillar(c)
		if err != nil {
			return nil, err
		}
		all.Update(beacons)
	}

	if a.IncludeOpts {
		own, err := c.Env.Beacons.Own()
		if err != nil {
			return nil, err
		}
		all.Update(own)
	}

	return a.show(all)
}

type listAvailableArgs struct {
	yamlArg
	commonArgs
}

func listAvailable(c *function.Call, a listAvailableArgs) (value.Value, error) {
	return a.show(value.StrList(c.Env.Beacons.Available(c.Ctx)))
}

func verdict(result bool, format string, args ...any) *value.Dict {
	return value.NewDict().Set("comment", value.Str(fmt.Sprintf(format, args...))).Set("result", value.Bool(result))
}

func save(c *function.Call, a editArgs) (value.Value, error) {
	path := savedPath(c)
	if a.Test {
		return verdict(true, "Beacons would be saved to %s.", path), nil
	}

	// Under the table's lock, so that of two saves the later one stands.
	err := c.Env.Beacons.Edit(c.Ctx, func(own *value.Dict) error { return writeSettings(path, own) })
	if err != nil {
		return verdict(false, "The beacons were not saved: %v", err), nil
	}
	return verdict(true, "Beacons saved to %s.", path), nil
}

// savedPath returns the path of beacons.conf, in the folder from which the agent includes settings.
func savedPath(c *function.Call) string {
	pattern, ok := c.Env.Settings.Opts.At("default_include").(value.Str)
	if !ok {
		pattern = "minion.d/*.conf"
	}

	path := filepath.Join(filepath.Dir(string(pattern)), "beacons.conf")
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(c.Env.Settings.File), path)
}

func writeSettings(path string, beacons *value.Dict) error {
	text, err := asSettings(beacons)
	if err != nil {
		return err
	}
	if beacons.Len() == 0 {
		text = ""
	}

	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(path, []byte(text), 0o600)
}
