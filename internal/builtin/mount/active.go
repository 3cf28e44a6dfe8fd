package mount

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Active is a mounted file system.
type Active struct {
	ID, ParentID, Major, Minor, Root string
	Name, Type, Device               string
	// Options are the mount's own, and SuperOptions those of its file system.
	Options, SuperOptions []string
}

// allActive lists a mount before those that cover it.
func allActive() (mounts []Active, err error) {
	text, err := os.ReadFile("/proc/self/mountinfo")
	for _, line := range linefile.SplitLines(string(text)) {
		head, tail, _ := strings.Cut(line, " - ")
		own, super := strings.Split(head, " "), strings.Split(tail, " ")
		if len(own) < 6 || len(super) < 3 {
			continue
		}
		major, minor, _ := strings.Cut(own[2], ":")
		mounts = append(mounts, Active{
			ID: own[0], ParentID: own[1], Major: major, Minor: minor, Root: unescape(own[3]), Name: unescape(own[4]),
			Type: super[0], Device: unescape(super[1]), Options: strings.Split(own[5], ","), SuperOptions: strings.Split(unescape(super[2]), ","),
		})
	}
	return mounts, err
}

// At returns what is mounted on a path, or nil.
func At(name string) (*Active, error) {
	mounts, err := allActive()
	name = fileops.RealPath(name)
	for _, m := range slices.Backward(mounts) {
		if m.Name == name {
			return &m, err
		}
	}
	return nil, err
}

func isTag(device string) bool {
	tag, _, _ := strings.Cut(device, "=")
	return slices.Contains([]string{"UUID", "LABEL", "PARTUUID", "PARTLABEL"}, strings.ToUpper(tag))
}

// Resolve returns the path of a device that is named by a link, or by a tag such as UUID=.
func Resolve(ctx context.Context, device string) (string, error) {
	if isTag(device) {
		tag, text, _ := strings.Cut(device, "=")
		found, err := systool.Run(ctx, "findfs", strings.ToUpper(tag)+"="+text)
		if err != nil {
			return "", err
		}
		device = found
	}
	if strings.HasPrefix(device, "/") && fileops.Exists(device) {
		return fileops.RealPath(device), nil
	}
	return device, nil
}

// Mount mounts an entry. Without a device, mount looks the name up in fstab.
func Mount(ctx context.Context, e Entry, makeFolder bool, user string) error {
	if makeFolder && !fileops.Exists(e.Name) {
		if err := MakeFolder(ctx, e.Name, user); err != nil {
			return err
		}
	}
	if err := checkLinks(e.Name, e.Device); err != nil {
		return err
	}

	args := []string{"mount", "-o", e.Options}
	if e.Type != "" {
		args = append(args, "-t", e.Type)
	}
	if args = append(args, "--"); e.Device != "" {
		args = append(args, e.Device)
	}
	return systool.RunAs(ctx, user, append(args, e.Name)...)
}

// checkLinks refuses a path on which mount would follow a user's link to what is not that user's.
func checkLinks(paths ...string) error {
	for _, path := range paths {
		if _, err := fileops.Resolve(path); strings.HasPrefix(path, "/") && errors.Is(err, fileops.ErrUsersLink) {
			return err
		}
	}
	return nil
}

// MakeFolder makes a mount point.
func MakeFolder(ctx context.Context, name, user string) error {
	return fileops.MakeDirs(name, fileops.Perms{User: fileops.Users.Find(ctx, value.Str(user))})
}

// Remount gives a mounted entry its options.
func Remount(ctx context.Context, e Entry, user string) error {
	e.Options = "remount," + e.Options
	return Mount(ctx, e, false, user)
}

// Unmount unmounts a mount point or a device.
func Unmount(ctx context.Context, name, user string) error {
	if err := checkLinks(name); err != nil {
		return err
	}
	return systool.RunAs(ctx, user, "umount", "--", name)
}

// Swaps describes each swap area that is in use, by its path.
func Swaps() (*value.Dict, error) {
	text, err := os.ReadFile("/proc/swaps")
	all := value.NewDict()
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) >= 5 && fields[0] != "Filename" {
			all.Set(unescape(fields[0]), record.Of("type size used priority", record.Text, fields[1:]...))
		}
	}
	return all, err
}

// SwapAt describes a swap area, or returns nil if it is not in use.
func SwapAt(ctx context.Context, name string) (*value.Dict, error) {
	path, err := Resolve(ctx, name)
	all, failure := Swaps()
	area, _ := all.At(path).(*value.Dict)
	return area, cmp.Or(err, failure)
}

// SwapOn starts to use a swap area, and describes it.
func SwapOn(ctx context.Context, name string, options ...string) (*value.Dict, error) {
	if _, err := systool.Run(ctx, slices.Concat([]string{"swapon"}, options, []string{"--", name})...); err != nil {
		return nil, err
	}
	area, err := SwapAt(ctx, name)
	if area == nil {
		return nil, cmp.Or(err, fmt.Errorf("swapon succeeded, but the kernel does not list %s", name))
	}
	return area, err
}
