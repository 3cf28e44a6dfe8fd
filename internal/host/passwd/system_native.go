//go:build darwin || windows

package passwd

import (
	"context"
	"errors"
	"os/user"
	"runtime"
	"strconv"
	"syscall"
)

// errorNoneMapped is how Windows says that no account has a name.
const errorNoneMapped = syscall.Errno(1332)

// askSystem returns the entry that the system has for a key, or nil. Here, os/user reaches the system without cgo.
func askSystem(_ context.Context, d Database, field int, key string) ([]string, error) {
	var entry []string
	var err error
	switch d {
	case Users:
		entry, err = askUser(field, key)
	case Groups:
		entry, err = askGroup(field, key)
	}

	if isUnknown(err) {
		return nil, nil
	}
	return entry, err
}

func askUser(field int, key string) ([]string, error) {
	var found *user.User
	var err error
	switch {
	case field == nameField:
		found, err = user.Lookup(key)
	case runtime.GOOS != "windows":
		found, err = user.LookupId(key)
	case key == "-1":
		found, err = user.Current()
	}

	if found == nil {
		return nil, err
	}
	return []string{found.Username, "*", numberOf(found.Uid), numberOf(found.Gid), found.Name, found.HomeDir, ""}, nil
}

func askGroup(field int, key string) ([]string, error) {
	var found *user.Group
	var err error
	switch {
	case field == nameField:
		found, err = user.LookupGroup(key)
	case runtime.GOOS != "windows":
		found, err = user.LookupGroupId(key)
	}

	if found == nil {
		return nil, err
	}
	return []string{found.Name, "*", numberOf(found.Gid), ""}, nil
}

// numberOf returns -1 for one of Windows's security identifiers.
func numberOf(id string) string {
	if runtime.GOOS == "windows" {
		return "-1"
	}
	return id
}

func isUnknown(err error) bool {
	return errors.As(err, new(user.UnknownUserError)) || errors.As(err, new(user.UnknownUserIdError)) ||
		errors.As(err, new(user.UnknownGroupError)) || errors.As(err, new(user.UnknownGroupIdError)) ||
		errors.Is(err, errorNoneMapped)
}

// listSystem returns nothing, since os/user cannot list accounts.
func listSystem(context.Context, Database) ([][]string, error) { return nil, nil }

// systemGroupIDs returns the gids that the system has for a user.
func systemGroupIDs(_ context.Context, u *User) ([]int, error) {
	if runtime.GOOS == "windows" {
		return nil, nil
	}
	native := user.User{Username: u.Name, Uid: strconv.Itoa(u.UID), Gid: strconv.Itoa(u.GID)}
	texts, err := native.GroupIds()
	if err != nil {
		return nil, err
	}

	gids := make([]int, len(texts))
	for i, text := range texts {
		gids[i], err = strconv.Atoi(text)
		if err != nil {
			return nil, err
		}
	}
	return gids, nil
}
