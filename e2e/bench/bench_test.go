// Package bench times everyday work on a real controller and agent in one
// process, so that one profile covers the whole path.
package bench

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/brinemesh/brine/agent"
	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/controller"
	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/jobs"
	"github.com/brinemesh/brine/targeting"
)

// start returns a folder whose salt/ is served, and the admin's credentials file.
// more holds further settings of the controller, each key followed by its value.
func start(b *testing.B, more ...string) (dir, credentials string) {
	dir = b.TempDir()
	ctx, stop := context.WithCancel(b.Context())
	var daemons sync.WaitGroup
	b.Cleanup(func() {
		stop()
		daemons.Wait()
	})
	ready := make(chan string, 1)
	daemons.Go(func() {
		defer close(ready)
		settings := map[string]string{
			"root_dir": dir, "data_dir": filepath.Join(dir, "data"), "interface": "127.0.0.1", "ret_port": "0", "auto_accept": "true",
			"file_roots": fmt.Sprintf("{base: [%s/salt]}", dir), "pillar_roots": "{}",
		}
		for pair := range slices.Chunk(more, 2) {
			settings[pair[0]] = pair[1]
		}
		err := controller.Run(ctx, controller.Config{Dir: dir, Log: io.Discard, Ready: func(address string) { ready <- address }, Settings: settings})
		if err != nil {
			b.Error(err)
		}
	})
	address := <-ready
	daemons.Go(func() {
		err := agent.Run(ctx, agent.Config{Dir: dir, Log: io.Discard, Settings: map[string]string{
			"root_dir": dir, "id": "web1", "master": address, "enable_fqdns_grains": "false", "enable_gpu_grains": "false",
		}})
		if err != nil {
			b.Error(err)
		}
	})
	credentials = filepath.Join(dir, "data", bus.CredentialsFile)
	mesh.Eventually(b, "the agent", func() bool { return run(ctx, credentials, "test.ping") == nil })
	return dir, credentials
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
