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
	{Name: "hosts.add_host", Run: function.With(addHost), Doc: "Give an address a further name."},
	{Name: "hosts.get_alias", Run: function.With(getAlias), ReadOnly: true, Doc: "List the names of an address."},
	{
		Name: "hosts.get_ip", Run: function.With(getIP), ReadOnly: true,
		Doc: "Return the first address that has a name, or nothing.",
	},
	{
		Name: "hosts.has_pair", Run: function.With(hasPair), ReadOnly: true,
		Doc: "Report whether an address has a name.",
	},
	{
		Name: "hosts.list_hosts", Run: function.Plain(listHosts), ReadOnly: true,
		Doc: "Return the names and the comment of each address.\n\n" +
			"The setting hosts.file names another file than the system's.",
	},
	{Name: "hosts.rm_host", Run: function.With(removeHost), Doc: "Take a name from an address."},
	{
		Name: "hosts.set_comment", Run: function.With(setComment),
		Doc: "Set the comment after an address, and return whether the address is there.",
	},
	{Name: "hosts.set_host", Run: function.With(setHost), Doc: "Replace all the names of an address."},
}

type addressArgs struct {
	IP string `arg:"ip" doc:"the address"`
}

func getAlias(c *function.Call, args addressArgs) (value.Value, error) {
	t, err := readTable(c)
	if err != nil {
		return value.None, err
	}
	return value.StrList(t.names(args.IP)), nil
}

type getIPArgs struct {
	Host string `arg:"host" doc:"the host name"`
}

func getIP(c *function.Call, args getIPArgs) (value.Value, error) {
	t, err := readTable(c)
	if err != nil {
		return value.None, err
	}
	return value.Str(cmp.Or(t.addresses(args.Host)...)), nil
}

type hasPairArgs struct {
	addressArgs
	Aliases []string `arg:"alias" doc:"the host name, or a list of names that it must all have"`
}

func hasPair(c *function.Call, args hasPairArgs) (value.Value, error) {
	t, err := readTable(c)
	if err != nil {
		return value.None, err
	}

	names := t.names(args.IP)
	lacksOne := slices.ContainsFunc(args.Aliases, func(name string) bool { return !slices.Contains(names, name) })
	return value.Bool(!lacksOne), nil
}

func listHosts(c *function.Call) (value.Value, error) {
	t, err := readTable(c)
	if err != nil {
		return value.None, err
	}

	all, comments := value.NewDict(), 0
	for _, line := range t.lines {
		e, text := parse(line), strings.TrimSpace(line)
		switch {
		case e.ip != "":
			addToListing(all, e)
		case text != "":
			all.Set(fmt.Sprint("comment-", comments), value.NewList(value.Str(text)))
			comments++
		}
	}
	return all, nil
}

// addToListing merges an entry with the earlier ones of its address.
func addToListing(all *value.Dict, e entry) {
	described, seen := all.At(e.ip).(*value.Dict)
	if !seen {
		described = value.NewDict()
		all.Set(e.ip, described)
	}

	described.Set("aliases", value.StrList(append(value.Texts(described.At("aliases")), e.names...)))
	if e.comment != "" {
		described.Set("comment", value.Str(e.comment))
	}
}

type pairArgs struct {
	addressArgs
	Alias string `arg:"alias" doc:"the host name"`
}

func addHost(c *function.Call, args pairArgs) (value.Value, error) {
	if err := check([]string{args.IP}, []string{args.Alias}, ""); err != nil {
		return value.None, err
	}
	return value.True, editTable(c, func(t *table) { t.add(args.IP, args.Alias) })
}

func removeHost(c *function.Call, args pairArgs) (value.Value, error) {
	return value.True, editTable(c, func(t *table) { t.remove(args.IP, args.Alias) })
}

type commentArgs struct {
	addressArgs
	Comment string `arg:"comment" doc:"the text; an empty one removes the comment"`
}

func setComment(c *function.Call, args commentArgs) (value.Value, error) {
	if err := check(nil, nil, args.Comment); err != nil {
		return value.None, err
	}

	found := false
	err := editTable(c, func(t *table) {
		found = len(t.names(args.IP)) > 0
		t.setComment(args.IP, args.Comment)
	})
	return value.Bool(found), err
}

type setHostArgs struct {
	addressArgs
	Alias   string `arg:"alias" doc:"its names, between spaces; an empty text removes the address"`
	Comment string `arg:"comment=None" doc:"a comment to follow the names"`
}

func setHost(c *function.Call, args setHostArgs) (value.Value, error) {
	names, err := splitNames(args.Alias)
	if err != nil {
		return value.None, err
	}
	if err := check([]string{args.IP}, names, args.Comment); err != nil {
		return value.None, err
	}

	return value.True, editTable(c, func(t *table) {
		t.setNames(args.IP, names)
		t.setComment(args.IP, args.Comment)
	})
}
