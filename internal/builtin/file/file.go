// Package file reads and changes files. It exports the halves of its
// functions that work out a change, which the file states build on.
package file

import (
	"path/filepath"
	"runtime"
	"slices"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = slices.Concat(pathFunctions, statFunctions, ownerFunctions, contentFunctions, editFunctions,
	treeFunctions, nodeFunctions, findFunctions, toolFunctions, backupFunctions, hashFunctions, manageFunctions, systemFunctions)

type runner = func(*function.Call) (value.Value, error)

var (
	unixOnly  = []string{"linux", "darwin"}
	linuxOnly = []string{"linux"}
)

// Path returns an argument that names a file, with a leading ~ expanded.
func Path(c *function.Call, name string) string { return fileops.ExpandUser(c.Ctx, c.Str(name)) }

// AbsolutePath is Path for an argument that may not be relative.
func AbsolutePath(c *function.Call, name string) (string, error) {
	path := Path(c, name)
	if !filepath.IsAbs(path) {
		return "", function.BadArgument("argument '%s' must be an absolute path", name)
	}
	return path, nil
}

// Perms reads the arguments user (or owner, its other name) and group, and the one that modeParam names, if any.
func Perms(c *function.Call, modeParam string) (fileops.Perms, error) {
	user := c.Value("user")
	if value.IsNone(user) {
		user = c.Optional("owner")
	}
	if runtime.GOOS == "windows" && c.Declares("win_perms_reset") {
		user = value.None // it stands in for win_owner
	}
	if runtime.GOOS == "windows" && modeParam == "dir_mode" {
		modeParam = "" // Salt ignores it there
	}
	return fileops.NewPerms(c.Ctx, user, c.Value("group"), c.Optional(modeParam))
}

// TemplateKeywords ends the parameters of a function that calls ScreenKeywords.
const TemplateKeywords = "**kwargs(become variables of the source's template)"

// ScreenKeywords treats further keywords as unknown, unless there is a source's template to take them.
func ScreenKeywords(c *function.Call) error {
	if value.Truth(c.Optional("template")) && value.Truth(c.Optional("source")) {
		return nil
	}
	return c.IgnoreExtra()
}

// dryRun reports whether the job runs under test=True, which a few functions heed.
func dryRun(c *function.Call) bool { return value.Truth(c.Env.Opts.At("test")) }

// succeeded is the return of a function that says only that it worked.
func succeeded(err error) (value.Value, error) { return value.Bool(err == nil), err }

// outcome is the return of a function that reports as a state does.
func outcome(result value.Value, comment string) *value.Dict {
	return value.NewDict().Set("result", result).Set("comment", value.Str(comment))
}
