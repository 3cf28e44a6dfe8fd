package sshkeys

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/accounts"
)

// Authorized is a user's authorized_keys.
type Authorized struct{ file }

// AuthorizedOf returns the file that a pattern names, as sshd's AuthorizedKeysFile would. Only a bad pattern is an
// error. lockDir is as for package filelock.
func AuthorizedOf(user *accounts.User, pattern, lockDir string) (Authorized, error) {
	if strings.Contains(strings.NewReplacer("%%", "", "%u", "", "%h", "").Replace(pattern), "%") {
		return Authorized{}, errors.New("config may hold only %u, %h and %% after a percent sign")
	}

	path := strings.NewReplacer("%%", "%", "%u", user.Name, "%h", user.Home).Replace(pattern)
	return Authorized{fileOf(user, path, lockDir)}, nil
}

// Grants returns the file's keys.
func (a Authorized) Grants() ([]Grant, error) {
	text, err := a.Read()
	if err != nil {
		return nil, err
	}

	var grants []Grant
	for line := range strings.Lines(text) {
		if grant, ok := ParseGrant(line); ok {
			grants = append(grants, grant)
		}
	}
	return grants, nil
}

// Change puts some grants in the file, in place of any with the same key, and removes the keys of others.
func (a Authorized) Change(ctx context.Context, put, remove []Grant) error {
	// A key that is put in keeps its first line, and loses any others.
	placed := map[string]bool{}
	rewrite := func(line string) string {
		old, ok := ParseGrant(line)
		if !ok {
			return line
		}
		if old.IsAmong(remove) || placed[old.id] {
			return ""
		}

		i := slices.IndexFunc(put, old.hasKeyOf)
		if i < 0 {
			return line
		}
		placed[old.id] = true
		if old.actsAs(put[i]) {
			return line
		}
		return put[i].String() + "\n"
	}

	return a.edit(ctx, rewrite, func() (lines []string) {
		for _, grant := range put {
			if !placed[grant.id] {
				lines = append(lines, grant.String())
			}
		}
		return lines
	})
}
