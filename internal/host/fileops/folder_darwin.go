package fileops

import (
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const searchOnly = unix.O_RDONLY

// look describes a name by its path, since only package os can make its kind of description, and then makes sure
// that this is the file in the folder that is held.
func (f *folder) look(name string) (fs.FileInfo, error) {
	var held unix.Stat_t
	if err := unix.Fstatat(f.fd, name, &held, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return nil, err
	}

	info, err := os.Lstat(filepath.Join(f.path, name))
	if err != nil {
		return nil, err
	}
	if details := DetailsOf(info); details.Inode != held.Ino || details.UID != int(held.Uid) {
		return nil, errSwapped
	}
	return info, nil
}

// readlink returns a link's target, and describes that same link.
func (f *folder) readlink(name string) (string, fs.FileInfo, error) {
	before, err := f.look(name)
	if err != nil {
		return "", nil, err
	}

	target := make([]byte, unix.PathMax)
	size, err := unix.Readlinkat(f.fd, name, target)
	if err != nil {
		return "", nil, err
	}

	after, err := f.look(name)
	if err != nil {
		return "", nil, err
	}
	if !os.SameFile(before, after) || !DetailsOf(before).Changed.Equal(DetailsOf(after).Changed) {
		return "", nil, errSwapped
	}
	return string(target[:size]), after, nil
}

func openParentWithoutLinks(string) *folder { return nil }

func lookWithoutLinks(string) fs.FileInfo { return nil }

func followMagic(*place, string) (*place, error) { return nil, nil }

func hardLinksProtected() bool { return false }

// namedFile changes a file by its name in a folder that is held.
type namedFile struct{ *place }

// withHandle runs use on what is at the place.
func (p *place) withHandle(use func(handle) error) error { return use(namedFile{p}) }

func (f namedFile) Chown(uid, gid int) error {
	return f.fail("chown", unix.Fchownat(f.folder.fd, f.name, uid, gid, unix.AT_SYMLINK_NOFOLLOW))
}

func (f namedFile) Chmod(mode fs.FileMode) error {
	return f.fail("chmod", unix.Fchmodat(f.folder.fd, f.name, ModeOf(mode).Bits(), unix.AT_SYMLINK_NOFOLLOW))
}

func (f *folder) mknod(name string, kind uint32, device int) error {
	if kind == unix.S_IFIFO {
		return unix.Mkfifo(filepath.Join(f.path, name), 0o600)
	}
	return unix.Mknod(filepath.Join(f.path, name), kind|0o600, device)
}

func reserve(*os.File, int64, int64) error { return nil }
