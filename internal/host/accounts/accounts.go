// Package accounts reads and changes a machine's users, groups and passwords.
//
// Changes go through shadow-utils. Where those are absent, as on Alpine, BusyBox adds and removes accounts, and the
// rest is edited in the files. Each change looks again, since a tool may succeed and do nothing. A password hash is
// never an argument of a command, nor part of an error.
//
// Callers can act on three errors: an *InvalidError, a *RefusedError and a *systool.ExitError. Changes take turns by a
// lock, so any number of goroutines and processes may make them.
package accounts

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/host/passwd"
)

// System is the accounts of the machine, or of a tree under another root. It serves for the span of one context.
type System struct {
	ctx           context.Context
	root, lockDir string
}

// New returns the accounts under root, or the machine's if that is empty. lockDir is as for package filelock.
func New(ctx context.Context, root, lockDir string) System { return System{ctx, root, lockDir} }

// GecosKeys names the parts of a user's comment field, in order.
var GecosKeys = [...]string{"fullname", "roomnumber", "workphone", "homephone", "other"}

// Gecos holds the parts of a user's comment field.
type Gecos [len(GecosKeys)]string

func (g Gecos) String() string { return strings.TrimRight(strings.Join(g[:], ","), ",") }

// Check refuses parts that would not read back as they are.
func (g Gecos) Check() error {
	for i, part := range g {
		if i < len(g)-1 && strings.Contains(part, ",") {
			return invalidf("%s cannot hold a comma", GecosKeys[i])
		}
		if err := CheckField(GecosKeys[i], part); err != nil {
			return err
		}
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
	if err != nil || entry == nil {
		return nil, err
	}
	return s.parseUser(entry)
}

// ExistingUser is User for one that must exist.
func (s System) ExistingUser(name string) (*User, error) {
	user, err := s.User(name)
	if err == nil && user == nil {
		return nil, refusef("user '%s' does not exist", name)
	}
	return user, err
}

// Users returns every user.
func (s System) Users() ([]*User, error) { return parseAll(s, passwd.Users, s.parseUser) }

func (s System) parseUser(entry []string) (*User, error) {
	found, err := passwd.ParseUser(entry)
	if err != nil {
		return nil, err
	}
	groups, err := found.GroupNames(s.ctx, s.root)
	if err != nil {
		return nil, err
	}

	user := &User{
		Name: found.Name, Passwd: found.Password, Home: found.Home, Shell: found.Shell,
		UID: found.UID, GID: found.GID, Groups: groups,
	}
	copy(user.Gecos[:], strings.SplitN(found.Gecos, ",", len(user.Gecos)))
	return user, nil
}

// Group is an entry of group.
type Group = passwd.Group

// Group returns a group, or nil.
func (s System) Group(name string) (*Group, error) {
	entry, err := passwd.Groups.Lookup(s.ctx, s.root, name)
	if err != nil || entry == nil {
		return nil, err
	}
	return passwd.ParseGroup(entry)
}

// ExistingGroup is Group for one that must exist.
func (s System) ExistingGroup(name string) (*Group, error) {
	group, err := s.Group(name)
	if err == nil && group == nil {
		return nil, refusef("group '%s' does not exist", name)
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
	if err != nil || entry == nil {
		return nil, err
	}
	return passwd.ParseGroup(entry)
}

// Groups returns every group.
func (s System) Groups() ([]*Group, error) { return parseAll(s, passwd.Groups, passwd.ParseGroup) }

// Names returns the sorted names in one of the lists.
func (s System) Names(list passwd.Database) ([]string, error) {
	names, err := parseAll(s, list, func(entry []string) (string, error) { return entry[nameField], nil })
	slices.Sort(names)
	return names, err
}

func parseAll[T any](s System, list passwd.Database, parse func([]string) (T, error)) ([]T, error) {
	entries, err := list.Enumerate(s.ctx, s.root)
	if err != nil {
		return nil, err
	}

	var all []T
	for _, entry := range entries {
		parsed, err := parse(entry)
		if err != nil {
			return nil, err
		}
		all = append(all, parsed)
	}
	return all, nil
}

// Canonical returns each name as its account spells it, which a directory may do otherwise. Unknown names stay.
func (s System) Canonical(list passwd.Database, names []string) ([]string, error) {
	spelt := slices.Clone(names)
	for i, name := range names {
		entry, err := list.Lookup(s.ctx, s.root, name)
		if err != nil {
			return nil, err
		}
		if entry != nil {
			spelt[i] = entry[nameField]
		}
	}
	return spelt, nil
}

// Without returns the names that are not among the others.
func Without(names []string, others ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
