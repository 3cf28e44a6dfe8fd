package file

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

const charDevice = fs.ModeDevice | fs.ModeCharDevice

var nodeFunctions = []function.Function{
	{
		Name: "file.mknod", Run: function.With(mknod), Platforms: linuxAndMacOS,
		Doc: "Make a character device, a block device or a named pipe.",
	},
	{Name: "file.mknod_chrdev", Run: mknodOfType("c"), Platforms: linuxAndMacOS, Doc: "Make a character device."},
	{Name: "file.mknod_blkdev", Run: mknodOfType("b"), Platforms: linuxAndMacOS, Doc: "Make a block device."},
	{
		Name: "file.mknod_fifo", Run: mknodOfType("p", function.Without("major", "minor")), Platforms: linuxAndMacOS,
		Doc: "Make a named pipe.",
	},
	{
		Name: "file.is_chrdev", Run: isNode(charDevice), ReadOnly: true,
		Doc: "Report whether a path leads to a character device.",
	},
	{
		Name: "file.is_blkdev", Run: isNode(fs.ModeDevice), ReadOnly: true,
		Doc: "Report whether a path leads to a block device.",
	},
	{
		Name: "file.is_fifo", Run: isNode(fs.ModeNamedPipe), ReadOnly: true,
		Doc: "Report whether a path leads to a named pipe.",
	},
	{
		Name: "file.get_devmm", Run: function.With(getDevmm), ReadOnly: true,
		Doc: "Return a device's major and minor numbers, or two zeros.",
	},
}

var nodeStates = []state.Function{{
	Name: "file.mknod", Plan: state.With(mknodState), Platforms: linuxAndMacOS,
	Doc: "Keep a character device, a block device or a named pipe.",
}}

type nodeNameArg struct {
	Name string `arg:"name" doc:"the special file's path"`
}

type mknodArgs struct {
	nodeNameArg
	Type  string `arg:"ntype" doc:"c for a character device, b for a block device or p for a named pipe"`
	Major int    `arg:"major=0" doc:"a device's major number"`
	Minor int    `arg:"minor=0" doc:"a device's minor number"`
	Owners
	Mode value.Value `arg:"mode=0600" doc:"the mode, in octal"`
}

// node is a special file that should exist.
type node struct {
	path, noun   string
	kind         fs.FileMode
	major, minor uint32
	perms        fileops.Perms
}

func (a mknodArgs) node(c *function.Call) (node, error) {
	n := node{path: expand(c, a.Name), major: uint32(a.Major), minor: uint32(a.Minor)}
	switch a.Type {
	case "c":
		n.kind, n.noun = charDevice, "Character device"
	case "b":
		n.kind, n.noun = fs.ModeDevice, "Block device"
	case "p":
		n.kind, n.noun = fs.ModeNamedPipe, "Fifo pipe"
		n.major, n.minor = 0, 0
	default:
		return node{}, function.BadArgument("ntype must be c, b or p")
	}

	var err error
	n.perms, err = a.Perms(c.Ctx, a.Mode)
	return n, err
}

// changes returns what making the node reports.
func (n node) changes() *value.Dict {
	return change("new", fmt.Sprintf("%s %s created.", n.noun, n.path))
}

// create makes the node and its missing folders.
func (n node) create() error {
	if err := fileops.MakeDirs(filepath.Dir(n.path), n.perms.WithMode(0)); err != nil {
		return err
	}
	return fileops.Mknod(n.path, n.kind, n.major, n.minor, n.perms)
}

func mknod(c *function.Call, a mknodArgs) (value.Value, error) {
	n, err := a.node(c)
	if err != nil {
		return nil, err
	}

	report := value.NewDict().Set("name", value.Str(n.path)).Set("changes", n.changes())
	switch {
	case fileops.Exists(n.path):
		comment := fmt.Sprintf("File %s exists and cannot be overwritten", n.path)
		return report.Set("changes", value.NewDict()).Update(outcome(value.False, comment)), nil
	case isTest(c):
		return report.Update(outcome(value.None, "")), nil
	}
	return report.Update(outcome(value.True, "")), n.create()
}

type deviceArgs struct {
	nodeNameArg
	Major int `arg:"major" doc:"the device's major number"`
	Minor int `arg:"minor" doc:"the device's minor number"`
	Owners
	Mode value.Value `arg:"mode=0660" doc:"the mode, in octal"`
}

// mknodOfType makes a function that is file.mknod for one ntype.
func mknodOfType(letter string, options ...function.Option) function.Handler {
	return function.With(func(c *function.Call, a deviceArgs) (value.Value, error) {
		return mknod(c, mknodArgs{
			nodeNameArg: a.nodeNameArg, Type: letter, Major: a.Major, Minor: a.Minor,
			Owners: a.Owners, Mode: a.Mode,
		})
	}, options...)
}

func mknodState(c *state.Call, a mknodArgs) (state.Plan, error) {
	n, err := a.node(&c.Call)
	if err != nil {
		return state.Plan{}, err
	}
	path, err := fileops.Resolve(n.path)
	if err != nil {
		return state.Plan{}, err
	}
	old, err := fileops.Look(path)
	if err != nil {
		return state.Plan{}, err
	}

	if old == nil {
		subject := n.noun + " " + n.path
		return step{will: subject + " is set to be created", did: subject + " created", made: n.changes()}.by(n.create)
	}

	// Of a node that exists, only the owners and the mode are changed.
	if old.Mode().Type() != n.kind {
		return refuse("%s exists and is another type of file", n.path)
	}
	if had := fileops.DetailsOf(old); had.Major != n.major || had.Minor != n.minor {
		return refuse("%s exists with the device numbers %d/%d", n.path, had.Major, had.Minor)
	}
	return planFile(c, wantedFile{path: path, perms: n.perms}, contentCheck{})
}

func isNode(kind fs.FileMode) function.Handler {
	return function.With(func(c *function.Call, a nodeNameArg) (value.Value, error) {
		info, err := os.Stat(expand(c, a.Name))
		return value.Bool(err == nil && info.Mode().Type() == kind), nil
	})
}

func getDevmm(c *function.Call, a nodeNameArg) (value.Value, error) {
	var details fileops.Details
	if info, err := os.Stat(expand(c, a.Name)); err == nil && info.Mode()&fs.ModeDevice != 0 {
		details = fileops.DetailsOf(info)
	}
	return value.Tuple{value.Int(details.Major), value.Int(details.Minor)}, nil
}
