// Package userfile has other names for a part of package fileops.
package userfile

import (
	"io/fs"
	"os"

	"github.com/brinemesh/brine/internal/fileops"
)

// Owner is a user and a group, by number.
type Owner struct{ UID, GID int }

// Ours returns this process's user and group.
func Ours() Owner { return Owner{os.Geteuid(), os.Getegid()} }

// File is a fileops.UserFile.
type File struct {
	Path  string
	Owner Owner
	Mode  fs.FileMode
	Home  string
}

func (f File) file() fileops.UserFile {
	return fileops.UserFile{Path: f.Path, New: fileops.OwnedBy(f.Owner.UID, f.Owner.GID, f.Mode), Home: f.Home}
}

// Read is fileops.UserFile.Read.
func (f File) Read() (string, error) { return f.file().Read() }

// Edit is fileops.UserFile.Edit.
func (f File) Edit(change func(text string) string) (bool, error) { return f.file().Edit(change) }

// MakeFolder is fileops.MakeHome.
func MakeFolder(path string, owner Owner, mode fs.FileMode) error {
	return fileops.MakeHome(path, fileops.OwnedBy(owner.UID, owner.GID, mode))
}

// Empty is fileops.Empty.
func Empty(path string, dry bool) error { return fileops.Empty(path, dry) }
