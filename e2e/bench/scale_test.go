package bench

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

// BenchmarkFleetPing compares a ping to all agents with bare NATS, and with a ping to a fleet a tenth the size.
func BenchmarkFleetPing(b *testing.B) {
	for _, controllers := range []int{1, 3} {
		b.Run(fmt.Sprint("controllers=", controllers), func(b *testing.B) {
			var measured figures
			for b.Loop() {
				bare := measureFloor(b, controllers, *fleetSize).requests
				f := newFleet(b, controllers)
				f.grow(*fleetSize / 10)
				tenth, tenthMiB := medianTime(f.ping), f.peakMiB()
				f.grow(*fleetSize)
				whole, wholeMiB := medianTime(f.ping), f.peakMiB()
				f.stop()
				measured = figures{
					"ping-ms": milliseconds(whole), "bare-ms": milliseconds(bare), "ping/bare": ratio(whole, bare),
					"tenth-ms": milliseconds(tenth), "ping/tenth": ratio(whole, tenth),
					"peak-MiB": wholeMiB, "peak/tenth": wholeMiB / tenthMiB,
				}
			}
			measured.report(b)
		})
	}
}

// BenchmarkFleetRestart kills the controller during a job. It times from the next
// start until every agent is back and its return to that job is stored.
func BenchmarkFleetRestart(b *testing.B) {
	var measured figures
	for b.Loop() {
		bare := measureFloor(b, 1, *fleetSize).handshakes
		f := newFleet(b, 1)
		f.grow(*fleetSize)
		f.ping()
		words := strings.Fields(f.Must("exec", "--async", "--queue-offline", "10m", "*", "test.sleep", "2"))
		f.Kill()
		began := time.Now()
		f.Start()
		f.AwaitLog("The controller is ready")
		f.expectAll(f.Run("jobs", "watch", words[len(words)-1]), "True")
		back := time.Since(began)
		f.ping()
		measured = figures{"back-s": back.Seconds(), "bare-s": bare.Seconds(), "back/bare": ratio(back, bare), "peak-MiB": f.peakMiB()}
		f.stop()
	}
	measured.report(b)
}

// writeSite gives each agent a pillar of its own, and a highstate that renders it into files under out.
func writeSite(b *testing.B) (settings string) {
	dir := mesh.TempDir(b)
	for name, text := range map[string]string{
		"pillar/top.sls": "base: {'*': [app]}",
		"pillar/app.sls": "app:\n  owner: {{ grains.id }}\n  ports:\n{% for n in range(10) %}    site{{ n }}: {{ 8000 + n }}\n{% endfor %}",
		"salt/top.sls":   "base: {'*': [app]}",
		"salt/site.j2":   "# {{ pillar.app.owner }}\nlisten {{ port }}\n",
		"salt/app.sls": `{% for site, port in pillar.app.ports.items() %}
` + dir + `/out/{{ pillar.app.owner }}/{{ site }}.conf:
  file.managed:
    - source: salt://site.j2
    - template: jinja
    - makedirs: true
    - context: {port: {{ port }}}
    - require_in: [test: configured]
{% endfor %}
configured:
  test.succeed_without_changes:
    - comment: all of {{ pillar.app.owner }} is in place
`,
	} {
		mesh.WriteFile(b, filepath.Join(dir, name), text)
	}

	return fmt.Sprintf("file_roots: {base: [%s/salt]}\npillar_roots: {base: [%[1]s/pillar]}", dir)
}

// BenchmarkFleetHighstate applies a first highstate on a tenth of the fleet at once, and pings all the while.
func BenchmarkFleetHighstate(b *testing.B) {
	var measured figures
	for b.Loop() {
		f := newFleet(b, 1, writeSite(b))
		f.grow(*fleetSize / 10)
		began := time.Now()
		highstate := f.Background("exec", "*", "state.apply")
		var slowest time.Duration
		pings := 0
		for ; highstate.Running(); pings++ {
			asked := time.Now()
			f.ping()
			slowest = max(slowest, time.Since(asked))
		}

		measured = figures{"highstate-s": time.Since(began).Seconds(), "pings": float64(pings), "slowest-ping-s": slowest.Seconds(), "peak-MiB": f.peakMiB()}
		f.expectAll(highstate.Wait(), "is in place")
		f.stop()
	}
	measured.report(b)
}
