package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/host/retry"
)

// failoverRounds is how many leaders one pass of the benchmark kills.
const failoverRounds = 6

// probeCommand changes things as far as brine knows, so it takes the whole path, the agent's disk included.
var probeCommand = []string{"exec", "*", "cmd.run", "echo done"}

// leader returns the server that leads the stream of jobs.
func (m *mesh) leader() *process {
	status, log := m.awaitHealth(), m.controls[0].Store.Log.Name()
	for _, stream := range status.Streams {
		for _, server := range m.servers {
			if stream.Name == log && (stream.Leader == server.name || strings.Contains(stream.Leader, strings.ReplaceAll(server.ip, ".", "-"))) {
				return server
			}
		}
	}

	m.t.Fatalf("no server leads %s: %v", log, status.Streams)
	return nil
}

// BenchmarkFailover measures from kill -9 of the leader until a command that
// was given just after it has returned from all agents.
func BenchmarkFailover(b *testing.B) {
	for _, mode := range modes {
		b.Run(string(mode), func(b *testing.B) {
			m := startMesh(b, mode, agentCount, "")
			var times []time.Duration
			failed := 0
			for b.Loop() {
				for range failoverRounds {
					leader := m.leader()
					began := time.Now()
					leader.stop(syscall.SIGKILL)
					m.await("a command to succeed", func() error {
						// With the credentials of the one that died, so that the command line must fall over too.
						_, err := m.command(m.controllers[slices.Index(m.servers, leader)], probeCommand...)
						if err != nil {
							failed++
							b.Log(err)
						}
						return err
					})

					times = append(times, time.Since(began))
					leader.start()
				}
			}

			b.Log(times)
			slices.Sort(times)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(times[len(times)/2].Seconds(), "median-s")
			b.ReportMetric(slices.Max(times).Seconds(), "worst-s")
			b.ReportMetric(float64(failed), "failed-commands")
		})
	}
}

// traffic is what became of the commands that were given during a rolling restart.
type traffic struct {
	mu       sync.Mutex
	commands int
	failures []error
	slowest  time.Duration
}

// rollingRestart restarts each server and controller in turn, while commands
// are given one after another with the credentials of each controller.
func (m *mesh) rollingRestart(seen *traffic) {
	ctx, stop := context.WithCancel(m.t.Context())
	var commanding sync.WaitGroup
	defer commanding.Wait()
	defer stop()

	for _, controller := range m.controllers {
		commanding.Go(func() {
			for more := true; more; more = retry.Pause(ctx, 100*time.Millisecond) {
				began := time.Now()
				out, err := m.command(controller, "exec", "*", "test.ping")
				if answers := strings.Count(string(out), "True"); err == nil && answers != len(m.agents) {
					err = fmt.Errorf("%d agents answered:\n%s", answers, out)
				}

				seen.mu.Lock()
				seen.commands, seen.slowest = seen.commands+1, max(seen.slowest, time.Since(began))
				if err != nil {
					seen.failures = append(seen.failures, fmt.Errorf("at %s: %w", began.Format("15:04:05.000"), err))
				}
				seen.mu.Unlock()
			}
		})
	}

	daemons := m.controllers
	if m.mode == external {
		daemons = slices.Concat(m.servers, m.controllers)
	}

	for i, p := range daemons {
		m.note("restart " + p.name)
		p.stop(syscall.SIGTERM)
		p.start()
		m.await("brine status", func() error {
			_, err := m.command(m.controllers[i%clusterSize], "status")
			return err
		})
	}
}

func TestRollingRestartFailsNoCommand(t *testing.T) {
	requireIsolation(t)
	for _, mode := range modes {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			var seen traffic
			startMesh(t, mode, 10, "").rollingRestart(&seen)
			t.Logf("%d commands, of which the slowest took %v", seen.commands, seen.slowest)
			must(t, errors.Join(seen.failures...))
		})
	}
}

func BenchmarkRollingRestart(b *testing.B) {
	for _, mode := range modes {
		b.Run(string(mode), func(b *testing.B) {
			m := startMesh(b, mode, agentCount, "")
			var seen traffic
			for b.Loop() {
				m.rollingRestart(&seen)
			}

			b.ReportMetric(float64(seen.commands), "commands")
			b.ReportMetric(float64(len(seen.failures)), "failed-commands")
			b.ReportMetric(seen.slowest.Seconds(), "slowest-s")
			must(b, errors.Join(seen.failures...))
		})
	}
}
