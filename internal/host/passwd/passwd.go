// Package passwd is the one place that looks up users and groups.
//
// Without cgo the C library's name service is out of reach, so a look-up reads
// the file in /etc, and then asks the system, which also knows the accounts of
// LDAP, SSSD and the like. Callers can rely on this:
//
//   - An account that does not exist is nil, with no error. A look-up that
//     fails is an error, and never "no such account".
//   - A directory may spell a name otherwise than it was asked, so go on with
//     the name in the answer.
//   - A name is never read as a number, nor a number as a name.
//
// Nothing is cached, and everything is safe for concurrent use.
package passwd

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// User is an account that can own files and run programs. On Windows, its UID and GID are -1.
type User struct {
	Name, Password     string
	UID, GID           int
	Gecos, Home, Shell string
}

// Group is a group of users. On Windows, its GID is -1.
type Group struct {
	Name, Password string
	GID            int
	// Members lacks those who have the group only as their primary one.
	Members []string
}

// UserNamed returns the user with a name, or nil.
func UserNamed(ctx context.Context, name string) (*User, error) {
	entry, err := Users.Lookup(ctx, "", name)
	if entry == nil {
		return nil, err
	}
	return ParseUser(entry)
}

// UserWithID returns the first user with a uid, or nil.
func UserWithID(ctx context.Context, uid int) (*User, error) {
	entry, err := Users.LookupID(ctx, "", uid)
	if entry == nil {
		return nil, err
	}
	return ParseUser(entry)
}

// GroupNamed returns the group with a name, or nil.
func GroupNamed(ctx context.Context, name string) (*Group, error) {
	entry, err := Groups.Lookup(ctx, "", name)
	if entry == nil {
		return nil, err
	}
	return ParseGroup(entry)
}

// GroupWithID returns the first group with a gid, or nil.
func GroupWithID(ctx context.Context, gid int) (*Group, error) {
	entry, err := Groups.LookupID(ctx, "", gid)
	if entry == nil {
		return nil, err
	}
	return ParseGroup(entry)
}

// Current returns the user whom this process runs as. It is an error if there is none.
func Current(ctx context.Context) (*User, error) {
	// Windows has no uids: it gives -1, which askSystem takes for the process's own user.
	user, err := UserWithID(ctx, os.Geteuid())
	if user == nil && err == nil {
		return nil, fmt.Errorf("no user has this process's uid, %d", os.Geteuid())
	}
	return user, err
}

// Home returns what "~" stands for: $HOME, or else the current user's home, since a service often has no $HOME.
func Home(ctx context.Context) (string, error) {
	home, err := os.UserHomeDir()
	if err == nil {
		return home, nil
	}

	user, err := Current(ctx)
	if err != nil {
		return "", err
	}
	return user.Home, nil
}

// ParseUser reads an entry of Users.
func ParseUser(entry []string) (*User, error) {
	uid, uidErr := strconv.Atoi(entry[idField])
	gid, gidErr := strconv.Atoi(entry[3])
	if cmp.Or(uidErr, gidErr) != nil {
		return nil, fmt.Errorf("the uid or gid of user '%s' is not a number", entry[nameField])
	}

	return &User{
		Name: entry[nameField], Password: entry[1], UID: uid, GID: gid,
		Gecos: entry[4], Home: entry[5], Shell: entry[6],
	}, nil
}

// ParseGroup reads an entry of Groups.
func ParseGroup(entry []string) (*Group, error) {
	gid, err := strconv.Atoi(entry[idField])
	if err != nil {
		return nil, fmt.Errorf("the gid of group '%s' is not a number", entry[nameField])
	}
	return &Group{Name: entry[nameField], Password: entry[1], GID: gid, Members: Members(entry)}, nil
}

// Members returns the users that an entry of Groups lists.
func Members(group []string) []string {
	return strings.FieldsFunc(group[3], func(r rune) bool { return r == ',' })
}

// GroupIDs returns the gids that a login gives the user, the primary one first.
func (u *User) GroupIDs(ctx context.Context) ([]int, error) {
	listing, err := u.groupsListing("")
	if err != nil {
		return nil, err
	}
	others, err := systemGroupIDs(ctx, u)
	if err != nil {
		return nil, fmt.Errorf("list the groups of user '%s': %w", u.Name, err)
	}

	for _, group := range listing {
		others = append(others, group.GID)
	}
	slices.Sort(others)
	others = slices.DeleteFunc(slices.Compact(others), func(gid int) bool { return gid == u.GID })
	return append([]int{u.GID}, others...), nil
}

// GroupNames returns the sorted names of the user's groups, the primary one among them.
// With a root folder, only the files under it count.
func (u *User) GroupNames(ctx context.Context, root string) ([]string, error) {
	listing, err := u.groupsListing(root)
	if err != nil {
		return nil, err
	}
	gids := []int{u.GID}
	if root == "" {
		gids, err = u.GroupIDs(ctx)
		if err != nil {
			return nil, err
		}
	}

	// Groups may share a gid. The user is in those that say so, and not in their namesakes.
	var names []string
	named := map[int]bool{}
	for _, group := range listing {
		names = append(names, group.Name)
		named[group.GID] = group.GID != u.GID
	}
	for _, gid := range gids {
		if named[gid] {
			continue
		}
		entry, err := Groups.LookupID(ctx, root, gid)
		if err != nil {
			return nil, err
		}
		if entry != nil {
			names = append(names, entry[nameField])
		}
	}

	slices.Sort(names)
	return slices.Compact(names), nil
}

// groupsListing returns the groups of the file that have the user among their members.
func (u *User) groupsListing(root string) ([]*Group, error) {
	entries, err := Groups.All(root)
	if err != nil {
		return nil, err
	}

	var groups []*Group
	for _, entry := range entries {
		if !slices.Contains(Members(entry), u.Name) {
			continue
		}
		group, err := ParseGroup(entry)
		if err != nil {
			return nil, err
		}
		groups = append(groups, group)
	}
	return groups, nil
}
