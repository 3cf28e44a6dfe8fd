package jobs_test

import (
	"context"
	"io"
	"log"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/brinemesh/brine/agent"
	"github.com/brinemesh/brine/controller"
)

// credentialsFile is the admin's, for the mesh that the examples share.
var credentialsFile string

// TestMain runs a controller and the agent web1 in this process.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "brine-example-")
	check(err)
	defer os.RemoveAll(dir)
	credentialsFile = filepath.Join(dir, "controller", "admin.json")

	var daemons sync.WaitGroup
	defer daemons.Wait()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	ready := make(chan string, 1)
	daemons.Go(func() {
		check(controller.Run(ctx, controller.Config{
			Dir: dir, Log: io.Discard, Ready: func(address string) { ready <- address },
			Settings: map[string]string{
				"root_dir": dir, "data_dir": "controller", "interface": "127.0.0.1", "ret_port": "0",
				"auto_accept": "true",
			},
		}))
	})

	address, admitted := <-ready, make(chan struct{})
	daemons.Go(func() {
		check(agent.Run(ctx, agent.Config{
			Dir: dir, Log: io.Discard, Admitted: func() { close(admitted) },
			Settings: map[string]string{
				"root_dir": dir, "id": "web1", "master": address, "enable_fqdns_grains": "false",
			},
		}))
	})
	<-admitted

	m.Run()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
