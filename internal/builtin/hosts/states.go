package hosts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/rehearse"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{
	{Name: "host.present", Params: "name:str, ip:list, comment:str='', clean:bool=False", OldPlan: present,
		Doc: "Keep a name at an address, or at each in a list.\n\nclean takes the name from every other address. Without it they draw a warning."},
	{Name: "host.absent", Params: "name:str, ip:list", OldPlan: absent, Doc: "Keep a name away from an address, or from each in a list."},
	{Name: "host.only", Params: "name:str, hostnames:list", OldPlan: only, Doc: "Keep exactly these host names at the address that is the state's name."},
}

func present(c *state.Call) (state.Plan, error) {
	name, ips, comment := c.Str("name"), c.Strings("ip"), c.Str("comment")
	names, err := SplitNames(name)
	if err := cmp.Or(err, Check(ips, names, comment)); err != nil {
		return state.Plan{}, err
	}
	if len(ips) == 0 || len(names) == 0 {
		return state.Plan{}, function.BadArgument("name and ip must not be empty")
	}
	return rehearse.Shown("The host "+name, "set", func(dry bool) (*value.Dict, error) {
		changes := value.NewDict()
		note := func(kind, ip, what string) {
			value.Merge(changes, value.NewDict().Set(kind, value.NewDict().Set(ip, value.NewList(value.Str(what)))), true)
		}
		err := Edit(&c.Call, dry, func(t *Table) {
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
	names, err := SplitNames(c.Str("name"))
	if err != nil {
		return state.Plan{}, err
	}
	return rehearse.Plan("The host "+c.Str("name"), "removed", func(dry bool) (*value.Dict, error) {
		removed := false
		err := Edit(&c.Call, dry, func(t *Table) {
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
	names, err := SplitNames(c.Strings("hostnames")...)
	if err := cmp.Or(err, Check([]string{ip}, names, "")); err != nil {
		return state.Plan{}, err
	}
	wanted := strings.Join(names, " ")
	return rehearse.Plan("The address "+ip, fmt.Sprintf("set to %q", wanted), func(dry bool) (*value.Dict, error) {
		var old string
		err := Edit(&c.Call, dry, func(t *Table) {
			old = strings.Join(t.Names(ip), " ")
			t.Set(ip, names)
		})
		return rehearse.Unless(err, rehearse.If(old != wanted, ip, record.Of("old new", record.Text, old, wanted)))
	})
}
