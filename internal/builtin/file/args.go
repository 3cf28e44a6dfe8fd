package file

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// Absolute expands a leading ~ in path, the value of the argument param, and fails if it is relative.
func Absolute(ctx context.Context, param, path string) (string, error) {
	path = fileops.ExpandUser(ctx, path)
	if !filepath.IsAbs(path) {
		return "", function.BadArgument("argument '%s' must be an absolute path", param)
	}
	return path, nil
}

// Owners is the arguments user and group.
type Owners struct {
	User  value.Value `arg:"user=None" doc:"the owner, by name or id"`
	Group value.Value `arg:"group=None" doc:"the group, by name or id"`
}

// Or puts the argument owner in the place of a user that is None.
func (o Owners) Or(owner value.Value) Owners {
	if value.IsNone(o.User) {
		o.User = owner
	}
	return o
}

// Perms looks the accounts up, and adds a mode, which may be None.
func (o Owners) Perms(ctx context.Context, mode value.Value) (fileops.Perms, error) {
	return fileops.NewPerms(ctx, o.User, o.Group, mode)
}

// ownerAlias is a keyword that Salt's states take in place of user.
type ownerAlias struct {
	Owner value.Value `arg:"owner=None" doc:"another name for user"`
}

type pathArgs struct {
	Path string `arg:"path" doc:"the file or folder"`
}

type absolutePathArg struct {
	Path string `arg:"path" doc:"an absolute path"`
}

func (a absolutePathArg) absolute(c *function.Call) (string, error) {
	return Absolute(c.Ctx, "path", a.Path)
}

type fileArg struct {
	Path string `arg:"path" doc:"the file"`
}

// folderNameArg is the name of a state that acts on a folder.
type folderNameArg struct {
	Name string `arg:"name" doc:"the folder's absolute path"`
}

// fileNameArg is the name of a state that keeps or edits one file.
type fileNameArg struct {
	Name string `arg:"name" doc:"the file's absolute path"`
}

type makedirsArg struct {
	Makedirs bool `arg:"makedirs=False" doc:"make the folders above it, if they are missing"`
}

// ensureParent makes the folder that holds path, if the argument allows that.
func (a makedirsArg) ensureParent(path string, perms fileops.Perms) error {
	dir := filepath.Dir(path)
	if !a.Makedirs && !fileops.IsDir(dir) {
		return fmt.Errorf("the parent directory %s is not present: set makedirs to True", dir)
	}
	return fileops.MakeDirs(dir, perms)
}

// selinuxArgs are those for a file's security context.
type selinuxArgs struct {
	Seuser  function.Refused `arg:"seuser=None"`
	Serole  function.Refused `arg:"serole=None"`
	Setype  function.Refused `arg:"setype=None"`
	Serange function.Refused `arg:"serange=None"`
}

// refusedAccessArgs are those of [access.Args] that Salt also takes where brine cannot act on them.
type refusedAccessArgs struct {
	WinOwner       function.Refused `arg:"win_owner=None"`
	WinPerms       function.Refused `arg:"win_perms=None"`
	WinDenyPerms   function.Refused `arg:"win_deny_perms=None"`
	WinInheritance function.Refused `arg:"win_inheritance=True"`
}

// beaconArgs are keywords that Salt's engine acts on for a file or a folder.
type beaconArgs struct {
	Beacon     function.Refused `arg:"beacon=False"`
	BeaconData function.Refused `arg:"beacon_data=None"`
}

// positional is [function.Positional] for names between spaces.
func positional(names string) function.Option { return function.Positional(strings.Fields(names)...) }

// expand expands a leading ~.
func expand(c *function.Call, path string) string { return fileops.ExpandUser(c.Ctx, path) }

// textOf returns an argument as text, which is empty for None, False and the like.
func textOf(v value.Value) string {
	if !value.Truth(v) {
		return ""
	}
	return value.Text(v)
}

// textsOf is [value.Texts], except that a lone False or empty text stands for nothing.
func textsOf(v value.Value) []string {
	if !value.Truth(v) {
		return nil
	}
	return value.Texts(v)
}

func textOrNone(arg function.Opt[string]) value.Value {
	if !arg.Set {
		return value.None
	}
	return value.Str(arg.Value)
}

func boolOrNone(arg function.Opt[bool]) value.Value {
	if !arg.Set {
		return value.None
	}
	return value.Bool(arg.Value)
}

// exceptOnWindows returns None on Windows, for an argument that Salt ignores there or puts to another use.
func exceptOnWindows(v value.Value) value.Value {
	if runtime.GOOS == "windows" {
		return value.None
	}
	return v
}

// unixArgs holds those arguments of a state that mean nothing on Windows. One that the state lacks is nil.
type unixArgs struct {
	mode, attrs, group, dirMode, fileMode value.Value
}

// check refuses what Salt refuses on Windows, and warns of what it ignores.
func (a unixArgs) check(c *state.Call) error {
	if runtime.GOOS != "windows" {
		return nil
	}

	for _, arg := range []struct {
		name    string
		value   value.Value
		refused bool
	}{
		{"mode", a.mode, true},
		{"attrs", a.attrs, true},
		{"group", a.group, false},
		{"dir_mode", a.dirMode, false},
		{"file_mode", a.fileMode, false},
	} {
		switch {
		case arg.value == nil || value.IsNone(arg.value):
		case arg.refused:
			return fmt.Errorf("the '%s' option is not supported on Windows", arg.name)
		default:
			c.Warn("The '%s' argument is ignored on Windows.", arg.name)
		}
	}
	return nil
}
