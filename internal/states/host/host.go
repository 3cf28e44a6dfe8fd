// Package host holds the states for entries in the hosts file.
package host

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/modules/hosts"
	"github.com/brinemesh/brine/internal/state"
	"github.com/brinemesh/brine/internal/states/rehearse"
	"github.com/brinemesh/brine/internal/systool"
	"github.com/brinemesh/brine/internal/value"
)

// Functions lists the host states.
var Functions = []state.Function{
	{Name: "host.present", Params: "name:str, ip:list, comment:str='', clean:bool=False", Plan: present,
		Doc: "Keep a name at an address, or at each in a list.\n\nclean takes the name from every other address. Without it they draw a warning."},
	{Name: "host.absent", Params: "name:str, ip:list", Plan: absent, Doc: "Keep a name away from an address, or from each in a list."},
	{Name: "host.only", Params: "name:str, hostnames:list", Plan: only, Doc: "Keep exactly these host names at the address that is the state's name."},
}

func present(c *state.Call) (state.Plan, error) {
	name, ips, comment := c.Str("name"), c.Strings("ip"), c.Str("comment")
	names, err := hosts.SplitNames(name)
	if err := cmp.Or(err, hosts.Check(ips, names, comment)); err != nil {
		return state.Plan{}, err
	}
	if len(ips) == 0 || len(names) == 0 {
		return state.Plan{}, module.BadArgument("name and ip must not be empty")
	}
	return rehearse.Shown("The host "+name, "set", func(dry bool) (*value.Dict, error) {
		changes := value.NewDict()
		note := func(kind, ip, what string) {
			value.Merge(changes, value.NewDict().Set(kind, value.NewDict().Set(ip, value.NewList(value.Str(what)))), true)
		}
		err := hosts.Edit(&c.Call, dry, func(t *hosts.Table) {
			for _, name := range names {
				for _, ip := range ips {
					if t.Add(ip, name) {
						note("added", ip, name)
					}
					if comment != "" && t.Comment(ip, comment) {
						note("comment_added", ip, comment)
					}
				}
				for _, ip := range t.Addresses(name) {
					switch {
					case slices.Contains(ips, ip):
					case c.Bool("clean"):
						t.Remove(ip, name)
						note("removed", ip, name)
					case dry:
						c.Warn("%s is also at %s. Add that address to ip, or set clean to remove it.", name, ip)
					}
				}
			}
		})
		return rehearse.Unless(err, changes)
	})
}

func absent(c *state.Call) (state.Plan, error) {
	names, err := hosts.SplitNames(c.Str("name"))
	if err != nil {
		return state.Plan{}, err
	}
	return rehearse.Plan("The host "+c.Str("name"), "removed", func(dry bool) (*value.Dict, error) {
		removed := false
		err := hosts.Edit(&c.Call, dry, func(t *hosts.Table) {
			for _, ip := range c.Strings("ip") {
				for _, name := range names {
					removed = t.Remove(ip, name) || removed
				}
			}
		})
		return rehearse.Unless(err, rehearse.If(removed, "host", c.Value("name")))
	})
}

func only(c *state.Call) (state.Plan, error) {
	ip := c.Str("name")
	names, err := hosts.SplitNames(c.Strings("hostnames")...)
	if err := cmp.Or(err, hosts.Check([]string{ip}, names, "")); err != nil {
		return state.Plan{}, err
	}
	wanted := strings.Join(names, " ")
	return rehearse.Plan("The address "+ip, fmt.Sprintf("set to %q", wanted), func(dry bool) (*value.Dict, error) {
		var old string
		err := hosts.Edit(&c.Call, dry, func(t *hosts.Table) {
			old = strings.Join(t.Names(ip), " ")
			t.Set(ip, names)
		})
		return rehearse.Unless(err, rehearse.If(old != wanted, ip, systool.Record("old new", systool.Text, old, wanted)))
	})
}
