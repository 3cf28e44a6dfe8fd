// Package accounts reads and changes a machine's users, groups and passwords.
//
// Changes go through shadow-utils. Where those are absent, as on Alpine,
// BusyBox adds and removes accounts, and the rest is edited in the files.
// Each change looks again, since a tool may succeed and do nothing.
// A password hash is never an argument of a command, nor part of an error.
package accounts

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/lang/value"
)

// System is the accounts of the machine, or of a tree under another root.
type System struct {
	ctx  context.Context
	root string
}

// Of returns the System that a call means: the one under its root argument, if it has one.
func Of(c *function.Call) System {
	if c.Declares("root") {
		return System{c.Ctx, c.Str("root")}
	}
	return System{ctx: c.Ctx}
}

// GecosKeys names the parts of a user's comment field, in order.
var GecosKeys = [...]string{"fullname", "roomnumber", "workphone", "homephone", "other"}

// Gecos holds the parts of a user's comment field.
type Gecos [len(GecosKeys)]string

func (g Gecos) String() string { return strings.TrimRight(strings.Join(g[:], ","), ",") }

// Check refuses parts that would not read back as they are.
func (g Gecos) Check() error {
	for i, part := range g {
		if i < len(g)-1 && strings.Contains(part, ",") {
			return function.BadArgument("%s cannot hold a comma", GecosKeys[i])
		}
		if err := CheckField(GecosKeys[i], part); err != nil {
			return err
		}
	}
	return nil
}

// CheckField refuses text that would spill into another field or entry.
func CheckField(what, text string) error {
	if strings.ContainsAny(text, ":\r\n\x00") {
		return function.BadArgument("%s cannot hold a colon or a line break", what)
	}
	return nil
}

// User is an entry of passwd.
type User struct {
	Name, Passwd, Home, Shell string
	UID, GID                  int
	Gecos                     Gecos
	// Groups is sorted, and includes the primary group.
	Groups []string
}

// User returns a user, or nil.
func (s System) User(name string) (*User, error) {
	entry, err := passwd.Users.Lookup(s.ctx, s.root, name)
	if entry == nil {
		return nil, err
	}
	return s.parseUser(entry)
}

// ExistingUser is User for one that must exist.
func (s System) ExistingUser(name string) (*User, error) {
	user, err := s.User(name)
	if user == nil && err == nil {
		err = refusef("user '%s' does not exist", name)
	}
	return user, err
}

// Users returns every user.
func (s System) Users() ([]*User, error) { return parseAll(s, passwd.Users, s.parseUser) }

func parseAll[T any](s System, list passwd.Database, parse func([]string) (T, error)) ([]T, error) {
	entries, err := list.Enumerate(s.ctx, s.root)
	var all []T
	for _, entry := range entries {
		parsed, err := parse(entry)
		if err != nil {
			return nil, err
		}
		all = append(all, parsed)
	}
	return all, err
}

// Names returns the sorted names in one of the lists.
func (s System) Names(list passwd.Database) ([]string, error) {
	names, err := parseAll(s, list, func(entry []string) (string, error) { return entry[0], nil })
	slices.Sort(names)
	return names, err
}

func (s System) parseUser(entry []string) (*User, error) {
	found, err := passwd.ParseUser(entry)
	if err != nil {
		return nil, err
	}

	user := &User{
		Name: found.Name, Passwd: found.Password, UID: found.UID, GID: found.GID, Home: found.Home, Shell: found.Shell,
	}
	copy(user.Gecos[:], strings.SplitN(found.Gecos, ",", len(user.Gecos)))
	user.Groups, err = found.GroupNames(s.ctx, s.root)
	return user, err
}

// Describe returns what user.info does, which is empty for nil.
func (u *User) Describe() *value.Dict {
	described := value.NewDict()
	if u == nil {
		return described
	}
	described.Set("gid", value.Int(u.GID)).Set("groups", value.StrList(u.Groups)).Set("home", value.Str(u.Home)).
		Set("name", value.Str(u.Name)).Set("passwd", value.Str(u.Passwd)).Set("shell", value.Str(u.Shell)).Set("uid", value.Int(u.UID))
	for i, key := range GecosKeys {
		described.Set(key, value.Str(u.Gecos[i]))
	}
	return described
}

// Group is an entry of group.
type Group passwd.Group

// Group returns a group, or nil.
func (s System) Group(name string) (*Group, error) {
	entry, err := passwd.Groups.Lookup(s.ctx, s.root, name)
	if entry == nil {
		return nil, err
	}
	return parseGroup(entry)
}

// ExistingGroup is Group for one that must exist.
func (s System) ExistingGroup(name string) (*Group, error) {
	group, err := s.Group(name)
	if group == nil && err == nil {
		err = refusef("group '%s' does not exist", name)
	}
	return group, err
}

// FindGroup returns the group with a name or else a number, or nil.
func (s System) FindGroup(nameOrID string) (*Group, error) {
	id, err := strconv.Atoi(nameOrID)
	if err != nil {
		return s.Group(nameOrID)
	}
	entry, err := passwd.Groups.LookupID(s.ctx, s.root, id)
	if entry == nil {
		return nil, err
	}
	return parseGroup(entry)
}

// Groups returns every group.
func (s System) Groups() ([]*Group, error) { return parseAll(s, passwd.Groups, parseGroup) }

func parseGroup(entry []string) (*Group, error) {
	group, err := passwd.ParseGroup(entry)
	return (*Group)(group), err
}

// Describe returns what group.info does, which is empty for nil.
func (g *Group) Describe() *value.Dict {
	if g == nil {
		return value.NewDict()
	}
	return value.NewDict().Set("name", value.Str(g.Name)).Set("passwd", value.Str(g.Password)).
		Set("gid", value.Int(g.GID)).Set("members", value.StrList(g.Members))
}

// Spell returns each name as its account has it, which a directory may do otherwise. Unknown names stay.
func (s System) Spell(list passwd.Database, names []string) ([]string, error) {
	spelt := slices.Clone(names)
	for i, name := range names {
		entry, err := list.Lookup(s.ctx, s.root, name)
		if err != nil {
			return nil, err
		}
		if entry != nil {
			spelt[i] = entry[0]
		}
	}
	return spelt, nil
}

// SplitNames returns the names in an argument that is a list, or text with commas.
func SplitNames(items []string) []string {
	return strings.FieldsFunc(strings.Join(items, ","), func(r rune) bool { return r == ',' })
}

// Without returns the names that are not among the others.
func Without(names []string, others ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
