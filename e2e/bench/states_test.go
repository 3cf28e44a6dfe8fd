package bench

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// tangle is states of which each depends on others, by ID, by name and in reverse.
const tangle = `{%% for n in range(%d) %%}
step{{ n }}:
  test.succeed_with_changes:
    - name: name{{ n }}
    {%%- if n > 2 %%}
    - require: [test: step{{ n - 1 }}]
    - watch: [test: name{{ n - 2 }}]
    - onchanges: [step{{ n // 2 }}]
    {%%- endif %%}
    - require_in: [test: last]
{%% endfor %%}
last: test.nop
`

// BenchmarkStateRunGrowth compares a job of 5,000 states with one of 500.
func BenchmarkStateRunGrowth(b *testing.B) {
	dir, credentials := start(b)
	timeRun := func(states int) time.Duration {
		name := fmt.Sprint("tangle", states)
		mesh.WriteFile(b, filepath.Join(dir, "salt", name+".sls"), fmt.Sprintf(tangle, states-1))
		return medianTime(func() {
			if err := run(b.Context(), credentials, "state.apply", jobs.Text(name)); err != nil {
				b.Fatalf("%.2000v", err)
			}
		})
	}

	var small, large time.Duration
	for b.Loop() {
		small, large = timeRun(500), timeRun(5000)
	}
	figures{"500-ms": milliseconds(small), "5000-ms": milliseconds(large), "5000/500": ratio(large, small)}.report(b)
}
