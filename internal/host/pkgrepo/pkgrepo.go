// Package pkgrepo reads and edits the package managers' lists of repositories.
//
// An edit keeps every line of a file that it is not about. Edits take turns at a file lock, also between processes.
package pkgrepo

import (
	"context"
	"strings"

	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Store is one package manager's repositories. All methods but List are about the one in its Request.
type Store interface {
	// List returns the settings of every repository.
	List() (*value.Dict, error)
	// Get returns the repository's settings, which are empty if it does not exist.
	Get() (*value.Dict, error)
	// Configure returns the edit that makes the repository as the Request says.
	Configure() (Edit, error)
	// Remove returns the edit that removes it.
	Remove() (Edit, error)
}

// Edit is a change to one repository.
type Edit struct {
	// Before is nil for a new repository, and After for a removed one.
	Before, After *value.Dict
	File          string
	// Apply is nil if there is nothing to change.
	Apply func() error
}

// Request names a repository, and says how it should be. Each Store reads only the fields of its package manager.
type Request struct {
	// Name is a line of a sources file on apt, an address on apk, and an id on dnf and zypper.
	Name string
	// Comments is nil to leave them as they are. apk has none.
	Comments *value.List

	// Enabled, on apt and apk, is nil to leave that as it is.
	Enabled *bool
	// Refresh, on apt and apk, fetches the package lists after an edit.
	Refresh bool

	Apt AptRequest
	RPM RPMRequest
}

// AptRequest holds what only apt knows.
type AptRequest struct {
	// PPA is the owner/name of a Launchpad archive. It takes the place of the Name.
	PPA string
	// File is where the line goes. Configure needs it to be empty, or the absolute path of a .list file.
	File string
	// CleanFile empties File when the line is written.
	CleanFile bool

	// Unless they are empty, these replace parts of the line.
	Type, URI, Dist, SignedBy string
	Components, Architectures []string

	Key Key
}

// RPMRequest holds what only dnf and zypper know.
type RPMRequest struct {
	// Folders replaces the places where the tool keeps its .repo files.
	Folders []string
	// Settings holds those to change. An empty one is removed.
	Settings *value.Dict
	// ImportKeys has zypper trust the repository's keys after an edit.
	ImportKeys bool
}

// InvalidError reports a fault in a Request.
type InvalidError struct{ Reason string }

func (e *InvalidError) Error() string { return e.Reason }

// The faults that a caller may wish to put in its own words.
var (
	ErrKeyID      = &InvalidError{"a key's id must have 8 or more hexadecimal digits"}
	ErrNoSignedBy = &InvalidError{"a key that is for one repository only needs the option signed-by"}
	ErrTitle      = &InvalidError{"the setting 'name' must be one line"}
)

// store is what the Stores share.
type store struct {
	Request
	ctx     context.Context
	manager *pkgmgr.Manager
	lockDir string
}

// Open returns the repositories of a package manager. lockDir is as for package filelock.
func Open(ctx context.Context, manager *pkgmgr.Manager, lockDir string, request Request) Store {
	s := store{request, ctx, manager, lockDir}
	switch manager.Kind {
	case pkgmgr.Apt:
		return aptStore{s}
	case pkgmgr.Apk:
		return apkStore{s}
	}
	return rpmStore{s}
}

// IsTrue reads a switch as a repository's file may spell it.
func IsTrue(v value.Value) bool {
	switch strings.ToLower(value.Text(v)) {
	case "true", "1", "yes", "on":
		return true
	}
	return false
}

// enabled returns whether the repository should be enabled, given whether it is.
func (s store) enabled(now bool) bool {
	if s.Enabled != nil {
		return *s.Enabled
	}
	return now
}

// afterEdit fetches the package lists, or leaves that to the job's next installation.
func (s store) afterEdit() error {
	s.manager.RepositoriesChanged()
	if !s.Refresh {
		return nil
	}
	return s.manager.RefreshOnce()
}
