package chaos

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/internal/host/testenv"
)

const (
	// scratchVariable is set for the isolated copy of the test binary, and names a folder that is removed after it.
	scratchVariable = "BRINE_CHAOS_SCRATCH"
	natsPackage     = "github.com/nats-io/nats-server/v2"
)

// notIsolated is why the tests that need a network cannot run, or nil.
var notIsolated error

func TestMain(m *testing.M) {
	flag.Parse()
	switch {
	case !testenv.LongWanted():
		notIsolated = errors.New("only a run of the long tests makes them")
	case os.Getpid() == 1 && os.Getenv(scratchVariable) != "":
		notIsolated = setUpRouter()
	default:
		status, err := runIsolated()
		if err == nil {
			os.Exit(status)
		}
		notIsolated = err
	}

	defer binary.Remove()
	m.Run()
}

// runIsolated runs this binary as process 1 of new namespaces. When that ends, the kernel kills all that it started.
func runIsolated() (status int, err error) {
	// There is no network in there, so the modules are fetched here. The builds report any failure.
	_ = exec.Command("go", "list", "-deps", natsPackage, "github.com/brinemesh/brine/cmd/brine").Run()
	scratch, err := os.MkdirTemp("", "brine-chaos-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(scratch)

	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), scratchVariable+"="+scratch, "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: unix.SIGKILL, Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWNS}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}

	runtime.LockOSThread() // Pdeathsig follows the thread
	defer runtime.UnlockOSThread()

	if err := cmd.Start(); err != nil {
		return 0, err
	}
	if cmd.Wait() != nil {
		return 1, nil //nolint:nilerr // the tests ran, and have said why they failed
	}
	return 0, nil
}

func setUpRouter() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make the mounts private: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}

	return errors.Join(
		os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0),
		runScript(ipScript("link set lo up\nlink add name probe type veth peer name probe-peer\nlink delete probe\n")),
		runScript(nftScript("add table ip probe\ndelete table ip probe\n")),
	)
}

func requireIsolation(t testing.TB) {
	t.Helper()
	testenv.Long(t)
	if notIsolated != nil {
		testenv.Missing(t, fmt.Sprintf("this test needs namespaces, iproute2 and nftables: %v", notIsolated))
	}
}

// natsServer builds the stock server, at the version in go.mod.
var natsServer = sync.OnceValues(func() (string, error) {
	path := filepath.Join(os.Getenv(scratchVariable), "nats-server")
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", path, natsPackage)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	return path, runScript(cmd)
})
