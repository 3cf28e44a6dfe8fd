package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	hostName      = "box"
	programFolder = "/under-test"
	workFolder    = "/play"
)

var saltNames = []string{
	"salt", "salt-api", "salt-call", "salt-cp", "salt-key", "salt-master", "salt-minion", "salt-proxy",
	"salt-run", "salt-syndic",
}

// hiddenFolders would let an installation on the machine change a test's result.
var hiddenFolders = []string{
	"/etc/brine", "/var/lib/brine", "/var/cache/brine", "/etc/salt", "/var/cache/salt", "/srv/salt",
	"/srv/pillar", workFolder,
}

type mount struct {
	source, target, kind string
	flags                uintptr
	options              string
}

func inMemory(target, mode string) mount { return mount{"none", target, "tmpfs", 0, "mode=" + mode} }

func mountAll(mounts ...mount) error {
	for _, m := range mounts {
		if _, err := os.Stat(m.target); err != nil {
			if err := os.MkdirAll(m.target, 0o755); err != nil {
				return err
			}
		}
		if err := unix.Mount(m.source, m.target, m.kind, m.flags, m.options); err != nil {
			return fmt.Errorf("mount %s: %w", m.target, err)
		}
	}
	return nil
}

// enter builds the copy of the machine and moves this process into it.
func (l layout) enter(overlay *layers) error {
	unix.Umask(0o022)
	if err := mountAll(mount{
		target: "/", flags: unix.MS_REC | unix.MS_PRIVATE,
	}, inMemory(l.Scratch, "755")); err != nil {
		return err
	}
	// Relative names keep the test's name, which may hold commas, out of the overlay's options.
	if err := os.Chdir(l.Scratch); err != nil {
		return err
	}
	if err := errors.Join(os.Mkdir("changes", 0o755), os.Mkdir("work", 0o755),
		overlay.open("/", "changes")); err != nil {
		return err
	}
	if err := mountAll(
		mount{"overlay", "root", "overlay", 0, "lowerdir=/,upperdir=changes,workdir=work"},
		inMemory("root/dev", "755"),
		mount{source: "/sys", target: "root/sys", flags: unix.MS_BIND | unix.MS_REC},
		// The mounts below /sys stay writable, for the tests that make a control group.
		mount{target: "root/sys", flags: unix.MS_BIND | unix.MS_REMOUNT | unix.MS_RDONLY},
		mount{source: "proc", target: "root/proc", kind: "proc"},
		inMemory("root"+programFolder, "755"),
	); err != nil {
		return err
	}
	if err := install(l.Program, "root"+programFolder); err != nil {
		return err
	}
	if err := errors.Join(unix.Chroot("root"), os.Chdir("/")); err != nil {
		return fmt.Errorf("change root: %w", err)
	}
	if err := fillDev(); err != nil {
		return err
	}

	fresh := []mount{inMemory("/run", "1777")}
	for _, folder := range hiddenFolders {
		if _, err := os.Stat(folder); err == nil {
			fresh = append(fresh, inMemory(folder, "755"))
		}
	}
	return errors.Join(mountAll(fresh...), os.MkdirAll(workFolder, 0o755), setUpNetwork())
}

// install shows program in folder under all its names, read-only because every Box shares the one file.
func install(program, folder string) error {
	path := filepath.Join(folder, "brine")
	if err := os.WriteFile(path, nil, 0o755); err != nil {
		return err
	}

	for _, name := range saltNames {
		if err := os.Symlink("brine", filepath.Join(folder, name)); err != nil {
			return err
		}
	}

	return mountAll(
		mount{source: program, target: path, flags: unix.MS_BIND},
		mount{target: path, flags: unix.MS_BIND | unix.MS_REMOUNT | unix.MS_RDONLY},
	)
}

func setUpNetwork() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("open a socket: %w", err)
	}
	defer unix.Close(socket)

	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}

	loopback.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback); err != nil {
		return fmt.Errorf("bring up loopback: %w", err)
	}

	hosts := "127.0.0.1 localhost\n127.0.1.1 " + hostName + "\n"
	return errors.Join(unix.Sethostname([]byte(hostName)), os.WriteFile("/etc/hosts", []byte(hosts), 0o644))
}
