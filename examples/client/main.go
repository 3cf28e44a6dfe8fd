// Command client runs a shell command on agents through package jobs, and prints each answer as it comes.
//
//	go run ./examples/client /var/lib/brine/controller/admin.json 'web*' uptime
package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/brinemesh/brine/jobs"
	"github.com/brinemesh/brine/targeting"
)

func main() {
	if len(os.Args) != 4 {
		fmt.Fprintln(os.Stderr, "usage: client CREDENTIALS-FILE TARGET COMMAND")
		os.Exit(2)
	}
	if err := run(context.Background(), os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, credentialsFile, target, command string) error {
	client, err := jobs.Connect(ctx, credentialsFile)
	if err != nil {
		return err
	}
	defer client.Close()
	id, err := client.Submit(ctx, jobs.Request{
		Target: targeting.Target{Expr: target},
		Calls:  []jobs.Call{{Function: "cmd.run", Args: []jobs.Value{jobs.Text(command)}}},
		User:   "example",
	})
	if err != nil {
		return err
	}
	for update, err := range client.Watch(ctx, id, jobs.WatchOptions{Timeout: 5 * time.Second, Grace: 10 * time.Second}) {
		switch result := update.Result; {
		case err != nil:
			return err
		case result == nil:
		case result.Outcome == jobs.Returned:
			// Agents are not trusted, so their text is quoted.
			fmt.Printf("%s (retcode %d): %q\n", result.Agent, result.Retcode, result.Value)
		default:
			fmt.Printf("%s is %s: %q\n", result.Agent, result.Outcome, result.Reason)
		}
	}
	return nil
}
