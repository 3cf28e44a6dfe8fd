// Package passwd reads the system's lists of users and groups.
package passwd

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/process"
)

// lookupLimit is how long a directory service may take.
const lookupLimit = 30 * time.Second

// Database is one of the lists.
type Database struct {
	name   string
	fields int
}

// The lists, whose entries have the fields of their files in /etc.
var (
	Users   = Database{"passwd", 7}
	Groups  = Database{"group", 4}
	Shadows = Database{"shadow", 9}
)

// Path returns the list's file under a root folder, which may be empty.
func (d Database) Path(root string) string { return filepath.Join(root, "/etc", d.name) }

// Split returns the fields of a line, or nil if it is no entry.
func (d Database) Split(line string) []string {
	if fields := strings.Split(line, ":"); len(fields) == d.fields {
		return fields
	}
	return nil
}

func (d Database) parse(text []byte) (entries [][]string) {
	for line := range strings.Lines(string(text)) {
		if fields := d.Split(strings.TrimSuffix(line, "\n")); fields != nil {
			entries = append(entries, fields)
		}
	}
	return entries
}

// All returns the entries of the file under a root folder, which may be empty.
func (d Database) All(root string) ([][]string, error) {
	text, err := os.ReadFile(d.Path(root))
	return d.parse(text), err
}

// Enumerate is All, with what the system's directory services list if there is no root.
func (d Database) Enumerate(ctx context.Context, root string) ([][]string, error) {
	if root == "" {
		if text, err := ask(ctx, "getent", d.name); err != nil || len(text) > 0 {
			return d.parse(text), err
		}
	}
	return d.All(root)
}

// Lookup returns the entry with a name, or nil. Without a root, it also asks
// the system's directory services.
func (d Database) Lookup(ctx context.Context, root, name string) ([]string, error) {
	return d.find(ctx, root, 0, name)
}

// LookupID is Lookup by a user's or a group's number.
func (d Database) LookupID(ctx context.Context, root string, id int) ([]string, error) {
	return d.find(ctx, root, 2, strconv.Itoa(id))
}

func (d Database) find(ctx context.Context, root string, field int, key string) ([]string, error) {
	named := func(entry []string) bool { return entry[field] == key }
	entries, err := d.All(root)
	if err == nil && root == "" && !slices.ContainsFunc(entries, named) {
		var text []byte
		text, err = ask(ctx, "getent", d.name, "--", key)
		entries = d.parse(text)
	}
	if i := slices.IndexFunc(entries, named); i >= 0 {
		return entries[i], nil
	}
	return nil, err
}

// GroupsOf returns the sorted names of the groups of a user's entry.
func GroupsOf(ctx context.Context, root string, user []string) ([]string, error) {
	groups, err := Groups.All(root)
	if err != nil {
		return nil, err
	}
	ids := []string{user[3]}
	if root == "" {
		text, err := ask(ctx, "id", "-G", "--", user[0])
		if err != nil {
			return nil, err
		}
		ids = append(ids, strings.Fields(string(text))...)
		unknown := slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
			return slices.ContainsFunc(groups, func(group []string) bool { return group[2] == id })
		})
		if len(unknown) > 0 {
			if text, err = ask(ctx, "getent", append([]string{"group", "--"}, unknown...)...); err != nil {
				return nil, err
			}
			groups = append(groups, Groups.parse(text)...)
		}
	}
	var names []string
	for _, group := range groups {
		if slices.Contains(ids, group[2]) || slices.Contains(Members(group), user[0]) {
			names = append(names, group[0])
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Members returns the users that a group's entry lists.
func Members(group []string) []string {
	return strings.FieldsFunc(group[3], func(r rune) bool { return r == ',' })
}

// ask returns what a system tool prints, which is nothing if it is not installed.
func ask(ctx context.Context, tool string, args ...string) ([]byte, error) {
	program, found := process.Which(tool)
	if !found {
		return nil, nil
	}
	result, err := process.Run(ctx, process.Command{Args: append([]string{program}, args...), Timeout: lookupLimit})
	return result.Stdout, err
}
