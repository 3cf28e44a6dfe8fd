package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

const (
	pushEvery    = 2 * time.Second
	rollOutEvery = 3 * time.Second

	// The state prints the number of its release three times: from its own text, from pillar, and from a script
	// that it fetches only after a while.
	releaseState = `
wait: {cmd.run: [name: sleep 0.5]}
report: {cmd.script: [source: 'salt://release.sh', args: "%[1]d {{ pillar.get('release', 'none') }}"]}
`
	releaseScript = "#!/bin/sh\necho inputs $1 $2 %[1]d\n"
	releasePillar = "release: %[1]d\n"

	// Each step of the orchestration applies the state on one agent.
	releaseOrchestration = `
{%% for agent in pillar.agents %%}
step {{ loop.index }} of %[1]d: {salt.state: [tgt: {{ agent }}, sls: release, concurrent: True]}
{%% endfor %%}
`
)

var publishedVersion = regexp.MustCompile(`Published version (\w+)`)

// releases is the workload that pushes one release of the trees after another, while jobs, batches and
// orchestrations apply them. The trees are on one controller alone.
type releases struct {
	*mesh
	pusher *process

	mu sync.Mutex
	// pushed holds the number of each version's release, unsure those of the pushes that failed.
	pushed map[string]int
	unsure map[int]bool
	// submitted holds the jobs that were accepted, or may have been.
	submitted []jobs.ID
}

func newReleases(m *mesh) workload {
	r := &releases{mesh: m, pusher: m.controllers[clusterSize-1], pushed: map[string]int{}, unsure: map[int]bool{}}
	must(m.t, r.push(0))
	return r
}

func (r *releases) push(release int) error {
	for name, text := range map[string]string{
		"salt/release.sls":   fmt.Sprintf(releaseState, release),
		"salt/release.sh":    fmt.Sprintf(releaseScript, release),
		"salt/roll.sls":      fmt.Sprintf(releaseOrchestration, release),
		"pillar/release.sls": fmt.Sprintf(releasePillar, release),
		"pillar/top.sls":     "base: {'*': [release]}\n",
	} {
		path := filepath.Join(r.pusher.dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return err
		}
	}

	out, err := r.command(r.pusher, "files", "push")
	r.note(fmt.Sprintf("release %d: %s %v", release, publishedVersion.Find(out), err))

	if exit, is := errors.AsType[*exec.ExitError](err); is && !exit.Exited() {
		r.t.Errorf("the push of release %d hung: %v", release, err)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if match := publishedVersion.FindSubmatch(out); match != nil {
		r.pushed[string(match[1])] = release
	} else {
		r.unsure[release] = true
	}
	return err
}

func (r *releases) run(ctx context.Context, random *rand.Rand) {
	var working sync.WaitGroup
	defer working.Wait()

	working.Go(func() {
		for release := 1; retry.Pause(ctx, pushEvery); release++ {
			_ = r.push(release) // the mesh may be down
		}
	})
	for n := 0; retry.Pause(ctx, rollOutEvery); n++ {
		client, request := pick(random, r.clients), r.request(n, random)
		working.Go(func() { r.submit(client, request) })
	}
}

// request returns a batch, a plain job and an orchestration in turn.
func (r *releases) request(n int, random *rand.Rand) jobs.Request {
	agents := names(r.agents)
	random.Shuffle(len(agents), func(i, j int) { agents[i], agents[j] = agents[j], agents[i] })
	agents = agents[:4]

	request := jobs.Request{User: "releases:" + strconv.Itoa(n)}
	call, options := jobs.Call{Function: "state.apply", Args: []jobs.Value{jobs.Text("release")}}, value.NewDict()
	if n%3 == 2 {
		list := value.NewList(value.Str(agents[0]), value.Str(agents[1]), value.Str(agents[2]))
		options.Set("pillar", value.NewDict().Set("agents", list))
		request.Runner, call = true, jobs.Call{Function: "state.orchestrate", Args: []jobs.Value{jobs.Text("roll")}}
	} else {
		options.Set("concurrent", value.True)
		request.Target = targeting.Target{Type: targeting.List, IDs: agents}
	}
	if n%3 == 0 {
		request.Batch = &jobs.Batch{Size: "1"}
	}

	var err error
	call.Kwargs, err = value.EncodeCBOR(options)
	if err != nil {
		r.t.Error(err)
	}
	request.Calls = []jobs.Call{call}
	return request
}

func (r *releases) submit(client *jobs.Client, request jobs.Request) {
	id, err := client.Submit(r.t.Context(), request)
	r.note(fmt.Sprintf("%s is %q: %v", request.User, id, err))

	r.mu.Lock()
	defer r.mu.Unlock()
	if id != "" {
		r.submitted = append(r.submitted, id)
	}
}

func (r *releases) verify() ([]violation, figures) {
	// The healed mesh must do one of each kind, so that the check cannot pass for want of successes.
	var healed []jobs.ID
	for n := range 3 {
		before := len(r.submitted)
		r.submit(r.clients[0], r.request(n, rand.New(rand.NewPCG(uint64(n), 0))))
		healed = append(healed, r.submitted[before:]...)
	}

	inputs := inputChecker{pushed: r.pushed, unsure: r.unsure}
	reports := map[jobs.ID]*jobs.Report{}
	for _, id := range r.submitted {
		r.await("the end of "+string(id), func() error {
			report, err := r.nudge(r.clients[0], id)
			switch {
			case bus.CodeOf(err) == bus.NotFound:
				return nil
			case err != nil:
				return err
			case !report.Done:
				return errUnsettled
			}

			reports[id] = report
			inputs.checkJob(report)
			return nil
		})
	}

	inputs.unless(len(healed) == 3, notHealed, "only %v of the last three releases were accepted", healed)
	for _, id := range healed {
		inputs.checkSucceeded(id, reports[id])
	}
	return inputs.found, figures{
		"releases pushed": len(r.pushed), "releases: jobs": len(reports), "releases: successes checked": inputs.successes,
	}
}
