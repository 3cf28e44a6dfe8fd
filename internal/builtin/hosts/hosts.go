// Package hosts reads and edits the hosts file.
package hosts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{Name: "hosts.add_host", Params: "ip:str, alias:str", OldRun: addHost, Doc: "Give an address a further name."},
	{Name: "hosts.get_alias", Params: "ip:str", ReadOnly: true, OldRun: reading(getAlias), Doc: "List the names of an address."},
	{Name: "hosts.get_ip", Params: "host:str", ReadOnly: true, OldRun: reading(getIP), Doc: "Return the first address that has a name, or nothing."},
	{Name: "hosts.has_pair", Params: "ip:str, alias:list", ReadOnly: true, OldRun: reading(hasPair), Doc: "Report whether an address has a name, or all in a list."},
	{Name: "hosts.list_hosts", ReadOnly: true, OldRun: reading(listHosts), Doc: "Return the names and the comment of each address.\n\nThe setting hosts.file names another file than the system's."},
	{Name: "hosts.rm_host", Params: "ip:str, alias:str", OldRun: removeHost, Doc: "Take a name from an address."},
	{Name: "hosts.set_comment", Params: "ip:str, comment:str", OldRun: setComment, Doc: "Set the comment after an address, and return whether the address is there."},
	{Name: "hosts.set_host", Params: "ip:str, alias:str, comment:str=None", OldRun: setHost, Doc: "Replace all the names of an address. An empty alias removes it."},
}

func reading(look func(*function.Call, *Table) value.Value) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		result := value.None
		err := Edit(c, true, func(t *Table) { result = look(c, t) })
		return result, err
	}
}

func getAlias(c *function.Call, t *Table) value.Value { return value.StrList(t.Names(c.Str("ip"))) }

func getIP(c *function.Call, t *Table) value.Value {
	return value.Str(cmp.Or(t.Addresses(c.Str("host"))...))
}

func hasPair(c *function.Call, t *Table) value.Value {
	names := t.Names(c.Str("ip"))
	return value.Bool(!slices.ContainsFunc(c.Strings("alias"), func(name string) bool { return !slices.Contains(names, name) }))
}

func listHosts(_ *function.Call, t *Table) value.Value {
	all, comments := value.NewDict(), 0
	for _, line := range t.lines {
		if e := parse(line); e.ip != "" {
			described, seen := all.At(e.ip).(*value.Dict)
			if !seen {
				described = value.NewDict().Set("aliases", value.NewList())
				all.Set(e.ip, described)
			}
			if names, ok := described.At("aliases").(*value.List); ok {
				names.Append(value.StrList(e.names).Items...)
			}
			if e.comment != "" {
				described.Set("comment", value.Str(e.comment))
			}
		} else if line = strings.TrimSpace(line); line != "" {
			all.Set(fmt.Sprint("comment-", comments), value.NewList(value.Str(line)))
			comments++
		}
	}
	return all
}

func addHost(c *function.Call) (value.Value, error) {
	if err := Check([]string{c.Str("ip")}, []string{c.Str("alias")}, ""); err != nil {
		return value.None, err
	}
	return value.True, Edit(c, false, func(t *Table) { t.Add(c.Str("ip"), c.Str("alias")) })
}

func removeHost(c *function.Call) (value.Value, error) {
	return value.True, Edit(c, false, func(t *Table) { t.Remove(c.Str("ip"), c.Str("alias")) })
}

func setComment(c *function.Call) (value.Value, error) {
	if err := Check(nil, nil, c.Str("comment")); err != nil {
		return value.None, err
	}
	found := false
	err := Edit(c, false, func(t *Table) {
		found = len(t.Names(c.Str("ip"))) > 0
		t.Comment(c.Str("ip"), c.Str("comment"))
	})
	return value.Bool(found), err
}

func setHost(c *function.Call) (value.Value, error) {
	ip := c.Str("ip")
	names, err := SplitNames(c.Str("alias"))
	if err := cmp.Or(err, Check([]string{ip}, names, c.Str("comment"))); err != nil {
		return value.None, err
	}
	return value.True, Edit(c, false, func(t *Table) {
		t.Set(ip, names)
		t.Comment(ip, c.Str("comment"))
	})
}
