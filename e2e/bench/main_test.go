package bench

import (
	"bufio"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/mesh"
)

var fleetSize = flag.Int("agents", 10_000, "the size of the largest fleet")

// roles are what this test binary does when it is started as a part of a fleet. Each runs until it is killed.
var roles = map[string]func(args []string) error{"agents": runAgents, "bare-server": runBareServer, "bare-clients": runBareClients}

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		fmt.Fprintln(os.Stderr, roles[os.Args[1]](os.Args[2:]))
		os.Exit(1)
	}
	binary.Main(m)
}

// play starts this test binary in a role.
func play(b *testing.B, at *mesh.Node, role string, args ...string) *mesh.Process {
	b.Helper()
	self, err := os.Executable()
	if err != nil {
		b.Fatal(err)
	}
	return at.Spawn(self, append([]string{role}, args...)...)
}

// perProcess keeps a process within a usual limit on open files.
const perProcess = 2500

// share is the members of a fleet that one process holds: count of them, numbered from first.
type share struct{ first, count int }

func sharesOf(first, end int) (shares []share) {
	for ; first < end; first += perProcess {
		shares = append(shares, share{first, min(perProcess, end-first)})
	}
	return shares
}

func (s share) String() string { return fmt.Sprintf("%d+%d", s.first, s.count) }

func parseShare(text string) (s share, err error) {
	_, err = fmt.Sscanf(text, "%d+%d", &s.first, &s.count)
	return s, err
}

// joined is what a process prints for each of its members that has connected.
const joined = "joined\n"

// awaitJoined gives up only when a long time has brought no further member.
func awaitJoined(b *testing.B, processes []*mesh.Process, want int) {
	b.Helper()
	count := func() (n int) {
		for _, p := range processes {
			n += len(p.Stdout()) / len(joined)
			if !p.Running() {
				b.Fatalf("a part of the fleet has ended: %.2000s", p.Stderr())
			}
		}
		return n
	}

	for have := 0; have < want; {
		before := have
		mesh.Eventually(b, fmt.Sprintf("more than %d of %d to connect", before, want), func() bool {
			have = count()
			return have > before
		})
	}
}

// timedRounds is how many runs a median is taken of.
const timedRounds = 7

// medianTime times runs, after one to warm up.
func medianTime(run func()) time.Duration {
	run()
	times := make([]time.Duration, timedRounds)
	for i := range times {
		began := time.Now()
		run()
		times[i] = time.Since(began)
	}
	return median(times)
}

func median[T time.Duration | float64](figures []T) T {
	return slices.Sorted(slices.Values(figures))[len(figures)/2]
}

// peakMiB returns the most that a process has had resident. It needs Linux.
func peakMiB(b *testing.B, p *mesh.Process) float64 {
	b.Helper()
	status := bufio.NewScanner(strings.NewReader(mesh.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))))
	for status.Scan() {
		if fields := strings.Fields(status.Text()); len(fields) == 3 && fields[0] == "VmHWM:" {
			if kib, err := strconv.ParseFloat(fields[1], 64); err == nil {
				return kib / 1024
			}
		}
	}

	b.Fatalf("/proc tells nothing of the memory of process %d", p.PID())
	return 0
}

// figures are what a benchmark reports in place of a time for each pass, by unit.
type figures map[string]float64

func (f figures) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	for unit, figure := range f {
		b.ReportMetric(figure, unit)
	}
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func ratio(a, b time.Duration) float64 { return a.Seconds() / b.Seconds() }
