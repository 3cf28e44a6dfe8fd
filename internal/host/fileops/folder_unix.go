//go:build linux || darwin

package fileops

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// leaseTimeout is how long Linux gives the holder of a lease, such as a file server, to let go of a file.
const leaseTimeout = 45 * time.Second

// folder is a directory that is held open. Its methods take single names, and follow no link.
type folder struct {
	fd int
	// path is absolute, and had no links when the folder was opened.
	path string
}

// openAt is openat(2), for a descriptor that no child inherits.
func openAt(dir int, name string, flag int, mode uint32) (int, error) {
	for {
		fd, err := unix.Openat(dir, name, flag|unix.O_CLOEXEC|unix.O_NOCTTY, mode)
		if !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

func openFolder(name, path string) (*folder, error) {
	fd, err := openAt(unix.AT_FDCWD, name, searchOnly|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	return &folder{fd, path}, nil
}

func (f *folder) close() { _ = unix.Close(f.fd) }

func (f *folder) enter(name string) (*folder, error) {
	fd, err := openAt(f.fd, name, searchOnly|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	return &folder{fd, filepath.Join(f.path, name)}, nil
}

func (f *folder) open(name string, flag int, mode fs.FileMode) (*os.File, error) {
	fd, err := openAt(f.fd, name, flag, uint32(mode.Perm()))
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), filepath.Join(f.path, name)), nil
}

func (f *folder) create(name string, flag int, mode fs.FileMode) (*os.File, error) {
	return f.open(name, flag|os.O_CREATE|os.O_EXCL, mode)
}

// createPrivate makes a file that other users cannot open.
func (f *folder) createPrivate(name string) (*os.File, error) {
	return f.create(name, os.O_RDWR, 0o600)
}

// owner returns the folder's user, and whether others may write to it. If it cannot tell, it assumes the worst.
func (f *folder) owner() (uid int, shared bool) {
	var stat unix.Stat_t
	if err := unix.Fstat(f.fd, &stat); err != nil {
		return unknownID, true
	}

	othersWrite := stat.Mode&0o002 != 0
	groupWrites := stat.Mode&0o020 != 0 && stat.Gid != 0 // root's own group does not count
	return int(stat.Uid), othersWrite || groupWrites
}

// ancestors describes the folder and those above it, up to the root. It returns nil if it cannot see them all.
func (f *folder) ancestors() []unix.Stat_t {
	var line []unix.Stat_t
	for up := "."; ; up += "/.." {
		var stat unix.Stat_t
		if err := unix.Fstatat(f.fd, up, &stat, 0); err != nil {
			return nil
		}

		// The root is its own parent.
		if last := len(line) - 1; last >= 0 && line[last].Dev == stat.Dev && line[last].Ino == stat.Ino {
			return line
		}
		line = append(line, stat)
	}
}

// isBeyondUsers reports whether only trusted users can write to the folder, and no other owns one above it.
func (f *folder) isBeyondUsers() bool {
	line := f.ancestors()
	if line == nil || line[0].Mode&0o022 != 0 { // the group's bits also bound what an access list grants
		return false
	}
	return !slices.ContainsFunc(line, func(stat unix.Stat_t) bool { return !trusted(int(stat.Uid)) })
}

// isReplaceableBy reports whether the folder is a user's, or lies in one of theirs, on the same file system, with
// only folders that everyone may read in between.
func (f *folder) isReplaceableBy(uid int) bool {
	line := f.ancestors()
	for _, stat := range line {
		switch {
		case stat.Dev != line[0].Dev:
			return false
		case int(stat.Uid) == uid:
			return true
		case stat.Mode&0o005 != 0o005:
			return false
		}
	}
	return false
}

// names lists the folder, in no order.
func (f *folder) names() ([]string, error) {
	list, err := f.open(".", os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer list.Close()

	return list.Readdirnames(0)
}

func (f *folder) mkdir(name string, mode fs.FileMode) error {
	return unix.Mkdirat(f.fd, name, uint32(mode.Perm()))
}

func (f *folder) symlink(target, name string) error { return unix.Symlinkat(target, f.fd, name) }

func (f *folder) link(name string, to *folder, newName string) error {
	return unix.Linkat(f.fd, name, to.fd, newName, 0)
}

func (f *folder) rename(name string, to *folder, newName string) error {
	return unix.Renameat(f.fd, name, to.fd, newName)
}

// renameOver puts a finished draft in a file's place.
func (f *folder) renameOver(draft, name string) error { return f.rename(draft, f, name) }

func (f *folder) unlink(name string) error { return unix.Unlinkat(f.fd, name, 0) }

func (f *folder) rmdir(name string) error { return unix.Unlinkat(f.fd, name, unix.AT_REMOVEDIR) }

func (f *folder) setTimes(name string, accessed, modified time.Time) error {
	times := make([]unix.Timespec, 2)
	for i, moment := range []time.Time{accessed, modified} {
		converted, err := unix.TimeToTimespec(moment)
		if err != nil {
			return err
		}
		times[i] = converted
	}
	return unix.UtimesNanoAt(f.fd, name, times, unix.AT_SYMLINK_NOFOLLOW)
}

// noFollow returns the flag that keeps a link, put at the place meanwhile, from being followed.
func (p *place) noFollow() int {
	if p.magic {
		return 0
	}
	return unix.O_NOFOLLOW
}

func (p *place) openExisting(flag int) (*os.File, error) {
	flag |= p.noFollow()
	isPipe := p.info.Mode().Type() == fs.ModeNamedPipe
	switch {
	case isPipe && !p.magic && !trusted(DetailsOf(p.info).UID):
		return nil, errors.New("it is another user's named pipe")
	case isPipe || p.info.Mode()&fs.ModeDevice != 0:
		return p.folder.open(p.name, flag, 0)
	}

	// Without O_NONBLOCK, a pipe that took the file's place would block for ever. With it, a lease is not waited for.
	deadline := time.Now().Add(leaseTimeout)
	for {
		file, err := p.folder.open(p.name, flag|unix.O_NONBLOCK, 0)
		if !errors.Is(err, unix.EWOULDBLOCK) || time.Now().After(deadline) {
			return file, err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func (p *place) enterExisting() (*folder, error) {
	fd, err := openAt(p.folder.fd, p.name, searchOnly|unix.O_DIRECTORY|p.noFollow(), 0)
	if err != nil {
		return nil, err
	}

	// The owner is what the rule went by. The inode may differ, since entering a folder can mount it.
	inside := &folder{fd, p.path()}
	if owner, _ := inside.owner(); owner != DetailsOf(p.info).UID && !trusted(DetailsOf(p.info).UID) {
		inside.close()
		return nil, errSwapped
	}
	return inside, nil
}

// removeAll deletes what is at the place, with all that it holds. It goes on after a failure, and returns the first.
func (p *place) removeAll() error {
	if p.info == nil {
		return nil
	}

	var first error
	note := func(err error) {
		if first == nil && !errors.Is(err, fs.ErrNotExist) {
			first = err
		}
	}
	if !p.info.IsDir() {
		note(p.fail("remove", p.folder.unlink(p.name)))
		return first
	}
	if p.folder.rmdir(p.name) == nil { // an empty folder need not be readable
		return nil
	}

	note(p.eachEntry(func(entry *place) error {
		note(entry.removeAll())
		return nil
	}))
	note(p.fail("remove", p.folder.rmdir(p.name)))
	return first
}

// tryLock takes the lock that marks a draft as in use, and reports false if another has it.
func tryLock(file *os.File) (free bool, err error) {
	err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

// isKernelFile reports whether a file is on a file system without storage, such as /proc or /sys, where a write is a
// command.
func isKernelFile(file *os.File) bool {
	var stat unix.Statfs_t
	return unix.Fstatfs(int(file.Fd()), &stat) == nil && stat.Blocks == 0
}
