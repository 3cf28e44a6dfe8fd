package chaos

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

var networksMade atomic.Int32

// network is a star of hosts around the test's own namespace, which drops the
// packets of the links that are cut. The test itself reaches every host.
type network struct {
	t      testing.TB
	number int32
	hosts  int

	mu sync.Mutex
	// cuts counts the faults that hold each link cut.
	cuts map[link]int
}

// link is a pair of IP addresses.
type link [2]string

// host is one network namespace.
type host struct {
	ip string
	// device is the router's end of its line.
	device    string
	namespace *os.File
}

func ipScript(script string) *exec.Cmd { return withInput(exec.Command("ip", "-batch", "-"), script) }

func nftScript(script string) *exec.Cmd { return withInput(exec.Command("nft", "-f", "-"), script) }

func withInput(cmd *exec.Cmd, input string) *exec.Cmd {
	cmd.Stdin = strings.NewReader(input)
	return cmd
}

func runScript(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", cmd, err, out)
	}
	return nil
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newNetwork(t testing.TB) *network {
	requireIsolation(t)
	n := &network{t: t, number: networksMade.Add(1), cuts: map[link]int{}}
	must(t, runScript(nftScript(fmt.Sprintf(`table ip %s {
		set cut { type ipv4_addr . ipv4_addr; }
		chain forward { type filter hook forward priority 0; ip saddr . ip daddr @cut counter drop; }
	}`, n.table()))))
	return n
}

func (n *network) table() string { return fmt.Sprintf("net%d", n.number) }

// onOwnThread calls do on a thread that may change its namespace, since it ends afterwards.
func onOwnThread(do func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == os.Getpid() {
			// The main thread never ends, and /proc/self stands for it.
			defer runtime.UnlockOSThread()
			done <- onOwnThread(do)
			return
		}
		done <- do()
	}()
	return <-done
}

func (n *network) addHost() *host {
	n.hosts++
	subnet, device := fmt.Sprintf("10.%d.%d.", n.number%256, n.hosts), fmt.Sprintf("n%dh%d", n.number, n.hosts)
	h := &host{ip: subnet + "2", device: device}
	must(n.t, onOwnThread(func() (err error) {
		if err = unix.Unshare(unix.CLONE_NEWNET); err == nil {
			h.namespace, err = os.Open("/proc/thread-self/ns/net")
		}
		if err != nil {
			return err
		}
		return runScript(ipScript(fmt.Sprintf("link set lo up\nlink add name eth0 type veth peer name %s netns %d\n"+
			"address add %s/24 dev eth0\nlink set eth0 up\nroute add default via %s1\n", device, os.Getpid(), h.ip, subnet)))
	}))

	n.t.Cleanup(func() { h.namespace.Close() })
	must(n.t, runScript(ipScript(fmt.Sprintf("address add %s1/24 dev %s\nlink set %[2]s up\n", subnet, device))))
	return h
}

// within calls do in the host's namespace. The sockets and processes that it makes stay there.
func (h *host) within(do func() error) error {
	return onOwnThread(func() error {
		if err := unix.Setns(int(h.namespace.Fd()), unix.CLONE_NEWNET); err != nil {
			return err
		}
		return do()
	})
}

// cut drops all packets between one host and some others, until heal is called.
func (n *network) cut(one *host, others ...*host) (heal func()) {
	change := func(step int) {
		n.mu.Lock()
		defer n.mu.Unlock()

		for _, other := range others {
			n.cuts[link{one.ip, other.ip}] += step
			n.cuts[link{other.ip, one.ip}] += step
		}

		maps.DeleteFunc(n.cuts, func(_ link, faults int) bool { return faults == 0 })
		var elements []string
		for l := range n.cuts {
			elements = append(elements, l[0]+" . "+l[1])
		}

		script := fmt.Sprintf("flush set ip %s cut\n", n.table())
		if len(elements) > 0 {
			script += fmt.Sprintf("add element ip %s cut { %s }\n", n.table(), strings.Join(elements, ", "))
		}
		if err := runScript(nftScript(script)); err != nil {
			n.t.Error(err)
		}
	}

	others = slices.DeleteFunc(slices.Clone(others), func(h *host) bool { return h == one })
	change(1)
	return func() { change(-1) }
}

// throttle slows a host's line down in both directions, until heal is called.
func (n *network) throttle(h *host, kbits int) (heal func()) {
	change := func(command string) {
		tc := func(device string) error {
			return runScript(exec.Command("tc", strings.Fields(fmt.Sprintf(command, device))...))
		}
		if err := errors.Join(tc(h.device), h.within(func() error { return tc("eth0") })); err != nil {
			n.t.Error(err)
		}
	}

	change(fmt.Sprintf("qdisc add dev %%s root tbf rate %dkbit burst 4kb latency 600ms", kbits))
	return func() { change("qdisc delete dev %s root") }
}

// dropped returns how many packets the cuts have stopped.
func (n *network) dropped() int {
	out, err := exec.Command("nft", "list", "chain", "ip", n.table(), "forward").Output()
	must(n.t, err)
	match := regexp.MustCompile(`packets (\d+)`).FindSubmatch(out)
	if match == nil {
		n.t.Fatalf("no counter in %s", out)
	}
	packets, _ := strconv.Atoi(string(match[1]))
	return packets
}

func TestACutStopsOneLinkUntilItHeals(t *testing.T) {
	n := newNetwork(t)
	server, cutOff, bystander := n.addHost(), n.addHost(), n.addHost()
	address := server.ip + ":4222"
	var listener net.Listener
	must(t, server.within(func() (err error) {
		listener, err = net.Listen("tcp", address)
		return err
	}))
	defer listener.Close()

	dialFrom := func(h *host, waitLimit time.Duration) error {
		return h.within(func() error {
			conn, err := net.DialTimeout("tcp", address, waitLimit)
			if err == nil {
				conn.Close()
			}
			return err
		})
	}

	heal := n.cut(server, cutOff)
	must(t, dialFrom(bystander, time.Minute))
	if err := dialFrom(cutOff, time.Second); !os.IsTimeout(err) || n.dropped() == 0 {
		t.Errorf("a dial across the cut gave %v, and %d packets were dropped", err, n.dropped())
	}

	heal()
	must(t, dialFrom(cutOff, time.Minute))
}
