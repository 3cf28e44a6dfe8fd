// Package private keeps the text of a private file out of results that leave the machine.
// A file is private if some account cannot read it. Returns go into the history, which more people may read.
package private

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/winacl"
	"github.com/brinemesh/brine/internal/lang/value"
)

// What stands in for a file's text.
const (
	// Hidden is for text that the caller does not want shown.
	Hidden = "<show_changes=False>"
	// Withheld is for the text of a private file.
	Withheld = "<private file: set show_changes to True to see this>"
)

// Visibility says when a result may hold a file's text.
type Visibility int

const (
	// IfPublic shows the text if every account can read the file, or the result stays on this machine.
	IfPublic Visibility = iota
	// Never is for a caller who set show_changes to False.
	Never
	// Always is for a caller who set it to True. The default does not count.
	Always
)

// ShowArg is the argument show_changes.
type ShowArg struct {
	ShowChanges function.Opt[bool] `arg:"show_changes=True" doc:"show the changed text; that of a file which not all can read shows only if True is given"`
}

// Visibility returns what the argument asks for.
func (a ShowArg) Visibility() Visibility {
	switch {
	case !a.ShowChanges.Value:
		return Never
	case a.ShowChanges.Given:
		return Always
	}
	return IfPublic
}

// Placeholder returns what a call must give in place of a file's text, or "" if it may show that.
// after holds what the call is about to give the file, if anything.
func (v Visibility) Placeholder(c *function.Call, path string, after fileops.Perms) string {
	switch {
	case v == Never:
		return Hidden
	case v == Always || !LeavesMachine(c):
		return ""
	}

	becomesPrivate := after.Access != nil || after.Mode != 0 && after.Mode&0o004 == 0
	if becomesPrivate || !isPublic(path) {
		return Withheld
	}
	return ""
}

// LeavesMachine reports whether a call's result may reach anyone but the person who ran it here.
func LeavesMachine(c *function.Call) bool {
	settings := c.Env.Settings
	inDaemon := settings.Role != "" && settings.Program != config.CallProgram
	returners := len(settings.Returners)+len(settings.ExtJobCache) > 0 || value.Truth(c.Job.Description.At("ret"))
	return inDaemon || returners || function.Present(c.Env.Events)
}

// isPublic reports whether every account can read a file, or one that would be made at its path. In doubt it cannot.
func isPublic(path string) bool {
	path, err := filepath.Abs(path)
	if err != nil {
		return false
	}
	path = fileops.RealPath(path)
	if runtime.GOOS == "windows" {
		return winacl.AllCanRead(path)
	}

	// The file must be readable, and each folder above it searchable.
	for needed := fs.FileMode(0o004); ; needed = 0o001 {
		info, err := os.Stat(path)
		switch {
		case os.IsNotExist(err):
		case err != nil || info.Mode()&needed == 0:
			return false
		}

		parent := filepath.Dir(path)
		if parent == path {
			return true
		}
		path = parent
	}
}

// Values returns data from a file with its keys and shape, and a placeholder for each value.
func Values(v value.Value, placeholder string) value.Value {
	dict, isDict := v.(*value.Dict)
	switch {
	case value.IsNone(v):
		return v
	case !isDict:
		return value.Str(placeholder)
	}

	hidden := value.NewDict()
	for key, item := range dict.All() {
		_ = hidden.Put(key, Values(item, placeholder)) // it is a key already
	}
	return hidden
}
