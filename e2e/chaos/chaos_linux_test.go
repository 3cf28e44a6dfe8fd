package chaos

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var (
	seedFlag   = flag.Uint64("seed", 1, "the seed of the faults and the jobs; 0 draws one")
	faultsFlag = flag.Int("faults", 22, "the least number of faults in each mode")
)

// lostAfter is half the default, so that more faults outlast it.
const lostAfter = 30 * time.Second

// workload is one kind of work that a mesh is given while it suffers.
type workload interface {
	// run starts work until ctx ends, and returns when its last request has been answered.
	run(ctx context.Context, random *rand.Rand)
	// verify is called once the mesh has healed. It waits for the work to end, and returns the promises that were broken.
	verify() ([]violation, figures)
}

// workloads all run at once. Each is made before the first fault.
var workloads = []func(*mesh) workload{newCommands, newOrchestrations, newBatches, newSchedules, newReactions, newReleases}

func TestChaos(t *testing.T) {
	requireIsolation(t)
	seed := *seedFlag
	for seed == 0 {
		seed = uint64(rand.Uint32())
	}

	// The modes take turns: two meshes at once saturate two cores.
	for _, mode := range modes {
		t.Run(string(mode), func(t *testing.T) {
			t.Logf("seed %d", seed)
			runChaos(t, mode, seed)
		})
	}
}

func runChaos(t *testing.T, mode mode, seed uint64) {
	m := startMesh(t, mode, agentCount, fmt.Sprintf("reactor: []\nlost_after: %v\n", lostAfter.Seconds())+controllerSchedule)
	faults := planFaults(m, rand.New(rand.NewPCG(seed, 0)), *faultsFlag)
	for _, f := range faults {
		m.excuse(f)
	}

	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	var started []workload
	for i, create := range workloads {
		w := create(m)
		started = append(started, w)
		running.Go(func() { w.run(ctx, rand.New(rand.NewPCG(seed, uint64(i+1)))) })
	}
	began := time.Now()
	m.inflict(faults)
	healed := time.Now()
	stop()
	running.Wait()
	m.awaitHealth()

	total := countFaults(m, faults)
	total["seconds of faults"], total["seconds to recover"] = int(healed.Sub(began).Seconds()), int(time.Since(healed).Seconds())
	total["violations"] = 0
	for _, w := range started {
		violations, counts := w.verify()
		for _, v := range violations[:min(len(violations), 30)] {
			t.Errorf("%s: %s", v.rule, v.detail)
		}
		total["violations"] += len(violations)
		maps.Copy(total, counts)
	}
	var table strings.Builder
	for _, name := range slices.Sorted(maps.Keys(total)) {
		fmt.Fprintf(&table, "\n%8d  %s", total[name], name)
	}
	t.Logf("%s, seed %d:%s", mode, seed, &table)
}
