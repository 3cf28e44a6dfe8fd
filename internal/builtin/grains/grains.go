// Package grains reads and sets grains.
package grains

import (
	"errors"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{Name: "grains.get", Params: getParams, ReadOnly: true, OldRun: get, Doc: "Return the grain at a path such as app:port, or the default."},
	{Name: "grains.fetch", Params: getParams, ReadOnly: true, OldRun: get, Doc: "Do the same as grains.get."},
	{Name: "grains.item", Params: "*args, default='', delimiter:str=':', sanitize:bool=False, **kwargs", ReadOnly: true, OldRun: item, Doc: "Return the named grains."},
	{Name: "grains.items", Params: "sanitize:bool=False", ReadOnly: true, OldRun: items, Doc: "Return every grain.\n\nsanitize hides host names and part of the serial number."},
	{Name: "grains.ls", ReadOnly: true, OldRun: ls, Doc: "List the names of the grains."},
	{Name: "grains.has_value", Params: "key:str", ReadOnly: true, OldRun: hasValue, Doc: "Report whether a grain exists."},
	{Name: "grains.equals", Params: "key:str, value", ReadOnly: true, OldRun: equals, Doc: "Report whether a grain reads the same as a value."},
	{Name: "grains.filter_by", Params: "lookup_dict:dict, grain:str='os_family', merge=None, default='default', base=None", ReadOnly: true, OldRun: filterBy,
		Doc: "Return the entry of a table whose key, a glob, fits a grain.\n\nThe entry is laid over the one that base names, and merge is laid over both."},
	{Name: "grains.setval", Params: "key:str, val, destructive:bool=False, refresh_pillar:bool=True", OldRun: setval, Doc: "Set a grain in the grains file.\n\nWith destructive, None removes it."},
	{Name: "grains.setvals", Params: "grains:dict, destructive:bool=False, refresh_pillar:bool=True", OldRun: setvals, Doc: "Set several grains in the grains file."},
	{Name: "grains.set", Params: "key:str, val='', force:bool=False, destructive:bool=False, delimiter:str=':'", OldRun: set, Doc: "Set the grain at a path.\n\nReplacing a list or dictionary, or replacing a value with one, needs force."},
	{Name: "grains.append", Params: "key:str, val, convert:bool=False, delimiter:str=':'", OldRun: appendItem, Doc: "Add to a list grain.\n\nconvert first makes a list of a grain that is not one."},
	{Name: "grains.remove", Params: "key:str, val, delimiter:str=':'", OldRun: removeItem, Doc: "Remove an item from a list grain."},
	{Name: "grains.delkey", Params: "key:str, force:bool=False", OldRun: delkey, Doc: "Remove a grain from the grains file."},
	{Name: "grains.delval", Params: "key:str, destructive:bool=False, force:bool=False", OldRun: delval, Doc: "Set a grain to None, or with destructive remove it."},
}

const getParams = "key:str, default='', delimiter:str=':', ~ordered=True(dictionaries always keep their order)"

func delimiter(c *function.Call) string {
	if c.Declares("delimiter") && c.Str("delimiter") != "" {
		return c.Str("delimiter")
	}
	return ":"
}

func lookup(c *function.Call, path string, otherwise value.Value) value.Value {
	if v, ok := value.Traverse(c.Grains(), path, delimiter(c)); ok {
		return v
	}
	return otherwise
}

func get(c *function.Call) (value.Value, error) {
	return lookup(c, c.Str("key"), c.Value("default")), nil
}

func item(c *function.Call) (value.Value, error) {
	found := value.NewDict()
	for _, path := range c.Rest {
		found.Set(value.Text(path), lookup(c, value.Text(path), c.Value("default")))
	}
	return sanitized(c, found), nil
}

func items(c *function.Call) (value.Value, error) {
	return sanitized(c, value.Clone(c.Env.Grains.All())), nil
}

func sanitized(c *function.Call, grains *value.Dict) *value.Dict {
	if !c.Bool("sanitize") {
		return grains
	}
	serial := []rune(value.Text(grains.At("serialnumber")))
	shown := len(serial) * 3 / 4
	for name, mask := range map[string]string{
		"serialnumber": string(serial[:shown]) + strings.Repeat("X", len(serial)-shown),
		"domain":       "DOMAINNAME", "fqdn": "MINION.DOMAINNAME", "id": "MINION.DOMAINNAME",
		"host": "MINION", "localhost": "MINION", "nodename": "MINION",
	} {
		if grains.Has(name) {
			grains.Set(name, value.Str(mask))
		}
	}
	return grains
}

func ls(c *function.Call) (value.Value, error) {
	return value.NewList(c.Env.Grains.All().Sorted().Keys()...), nil
}

func hasValue(c *function.Call) (value.Value, error) {
	return value.Bool(lookup(c, c.Str("key"), nil) != nil), nil
}

func equals(c *function.Call) (value.Value, error) {
	return value.Bool(value.Text(lookup(c, c.Str("key"), value.Str(""))) == value.Text(c.Value("value"))), nil
}

func filterBy(c *function.Call) (value.Value, error) {
	return FilterBy(c, lookup(c, c.Str("grain"), value.NewList()))
}

// FilterBy serves a call that declares lookup_dict, merge, default and base: it
// picks the entry whose key fits subject, or one of its items if it is a list.
func FilterBy(c *function.Call, subject value.Value) (value.Value, error) {
	table := c.Dict("lookup_dict")
	entry := firstMatch(table, subject)
	if value.IsNone(entry) {
		entry, _ = table.Lookup(c.Value("default"))
	}
	if base, ok := table.Lookup(c.Value("base")); ok && c.Has("base") {
		if _, isDict := base.(*value.Dict); value.IsNone(entry) {
			entry = base
		} else if isDict {
			var err error
			if entry, err = overlay(value.Clone(base), entry); err != nil {
				return nil, err
			}
		}
	}
	if !value.Truth(c.Value("merge")) {
		return entry, nil
	}
	if value.IsNone(entry) {
		entry = value.NewDict()
	}
	// Formulas rely on this changing the table's own entry.
	return overlay(entry, value.Clone(c.Value("merge")))
}

func overlay(under, over value.Value) (value.Value, error) {
	dst, dstOK := under.(*value.Dict)
	src, srcOK := over.(*value.Dict)
	if !dstOK || !srcOK {
		return nil, errors.New("filter_by can only combine dictionaries: check base, merge and the chosen entry")
	}
	return value.Merge(dst, src, false), nil
}

func firstMatch(table *value.Dict, subject value.Value) value.Value {
	candidates := []value.Value{subject}
	if list, ok := subject.(*value.List); ok {
		candidates = list.Items
	}
	for _, candidate := range candidates {
		for key, entry := range table.All() {
			if glob.Match(value.Text(key), value.Text(candidate)) {
				if value.IsNone(entry) {
					break
				}
				return entry
			}
		}
	}
	return value.None
}
