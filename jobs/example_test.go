package jobs_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brinemesh/brine/jobs"
	"github.com/brinemesh/brine/targeting"
)

func Example() {
	ctx := context.Background()
	client, err := jobs.Connect(ctx, credentialsFile)
	check(err)
	defer client.Close()

	id, err := client.Submit(ctx, jobs.Request{
		Target: targeting.Target{Expr: "web*"},
		Calls:  []jobs.Call{{Function: "test.echo", Args: []jobs.Value{jobs.Text("hello")}}},
	})
	check(err)

	for update, err := range client.Watch(ctx, id, jobs.WatchOptions{}) {
		check(err)
		if result := update.Result; result != nil {
			fmt.Println(result.Agent, result.Outcome, result.Value)
		}
	}
	// Output: web1 returned hello
}

func ExampleClient_Submit_noTargets() {
	ctx := context.Background()
	client, err := jobs.Connect(ctx, credentialsFile)
	check(err)
	defer client.Close()

	_, err = client.Submit(ctx, jobs.Request{
		Target: targeting.Target{Expr: "db*"},
		Calls:  []jobs.Call{{Function: "test.ping"}},
	})
	if errors.Is(err, jobs.ErrNoTargets) {
		fmt.Println("there is no database")
	}
	// Output: there is no database
}

func ExampleClient_Lookup() {
	ctx := context.Background()
	client, err := jobs.Connect(ctx, credentialsFile)
	check(err)
	defer client.Close()

	_, err = client.Lookup(ctx, "20200102150405123456")
	if errors.Is(err, jobs.ErrNotFound) {
		fmt.Println(err)
	}
	// Output: no job has the id 20200102150405123456; it may have left the history
}

func ExampleClient_Cancel() {
	ctx := context.Background()
	client, err := jobs.Connect(ctx, credentialsFile)
	check(err)
	defer client.Close()

	minute, err := jobs.ValueOf(60)
	check(err)
	id, err := client.Submit(ctx, jobs.Request{
		Runner: true,
		Calls:  []jobs.Call{{Function: "test.sleep", Args: []jobs.Value{minute}}},
	})
	check(err)

	check(client.Cancel(ctx, id, "ann"))

	report, err := client.Lookup(ctx, id)
	check(err)
	fmt.Println("cancelled by", report.CancelledBy)
	// Output: cancelled by ann
}

func ExampleClient_List() {
	ctx := context.Background()
	client, err := jobs.Connect(ctx, credentialsFile)
	check(err)
	defer client.Close()

	_, err = client.Submit(ctx, jobs.Request{
		Target: targeting.Target{Expr: "web*"},
		Calls:  []jobs.Call{{Function: "test.version"}},
		User:   "bob",
	})
	check(err)

	summaries, err := client.List(ctx, jobs.Filter{User: "bob", Limit: 1})
	check(err)
	for _, job := range summaries {
		fmt.Println(job.Function, job.Target, job.Counts.Targets)
	}
	// Output: test.version web* 1
}

func ExampleClient_Events() {
	ctx := context.Background()
	client, err := jobs.Connect(ctx, credentialsFile)
	check(err)
	defer client.Close()

	since := time.Now()
	kwargs, err := jobs.ValueOf(map[string]any{"tag": "shop/deployed", "data": map[string]string{"version": "1.2"}})
	check(err)
	_, err = client.Submit(ctx, jobs.Request{Runner: true, Calls: []jobs.Call{{Function: "event.send", Kwargs: kwargs}}})
	check(err)

	options := jobs.EventOptions{Since: since, Match: func(tag string) bool { return tag == "shop/deployed" }}
	for event, err := range client.Events(ctx, options) {
		check(err)

		var data struct{ Version string }
		check(event.Data.Decode(&data))
		fmt.Println(event.Tag, data.Version)
		break
	}
	// Output: shop/deployed 1.2
}

func ExampleValueOf() {
	limits, err := jobs.ValueOf(map[string]any{"files": 1024, "core": false})
	check(err)
	fmt.Println(limits)
	// Output: {'core': False, 'files': 1024}
}
