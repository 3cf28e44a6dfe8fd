package chaos

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// diskSize is nominal: a disk takes only the memory that its files do.
const diskSize = 64 << 30

// disk is a file system of its own, which can run out of space while the machine's does not.
type disk struct {
	t   testing.TB
	dir string
}

func mountDisk(t testing.TB, dir string) *disk {
	must(t, os.MkdirAll(dir, 0o700))
	must(t, unix.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("size=%d,mode=700", diskSize)))
	t.Cleanup(func() { must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	return &disk{t, dir}
}

// fill shrinks the disk to what it holds.
func (d *disk) fill() {
	// The kernel refuses a size that the files have outgrown meanwhile.
	err := eventually(func() error {
		var stat unix.Statfs_t
		if err := unix.Statfs(d.dir, &stat); err != nil {
			return err
		}
		used := (stat.Blocks - stat.Bfree) * uint64(stat.Bsize)
		return d.resize(max(used, 1)) // 0 would mean no limit
	})

	if err != nil {
		d.t.Errorf("fill %s: %v", d.dir, err)
	}
}

func (d *disk) free() {
	if err := d.resize(diskSize); err != nil {
		d.t.Errorf("free %s: %v", d.dir, err)
	}
}

func (d *disk) resize(size uint64) error {
	return unix.Mount("", d.dir, "", unix.MS_REMOUNT, fmt.Sprintf("size=%d", size))
}

func TestAFilledDiskTakesNothingUntilItIsFreed(t *testing.T) {
	requireIsolation(t)
	d := mountDisk(t, filepath.Join(t.TempDir(), "disk"))
	write := func(name string) error { return os.WriteFile(filepath.Join(d.dir, name), []byte("text"), 0o600) }
	must(t, write("before"))

	d.fill()
	if err := write("meanwhile"); !errors.Is(err, unix.ENOSPC) {
		t.Errorf("a write to the full disk gave %v", err)
	}

	d.free()
	must(t, write("after"))
}
