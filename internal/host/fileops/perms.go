package fileops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"

	"github.com/brinemesh/brine/internal/host/winacl"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Owner is a user or a group. The zero Owner asks for none in particular.
type Owner struct {
	// Name is the name or number as it was given.
	Name value.Value
	// ID is unknownID if there is no such account.
	ID int

	err error
}

const unknownID = -1

func ownerWithID(id int) Owner { return Owner{Name: value.Int(id), ID: id} }

// Err is not nil if the look-up failed, which says nothing of whether the account exists.
func (o Owner) Err() error { return o.err }

// Given reports whether an owner was asked for.
func (o Owner) Given() bool { return o.Name != nil }

// Known reports whether an owner was asked for, and exists.
func (o Owner) Known() bool { return o.Given() && o.ID != unknownID }

func (o Owner) differs(id int) bool { return o.Given() && (o.ID != id || !o.Known()) }

func (o Owner) or(id int) int {
	if o.Given() {
		return o.ID
	}
	return id
}

// Perms are the owners and mode that a file should have. Zero fields are left alone.
type Perms struct {
	User, Group Owner
	Mode        Mode
	// Access, if not nil, is given to a file that Replace writes, before any content.
	Access *winacl.Wanted
}

// NewPerms looks up a user and a group and reads a mode, any of which may be
// None. An account that does not exist is no error until Check or a change.
func NewPerms(ctx context.Context, user, group, mode value.Value) (Perms, error) {
	bits, err := ParseMode(mode)
	perms := Perms{User: Users.Find(ctx, user), Group: Groups.Find(ctx, group), Mode: bits}
	switch {
	case runtime.GOOS != "windows":
		return perms, cmp.Or(err, perms.User.err, perms.Group.err)
	case bits != 0:
		return Perms{}, errors.New("the 'mode' option is not supported on Windows")
	case perms.User.Given():
		return Perms{}, errors.New("brine does not implement the 'user' option of this function on Windows")
	}
	return Perms{}, err // as in Salt, a group means nothing there
}

// PermsOf returns the owners and mode that a file has.
func PermsOf(info fs.FileInfo) Perms {
	perms := Perms{Mode: ModeOf(info.Mode())}
	if runtime.GOOS != "windows" {
		details := DetailsOf(info)
		perms.User, perms.Group = ownerWithID(details.UID), ownerWithID(details.GID)
	}
	return perms
}

// WithMode returns p with another mode.
func (p Perms) WithMode(mode Mode) Perms { return Perms{p.User, p.Group, mode, p.Access} }

// Or returns p, with fallback's fields for those that it leaves open.
func (p Perms) Or(fallback Perms) Perms {
	if !p.User.Given() {
		p.User = fallback.User
	}
	if !p.Group.Given() {
		p.Group = fallback.Group
	}
	return p.WithMode(cmp.Or(p.Mode, fallback.Mode))
}

// Check fails if the user or the group does not exist.
func (p Perms) Check() error {
	switch {
	case p.User.err != nil || p.Group.err != nil:
		return cmp.Or(p.User.err, p.Group.err)
	case p.User.Given() && !p.User.Known():
		return fmt.Errorf("user %s is not available", value.Text(p.User.Name))
	case p.Group.Given() && !p.Group.Known():
		return fmt.Errorf("group %s is not available", value.Text(p.Group.Name))
	}
	return nil
}

// Changes returns, under user, group and mode, what p would change in a file. A link has no mode.
func (p Perms) Changes(info fs.FileInfo) *value.Dict {
	if IsLink(info) {
		p.Mode = 0
	}
	details := DetailsOf(info)
	return p.changesFrom(details.UID, details.GID, ModeOf(info.Mode()))
}

// ChangesFromOurs is Changes for a file that this process has made with a mode.
func (p Perms) ChangesFromOurs(mode Mode) *value.Dict {
	return p.changesFrom(os.Geteuid(), os.Getegid(), mode)
}

func (p Perms) changesFrom(uid, gid int, mode Mode) *value.Dict {
	changes := value.NewDict()
	if p.User.differs(uid) {
		changes.Set("user", p.User.Name)
	}
	if p.Group.differs(gid) {
		changes.Set("group", p.Group.Name)
	}
	if p.Mode != 0 && p.Mode != mode && runtime.GOOS != "windows" {
		changes.Set("mode", value.Str(p.Mode.String()))
	}
	return changes
}

// Apply sets the owners and mode of path. If that is a link, it changes the link itself.
func (p Perms) Apply(path string) error {
	return at(path, keepLink, func(target *place) error { return target.setPerms(p) })
}

// ApplyToEnclosed is Apply for a file whose every name the caller has found in the tree that it changes. Such a file is
// no user's hard link to something outside, whoever owns it.
func (p Perms) ApplyToEnclosed(path string, file fs.FileInfo) error {
	return at(path, keepLink, func(target *place) error {
		if target.info != nil && p.Changes(target.info).Len() == 0 {
			return nil // it was changed under another name
		}

		target.enclosed = file
		return target.setPerms(p)
	})
}

// Chown sets only the owners, of a link itself. As chown(2) does, it may clear setuid and setgid.
func (p Perms) Chown(path string) error {
	return at(path, keepLink, func(target *place) error {
		if err := cmp.Or(target.requireFile("chown"), p.Check()); err != nil {
			return err
		}
		return target.withHandle(func(file handle) error { return file.Chown(p.User.or(-1), p.Group.or(-1)) })
	})
}

// handle changes one file.
type handle interface {
	Chown(uid, gid int) error
	Chmod(mode fs.FileMode) error
}

func (p *place) setPerms(perms Perms) error {
	if err := cmp.Or(p.requireFile("lstat"), perms.Check()); err != nil {
		return err
	}
	return p.withHandle(func(file handle) error { return perms.applyTo(file, p.info) })
}

func (p Perms) applyToFile(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return p.applyTo(file, info)
}

// applyTo changes what differs from a file's present owners and mode.
func (p Perms) applyTo(file handle, info fs.FileInfo) error {
	details, had := DetailsOf(info), ModeOf(info.Mode())
	want := cmp.Or(p.Mode, had)

	if p.User.differs(details.UID) || p.Group.differs(details.GID) {
		// The new owners must not gain, even briefly, what the new mode takes away.
		if narrow := had & want; narrow != had && !IsLink(info) {
			if err := file.Chmod(narrow.FileMode()); err != nil {
				return err
			}
		}
		if err := file.Chown(p.User.or(-1), p.Group.or(-1)); err != nil {
			return err
		}
		had = 0 // a change of owner clears setuid and setgid
	}

	if want == had || IsLink(info) {
		return nil
	}
	return file.Chmod(want.FileMode())
}

// IsLink reports whether info describes a symbolic link. It may be nil.
func IsLink(info fs.FileInfo) bool { return info != nil && info.Mode()&fs.ModeSymlink != 0 }
