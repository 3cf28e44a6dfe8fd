//go:build unix

package bench

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/host/retry"
)

var soakTime = flag.Duration("soak", 30*time.Minute, "how long BenchmarkSoak lasts")

const (
	soakAgents  = 100
	soakSamples = 180
	// flat is the most that a figure may grow by.
	flat = 1.1
)

// soakLoad is the commands that are given side by side, each again after its pause.
var soakLoad = map[string]time.Duration{
	"exec * test.ping":                     time.Second,
	"exec agent0000? cmd.run uname":        2 * time.Second,
	"exec * state.apply":                   20 * time.Second,
	"exec -b 2 agent0001? cmd.run uname":   10 * time.Second,
	"exec agent0002? event.send soak/tick": 2 * time.Second,
	"exec agent00030 cmd.run seq\t200000":  10 * time.Second,
	"run manage.up":                        10 * time.Second,
	"jobs list":                            5 * time.Second,
}

// BenchmarkSoak keeps a fleet busy while one reader of events has stalled. It compares
// the last third of that time with the middle one, since caches fill in the first.
func BenchmarkSoak(b *testing.B) {
	measured := figures{}
	for b.Loop() {
		// The history must stop growing too, and so be trimmed all along.
		f := newFleet(b, 1, writeSite(b), fmt.Sprint("keep_jobs_seconds: ", int(soakTime.Seconds()/6)))
		monitors := map[string]mesh.Monitor{"controller": f.Monitor()}
		f.Restart()
		f.machines.Set("schedule: {uptime: {function: status.uptime, seconds: 10}}")
		f.grow(soakAgents)
		// The load reaches this one too. It has a process of its own, whose figures are therefore one agent's.
		alone := f.NewAgent(agentID(soakAgents), "schedule: {uptime: {function: status.uptime, seconds: 10}}")
		monitors["agent"] = alone.Monitor()
		alone.Start()
		f.AwaitAgent(alone.Name)
		reader := stalledReader(b, f)

		ctx, stop := context.WithCancel(b.Context())
		var load sync.WaitGroup
		var commands atomic.Int64
		for command, pause := range soakLoad {
			load.Go(func() {
				for more := true; more; more = retry.Pause(ctx, pause) {
					if result := f.Run(strings.Split(command, " ")...); result.Exit != 0 {
						b.Errorf("%s: %v", command, result)
					}
					commands.Add(1)
				}
			})
		}
		for name, series := range sample(ctx, monitors) {
			middle, last := median(series[soakSamples/3:soakSamples*2/3]), median(series[soakSamples*2/3:])
			measured[name], measured[name+"/middle"] = last, last/middle
			if last/middle > flat {
				b.Errorf("%s has grown from %.0f to %.0f", name, middle, last)
			}
		}
		stop()
		load.Wait()
		if !reader.Running() {
			b.Errorf("the reader of events has ended: %v", reader.Wait())
		}
		measured["commands"] = float64(commands.Load())
		f.stop()
	}
	measured.report(b)
}

// stalledReader prints events into a pipe that nobody empties. A frozen process would not do, since NATS soon drops it.
func stalledReader(b *testing.B, f *fleet) *mesh.Process {
	path := filepath.Join(mesh.TempDir(b), "events")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		b.Fatal(err)
	}

	reader := f.Spawn("/bin/sh", "-c", `exec "$0" events --since 1h >"$1"`, binary.Path(b), path)
	pipe, err := os.Open(path)
	if err == nil {
		b.Cleanup(func() { pipe.Close() })
		_, err = pipe.Read(make([]byte, 1))
	}
	if err != nil {
		b.Fatal(err)
	}
	return reader
}

// sample returns series of figures over the whole soak, by daemon and unit.
func sample(ctx context.Context, monitors map[string]mesh.Monitor) map[string][]float64 {
	series := map[string][]float64{}
	for range soakSamples {
		retry.Pause(ctx, *soakTime/soakSamples)
		for daemon, monitor := range monitors {
			scraped := monitor.Scrape()
			series[daemon+"-MiB"] = append(series[daemon+"-MiB"], scraped["process_resident_memory_bytes"]/(1<<20))
			series[daemon+"-goroutines"] = append(series[daemon+"-goroutines"], scraped["go_goroutines"])
		}
	}
	return series
}
