// Package private keeps the text of a file that others cannot read on its machine.
// Returns go into the history, which more people read than that file.
package private

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/winacl"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Placeholder stands in for what is withheld.
const Placeholder = "<private file: set show_changes to True to see this>"

// LeavesMachine reports whether a call's result may reach anyone but the person who ran it here.
func LeavesMachine(c *function.Call) bool {
	opts := c.Env.Opts
	inDaemon := opts.Has("__role") && opts.At("__cli") != value.Str("salt-call")
	returners := value.Truth(opts.At("return")) || value.Truth(opts.At("ext_job_cache")) ||
		c.Job != nil && value.Truth(c.Job.Description.At("ret"))
	return inDaemon || returners || c.Env.Events != nil
}

// Withholds reports whether a call must keep the text of a file out of its result.
// after holds what the call is about to give the file, if anything.
func Withholds(c *function.Call, path string, after fileops.Perms) bool {
	if !LeavesMachine(c) || asksToShow(c) {
		return false
	}
	return after.Access != nil || after.Mode != 0 && after.Mode&0o004 == 0 || !isPublic(path)
}

// asksToShow does not count a default.
func asksToShow(c *function.Call) bool {
	for _, name := range []string{"show_changes", "show_diff"} {
		if c.Declares(name) && c.Given(name) && c.Bool(name) {
			return true
		}
	}
	return false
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

	for needed := fs.FileMode(0o004); ; needed = 0o001 {
		info, err := os.Stat(path)
		if err == nil && info.Mode()&needed == 0 || err != nil && !os.IsNotExist(err) {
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
