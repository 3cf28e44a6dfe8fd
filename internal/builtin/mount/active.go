package mount

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

// activeMount is a mounted file system.
type activeMount struct {
	id, parentID, major, minor, root string
	name, fstype, device             string
	// options are the mount's own, and superOptions those of its file system.
	options, superOptions []string
}

// allOptions leaves out the first of the file system's options, which repeats ro or rw.
func (m *activeMount) allOptions() []string { return slices.Concat(m.options, m.superOptions[1:]) }

// activeMounts lists a mount before those that cover it.
func activeMounts() ([]activeMount, error) {
	text, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return nil, err
	}

	// A line is "id parent major:minor root point options [tag ...] - type device options".
	var mounts []activeMount
	for _, line := range linefile.SplitLines(string(text)) {
		head, tail, _ := strings.Cut(line, " - ")
		own, super := strings.Split(head, " "), strings.Split(tail, " ")
		if len(own) < 6 || len(super) < 3 {
			continue
		}

		major, minor, _ := strings.Cut(own[2], ":")
		mounts = append(mounts, activeMount{
			id: own[0], parentID: own[1], major: major, minor: minor, root: unescape(own[3]),
			name: unescape(own[4]), fstype: super[0], device: unescape(super[1]),
			options: strings.Split(own[5], ","), superOptions: strings.Split(unescape(super[2]), ","),
		})
	}
	return mounts, nil
}

// mountAt returns what is mounted on a path, or nil.
func mountAt(name string) (*activeMount, error) {
	mounts, err := activeMounts()
	if err != nil {
		return nil, err
	}

	name = fileops.RealPath(name)
	for _, m := range slices.Backward(mounts) {
		if m.name == name {
			return &m, nil
		}
	}
	return nil, nil
}

func isTag(device string) bool {
	tag, _, _ := strings.Cut(device, "=")
	return slices.Contains([]string{"UUID", "LABEL", "PARTUUID", "PARTLABEL"}, strings.ToUpper(tag))
}

// isLocalPath is false for a share such as //server/name.
func isLocalPath(device string) bool {
	return strings.HasPrefix(device, "/") && !strings.HasPrefix(device, "//")
}

// resolveDevice returns the path of a device that is named by a link, or by a tag such as UUID=.
func resolveDevice(ctx context.Context, device string) (string, error) {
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

// runMount mounts an entry. Without a device, mount looks the name up in fstab.
func runMount(ctx context.Context, e entry, makeFolder bool, user string) error {
	if makeFolder && !fileops.Exists(e.name) {
		if err := makeMountPoint(ctx, e.name, user); err != nil {
			return err
		}
	}
	if err := checkLinks(e.name, e.device); err != nil {
		return err
	}

	args := []string{"mount", "-o", e.options}
	if e.fstype != "" {
		args = append(args, "-t", e.fstype)
	}
	args = append(args, "--")
	if e.device != "" {
		args = append(args, e.device)
	}
	return systool.RunAs(ctx, user, append(args, e.name)...)
}

// checkLinks refuses a path on which mount would follow a user's link to what is not that user's.
func checkLinks(paths ...string) error {
	for _, path := range paths {
		if !strings.HasPrefix(path, "/") {
			continue
		}
		if _, err := fileops.Resolve(path); errors.Is(err, fileops.ErrUsersLink) {
			return err
		}
	}
	return nil
}

func makeMountPoint(ctx context.Context, name, user string) error {
	return fileops.MakeDirs(name, fileops.Perms{User: fileops.Users.Find(ctx, value.Str(user))})
}

// runRemount gives a mounted entry its options.
func runRemount(ctx context.Context, e entry, user string) error {
	e.options = "remount," + e.options
	return runMount(ctx, e, false, user)
}

// runUnmount unmounts a mount point or a device.
func runUnmount(ctx context.Context, name, user string) error {
	if err := checkLinks(name); err != nil {
		return err
	}
	return systool.RunAs(ctx, user, "umount", "--", name)
}
