// Package bench holds the benchmarks of a whole mesh. Those of one agent run it
// and its controller in this process, so that one profile covers the whole path.
package bench

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"testing"

	"github.com/brinemesh/brine/agent"
	"github.com/brinemesh/brine/e2e/internal/inprocess"
	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

// start returns a folder whose salt/ is served, and the admin's credentials file.
// more holds further settings of the controller, each key followed by its value.
func start(b *testing.B, more ...string) (dir, credentials string) {
	c := inprocess.Start(b, more...)
	inprocess.Go(b, func(ctx context.Context) error {
		return agent.Run(ctx, agent.Config{Dir: c.Dir, Log: io.Discard, Settings: map[string]string{
			"root_dir": c.Dir, "id": "web1", "master": c.Address, "enable_fqdns_grains": "false", "enable_gpu_grains": "false",
		}})
	})
	mesh.Eventually(b, "the agent", func() bool { return run(b.Context(), c.Credentials, "test.ping") == nil })
	return c.Dir, c.Credentials
}

// run does what one command does: it connects, submits and waits.
func run(ctx context.Context, credentials, function string, args ...jobs.Value) error {
	client, err := jobs.Connect(ctx, credentials)
	if err != nil {
		return err
	}
	defer client.Close()

	id, err := client.Submit(ctx, jobs.Request{Target: targeting.Target{Expr: "web1"}, Calls: []jobs.Call{{Function: function, Args: args}}})
	if err != nil {
		return err
	}

	for update, err := range client.Watch(ctx, id, jobs.WatchOptions{}) {
		if err != nil {
			return err
		}
		if result := update.Result; result != nil && !result.Succeeded() {
			return fmt.Errorf("%s: %s%s", result.Outcome, result.Reason, result.Value)
		}
	}
	return nil
}

func BenchmarkPing(b *testing.B) {
	_, credentials := start(b)
	for b.Loop() {
		if err := run(b.Context(), credentials, "test.ping"); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkUnchangedFiles300(b *testing.B) {
	dir, credentials := start(b)
	mesh.WriteFile(b, filepath.Join(dir, "salt/conf.j2"), "# {{ grains.id }}\n{% for n in range(20) %}key{{ n }} = {{ number * n }}\n{% endfor %}")
	mesh.WriteFile(b, filepath.Join(dir, "salt/files.sls"), `{% for n in range(300) %}
`+dir+`/out/{{ n }}.conf:
  file.managed:
    - source: salt://conf.j2
    - template: jinja
    - makedirs: true
    - context: {number: {{ n }}}
{% endfor %}`)

	apply := func() {
		if err := run(b.Context(), credentials, "state.apply", jobs.Text("files")); err != nil {
			b.Fatal(err)
		}
	}

	for apply(); b.Loop(); {
		apply()
	}
}
