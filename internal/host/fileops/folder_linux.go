package fileops

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// searchOnly opens a folder that this process need not be allowed to list.
const searchOnly = unix.O_PATH

// openWithoutLinks pins what a clean, absolute path names, if no link is on its way. It returns -1 for any other path,
// and on Linux before 5.6.
func openWithoutLinks(path string, flag uint64) int {
	if !filepath.IsAbs(path) || filepath.Clean(path) != path {
		return -1
	}

	how := unix.OpenHow{Flags: flag | unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &how)
	if err != nil {
		return -1
	}
	return fd
}

// openParentWithoutLinks returns nil unless openWithoutLinks can open the folder that holds a path.
func openParentWithoutLinks(path string) *folder {
	dir, name := filepath.Split(path)
	if name == "" || name == "." || name == ".." {
		return nil
	}

	dir = cmp.Or(strings.TrimSuffix(dir, "/"), dir)
	if fd := openWithoutLinks(dir, unix.O_DIRECTORY); fd >= 0 {
		return &folder{fd, dir}
	}
	return nil
}

// lookWithoutLinks returns nil unless openWithoutLinks can open a path.
func lookWithoutLinks(path string) fs.FileInfo {
	fd := openWithoutLinks(path, 0)
	if fd < 0 {
		return nil
	}
	pinned := os.NewFile(uintptr(fd), path)
	defer pinned.Close()

	info, _ := pinned.Stat() // a failure shows again on the long way
	return info
}

// pin opens whatever has a name, be it a link, a device or a pipe, without any effect on it.
func (f *folder) pin(name string) (*os.File, error) {
	return f.open(name, unix.O_PATH|unix.O_NOFOLLOW, 0)
}

func (f *folder) look(name string) (fs.FileInfo, error) {
	pinned, err := f.pin(name)
	if err != nil {
		return nil, err
	}
	defer pinned.Close()

	return pinned.Stat()
}

// readlink returns a link's target, and describes that same link.
func (f *folder) readlink(name string) (string, fs.FileInfo, error) {
	pinned, err := f.pin(name)
	if err != nil {
		return "", nil, err
	}
	defer pinned.Close()

	target := make([]byte, unix.PathMax)
	size, err := unix.Readlinkat(int(pinned.Fd()), "", target)
	if err != nil {
		return "", nil, err
	}
	info, err := pinned.Stat()
	return string(target[:size]), info, err
}

// followMagic follows a link of /proc whose text does not say where it leads: to a pipe, to a file that was deleted,
// or into a container. For any other link it returns nil.
func followMagic(link *place, target string) (*place, error) {
	var volume unix.Statfs_t
	if err := unix.Fstatfs(link.folder.fd, &volume); err != nil || volume.Type != unix.PROC_SUPER_MAGIC {
		return nil, nil //nolint:nilerr // /proc always answers
	}

	behind, err := link.folder.open(link.name, unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	defer behind.Close()
	info, err := behind.Stat()
	if err != nil {
		return nil, err
	}

	// A folder can be the same and yet have other mounts below it, so the kernel follows every absolute link to one.
	if !filepath.IsAbs(target) {
		target = filepath.Join(link.folder.path, target)
	} else if info.IsDir() {
		target = ""
	}
	if named, err := os.Stat(target); err == nil && os.SameFile(named, info) {
		return nil, nil
	}

	again, err := link.folder.enter(".")
	if err != nil {
		return nil, err
	}
	return &place{folder: again, name: link.name, info: info, magic: true}, nil
}

// hardLinksProtected reports whether users can link only to files that they may read and write.
func hardLinksProtected() bool {
	setting, err := os.ReadFile("/proc/sys/fs/protected_hardlinks")
	return err == nil && strings.TrimSpace(string(setting)) == "1"
}

// pinnedFile changes the very file that was checked, whatever has its name by now.
type pinnedFile struct {
	fd    int
	place *place
}

// withHandle runs use on what is at the place.
func (p *place) withHandle(use func(handle) error) error {
	pinned, err := p.folder.open(p.name, unix.O_PATH|p.noFollow(), 0)
	if err != nil {
		return p.fail("open", err)
	}
	defer pinned.Close()

	if err := p.checkOpened(pinned); err != nil {
		return err
	}
	return use(pinnedFile{int(pinned.Fd()), p})
}

func (f pinnedFile) Chown(uid, gid int) error {
	return f.place.fail("chown", unix.Fchownat(f.fd, "", uid, gid, unix.AT_EMPTY_PATH))
}

func (f pinnedFile) Chmod(mode fs.FileMode) error {
	bits := ModeOf(mode).Bits()
	if unix.Fchmodat(f.fd, "", bits, unix.AT_EMPTY_PATH) == nil {
		return nil
	}

	// Linux before 6.6 needs a name, which /proc has. In a chroot without it, the file has to be opened.
	err := unix.Chmod("/proc/self/fd/"+strconv.Itoa(f.fd), bits)
	if !errors.Is(err, fs.ErrNotExist) {
		return f.place.fail("chmod", err)
	}
	if !f.place.info.Mode().IsRegular() && !f.place.info.IsDir() {
		return f.place.fail("chmod", unix.Fchmodat(f.place.folder.fd, f.place.name, bits, 0))
	}
	file, err := f.place.open(os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Chmod(mode)
}

func (f *folder) mknod(name string, kind uint32, device int) error {
	return unix.Mknodat(f.fd, name, kind|0o600, device)
}

// reserve sets room aside for a file to grow into. It fails only if there is none.
func reserve(file *os.File, offset, length int64) error {
	err := unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, offset, length)
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return err
	}
	return nil
}
