package unpack

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

const (
	defaultList = "system.posix_acl_default"
	// maxAttribute is the longest that the kernel lets an extended attribute be.
	maxAttribute = 64 << 10
)

// imitate makes a staged folder hand down the same group and access list as the folder dir, which info describes.
func imitate(staged *os.File, dir string, info fs.FileInfo) error {
	var status unix.Stat_t
	if err := unix.Lstat(dir, &status); err != nil {
		return err
	}

	setgid := info.Mode() & fs.ModeSetgid
	if setgid != 0 {
		// Only root can give a group that is not its own.
		if err := staged.Chown(-1, int(status.Gid)); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	if err := staged.Chmod(info.Mode().Perm() | 0o700 | setgid); err != nil {
		return err
	}

	list := make([]byte, maxAttribute)
	size, err := unix.Lgetxattr(dir, defaultList, list)
	if err == nil {
		err = unix.Fsetxattr(int(staged.Fd()), defaultList, list[:size], 0)
	} else if hasNoList(err) {
		err = unix.Fremovexattr(int(staged.Fd()), defaultList)
	}
	if hasNoList(err) {
		return nil
	}
	return err
}

func hasNoList(err error) bool { return errors.Is(err, unix.ENODATA) || errors.Is(err, unix.ENOTSUP) }

// isMountPoint is always false on a kernel older than 5.8.
func isMountPoint(path string) bool {
	var status unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, 0, &status)
	return err == nil && status.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}
