package file

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

// NodeParams are the parameters of file.mknod, as a function and as a state.
const NodeParams = "name:str, ntype:str, major:int=0, minor:int=0, user=None, group=None, mode='0600'"

const (
	nodeOwners   = "user=None, group=None, mode='0660'"
	deviceParams = "name:str, major:int, minor:int, " + nodeOwners
	charDevice   = fs.ModeDevice | fs.ModeCharDevice
)

var nodeFunctions = []function.Function{
	{Name: "file.mknod", Params: NodeParams, Platforms: unixOnly, OldRun: mknod, Doc: "Make a character device (c), a block device (b) or a named pipe (p)."},
	{Name: "file.mknod_chrdev", Params: deviceParams, Platforms: unixOnly, OldRun: makes("c"), Doc: "Make a character device."},
	{Name: "file.mknod_blkdev", Params: deviceParams, Platforms: unixOnly, OldRun: makes("b"), Doc: "Make a block device."},
	{Name: "file.mknod_fifo", Params: "name:str, " + nodeOwners, Platforms: unixOnly, OldRun: makes("p"), Doc: "Make a named pipe."},
	{Name: "file.is_chrdev", Params: "name:str", ReadOnly: true, OldRun: isNode(charDevice), Doc: "Report whether a path leads to a character device."},
	{Name: "file.is_blkdev", Params: "name:str", ReadOnly: true, OldRun: isNode(fs.ModeDevice), Doc: "Report whether a path leads to a block device."},
	{Name: "file.is_fifo", Params: "name:str", ReadOnly: true, OldRun: isNode(fs.ModeNamedPipe), Doc: "Report whether a path leads to a named pipe."},
	{Name: "file.get_devmm", Params: "name:str", ReadOnly: true, OldRun: getDevmm, Doc: "Return a device's major and minor numbers, or two zeros."},
}

// Node is a special file that should exist.
type Node struct {
	Path, Noun   string
	Type         fs.FileMode
	Major, Minor uint32
	Perms        fileops.Perms
}

// NodeOf reads the arguments that describe a special file of type c, b or p.
func NodeOf(c *function.Call, letter string) (node Node, err error) {
	switch letter {
	case "c":
		node.Type, node.Noun = charDevice, "Character device"
	case "b":
		node.Type, node.Noun = fs.ModeDevice, "Block device"
	case "p":
		node.Type, node.Noun = fs.ModeNamedPipe, "Fifo pipe"
	default:
		return node, function.BadArgument("ntype must be c, b or p")
	}
	if node.Path = Path(c, "name"); letter != "p" {
		node.Major, node.Minor = uint32(c.Int("major")), uint32(c.Int("minor"))
	}
	node.Perms, err = Perms(c, "mode")
	return node, err
}

// Changes returns what making the node reports.
func (n Node) Changes() *value.Dict {
	return value.NewDict().Set("new", value.Str(fmt.Sprintf("%s %s created.", n.Noun, n.Path)))
}

// Make makes the node and its missing folders.
func (n Node) Make() error {
	if err := fileops.MakeDirs(filepath.Dir(n.Path), n.Perms.WithMode(0)); err != nil {
		return err
	}
	return fileops.Mknod(n.Path, n.Type, n.Major, n.Minor, n.Perms)
}

func mknod(c *function.Call) (value.Value, error) { return makes(c.Str("ntype"))(c) }

func makes(letter string) runner {
	return func(c *function.Call) (value.Value, error) {
		node, err := NodeOf(c, letter)
		if err != nil {
			return nil, err
		}
		report := value.NewDict().Set("name", value.Str(node.Path)).Set("changes", node.Changes())
		switch {
		case fileops.Exists(node.Path):
			return report.Set("changes", value.NewDict()).Update(outcome(value.False, fmt.Sprintf("File %s exists and cannot be overwritten", node.Path))), nil
		case dryRun(c):
			return report.Update(outcome(value.None, "")), nil
		}
		return report.Update(outcome(value.True, "")), node.Make()
	}
}

func isNode(kind fs.FileMode) runner {
	return func(c *function.Call) (value.Value, error) {
		info, err := os.Stat(Path(c, "name"))
		return value.Bool(err == nil && info.Mode().Type() == kind), nil
	}
}

func getDevmm(c *function.Call) (value.Value, error) {
	var details fileops.Details
	if info, err := os.Stat(Path(c, "name")); err == nil && info.Mode()&fs.ModeDevice != 0 {
		details = fileops.DetailsOf(info)
	}
	return value.Tuple{value.Int(details.Major), value.Int(details.Minor)}, nil
}
