package jobs_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/brinemesh/brine/agent"
	"github.com/brinemesh/brine/controller"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

func Example() {
	credentials, stop := startMesh()
	defer stop()

	ctx := context.Background()
	client, err := jobs.Connect(ctx, credentials)
	check(err)
	defer client.Close()

	request := jobs.Request{
		Target:   targeting.Target{Expr: "web*"},
		Calls:    []jobs.Call{{Function: "test.echo", Args: []jobs.Value{jobs.Text("hello")}}},
		QueueFor: time.Minute,
	}
	id, err := client.Submit(ctx, request)
	for errors.Is(err, jobs.ErrNoTargets) { // the agent is still enrolling
		time.Sleep(50 * time.Millisecond)
		id, err = client.Submit(ctx, request)
	}
	check(err)
	for update, err := range client.Watch(ctx, id, jobs.WatchOptions{}) {
		check(err)
		if result := update.Result; result != nil {
			fmt.Println(result.Agent, result.Outcome, result.Value)
		}
	}
	// Output: web1 returned hello
}

// startMesh runs a controller and the agent web1 in this process, and returns the admin's credentials file.
func startMesh() (credentials string, stop func()) {
	dir, err := os.MkdirTemp("", "brine-example-")
	check(err)
	ctx, cancel := context.WithCancel(context.Background())
	var daemons sync.WaitGroup
	ready := make(chan string, 1)
	daemons.Go(func() {
		check(controller.Run(ctx, controller.Config{
			Dir: dir, Ready: func(address string) { ready <- address },
			Settings: map[string]string{"root_dir": dir, "data_dir": "controller", "interface": "127.0.0.1", "ret_port": "0", "auto_accept": "true"},
		}))
	})
	settings := map[string]string{"root_dir": dir, "id": "web1", "master": <-ready, "enable_fqdns_grains": "false"}
	daemons.Go(func() { check(agent.Run(ctx, agent.Config{Dir: dir, Settings: settings})) })
	return filepath.Join(dir, "controller", "admin.json"), func() {
		cancel()
		daemons.Wait()
		os.RemoveAll(dir)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
