package sandbox

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// devices are the character devices of a Box. None reaches a disk or other hardware.
var devices = map[string]uint64{
	"/dev/null":    unix.Mkdev(1, 3),
	"/dev/zero":    unix.Mkdev(1, 5),
	"/dev/full":    unix.Mkdev(1, 7),
	"/dev/random":  unix.Mkdev(1, 8),
	"/dev/urandom": unix.Mkdev(1, 9),
	"/dev/tty":     unix.Mkdev(5, 0),
}

var deviceLinks = map[string]string{
	"/dev/fd":     "/proc/self/fd",
	"/dev/stdin":  "/proc/self/fd/0",
	"/dev/stdout": "/proc/self/fd/1",
	"/dev/stderr": "/proc/self/fd/2",
	"/dev/ptmx":   "pts/ptmx",
}

// fillDev makes the Box's own device files, so that a test which replaces or removes one leaves the machine's alone.
func fillDev() error {
	for path, number := range devices {
		if err := errors.Join(unix.Mknod(path, unix.S_IFCHR, int(number)), os.Chmod(path, 0o666)); err != nil {
			return fmt.Errorf("make %s: %w", path, err)
		}
	}

	for path, target := range deviceLinks {
		if err := os.Symlink(target, path); err != nil {
			return err
		}
	}

	terminals := mount{source: "none", target: "/dev/pts", kind: "devpts", options: "newinstance,ptmxmode=666"}
	return mountAll(terminals, inMemory("/dev/shm", "1777"))
}
