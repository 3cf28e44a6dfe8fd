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

const noTimeout = "~timeout=None(no event is waited for)"

const editParams = "*, test:bool=False, " + noTimeout + ", **kwargs"

var functions = []function.Function{
	{Name: "beacons.list", Params: "return_yaml:bool=True, include_pillar:bool=True, include_opts:bool=True, *, " + noTimeout + ", **kwargs", ReadOnly: true,
		OldRun: onAgent(list), Doc: "Return the beacons that are configured."},
	{Name: "beacons.list_available", Params: "return_yaml:bool=True, *, " + noTimeout + ", **kwargs", ReadOnly: true,
		OldRun: onAgent(listAvailable), Doc: "Return the kinds of beacon that this agent has."},
	{Name: "beacons.add", Params: "name:str, beacon_data, " + editParams, OldRun: editing(add),
		Doc: "Add a beacon.\n\nLike every change, it lasts until the agent restarts, unless beacons.save follows."},
	{Name: "beacons.modify", Params: "name:str, beacon_data, " + editParams, OldRun: editing(modify), Doc: "Replace a beacon's configuration."},
	{Name: "beacons.delete", Params: "name:str, " + editParams, OldRun: editing(remove), Doc: "Remove a beacon."},
	{Name: "beacons.enable", Params: editParams, OldRun: editing(switchAll(true)), Doc: "Let the beacons run again."},
	{Name: "beacons.disable", Params: editParams, OldRun: editing(switchAll(false)), Doc: "Stop all beacons, the pillar's too."},
	{Name: "beacons.enable_beacon", Params: "name:str, " + editParams, OldRun: editing(switchOne(true)), Doc: "Let one beacon run again."},
	{Name: "beacons.disable_beacon", Params: "name:str, " + editParams, OldRun: editing(switchOne(false)), Doc: "Stop one beacon."},
	{Name: "beacons.reset", Params: editParams, OldRun: editing(reset), Doc: "Remove all beacons but the pillar's."},
	{Name: "beacons.save", Params: editParams, OldRun: onAgent(save), Doc: "Write the beacons, but the pillar's, to minion.d/beacons.conf."},
	{Name: "saltutil.refresh_beacons", ReadOnly: true, OldRun: func(*function.Call) (value.Value, error) { return value.True, nil },
		Doc: "Return True: the beacons follow each change by themselves."},
}

func onAgent(run func(*function.Call) (value.Value, error)) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		if c.Env.Beacons == nil {
			return nil, errors.New("there are no beacons here")
		}
		return run(c)
	}
}

func fromPillar(c *function.Call) (*value.Dict, error) {
	pillar, err := c.Pillar()
	beacons, ok := pillar.At("beacons").(*value.Dict)
	if !ok && value.Truth(pillar.At("beacons")) {
		return nil, errors.New("the pillar's beacons must be a mapping of names to lists")
	}
	return beacons, err
}

func list(c *function.Call) (value.Value, error) {
	all := value.NewDict()
	if c.Bool("include_pillar") {
		beacons, err := fromPillar(c)
		if err != nil {
			return nil, err
		}
		all.Update(beacons)
	}
	if c.Bool("include_opts") {
		own, err := c.Env.Beacons.Own()
		if err != nil {
			return nil, err
		}
		all.Update(own)
	}
	return show(c, all)
}

func listAvailable(c *function.Call) (value.Value, error) {
	return show(c, value.StrList(c.Env.Beacons.Available(c.Ctx)))
}

func show(c *function.Call, beacons value.Value) (value.Value, error) {
	if !c.Bool("return_yaml") {
		return beacons, nil
	}
	text, err := asSettings(beacons)
	return value.Str(text), err
}

func asSettings(beacons value.Value) (string, error) {
	return yaml.Dump(value.NewDict().Set("beacons", beacons), yaml.Style{SortKeys: true})
}

func verdict(result bool, format string, args ...any) *value.Dict {
	return value.NewDict().Set("comment", value.Str(fmt.Sprintf(format, args...))).Set("result", value.Bool(result))
}

func save(c *function.Call) (value.Value, error) {
	pattern, ok := c.Env.Opts.At("default_include").(value.Str)
	if !ok {
		pattern = "minion.d/*.conf"
	}
	path := filepath.Join(filepath.Dir(string(pattern)), "beacons.conf")
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(value.Text(c.Env.Opts.At("conf_file"))), path)
	}
	if c.Bool("test") {
		return verdict(true, "Beacons would be saved to %s.", path), nil
	}
	// Under the table's lock, so that of two saves the later one stands.
	err := c.Env.Beacons.Edit(c.Ctx, func(own *value.Dict) error {
		text, err := asSettings(own)
		if err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
			return err
		}
		if own.Len() == 0 {
			text = ""
		}
		return atomicfile.Write(path, []byte(text), 0o600)
	})
	if err != nil {
		return verdict(false, "The beacons were not saved: %v", err), nil
	}
	return verdict(true, "Beacons saved to %s.", path), nil
}
