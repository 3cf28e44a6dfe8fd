package bench

import (
	"errors"
	"testing"
	"time"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

const (
	// returnsPerRound is the returns to one job, and then as many of scheduled runs.
	returnsPerRound = 100
	// queriesPerRun evens out what a single query of a millisecond cannot show.
	queriesPerRun = 1000
)

// past is a controller whose history a benchmark writes, through the ledger that intake uses.
type past struct {
	b      *testing.B
	ledger *jobs.Ledger
	client *jobs.Client
	// issued holds the jobs, and runs one scheduled run that came after each.
	issued, runs []jobs.ID
}

func newPast(b *testing.B, returns int) *past {
	control := mesh.New(b).Admin()
	p := &past{b: b, ledger: jobs.NewLedger(control.Store), client: jobs.NewClient(control)}
	for range returns / returnsPerRound / 2 {
		p.addRound()
	}

	mesh.Eventually(b, "the index", func() bool {
		_, err := p.client.Lookup(b.Context(), p.runs[len(p.runs)-1])
		return err == nil
	})
	return p
}

func (p *past) addRound() {
	request := jobs.Request{Target: targeting.Target{Expr: "*"}, Calls: []jobs.Call{{Function: "status.uptime"}}, User: "root"}
	job := &jobs.Job{ID: jobs.NewID(), Request: request, Created: time.Now()}
	request.Schedule = "uptime"
	var entries []jobs.Entry
	for number := range returnsPerRound {
		job.Targets = append(job.Targets, agentID(number))
		entry := jobs.Entry{Kind: jobs.KindReturn, JID: job.ID, Agent: agentID(number), Data: jobs.Text("up 12 days, 3 users, load average: 0.15")}
		scheduled := entry
		scheduled.JID, scheduled.Run = jobs.NewRunID(), &request
		entries = append([]jobs.Entry{entry}, append(entries, scheduled)...)
	}

	p.issued, p.runs = append(p.issued, job.ID), append(p.runs, entries[len(entries)-1].JID)
	err := p.ledger.Begin(p.b.Context(), job.ID, job)
	if err = errors.Join(err, p.ledger.Append(p.b.Context(), append(entries, jobs.Entry{Kind: jobs.KindDone, JID: job.ID}))); err != nil {
		p.b.Fatal(err)
	}
}

// lookUp returns a query that looks up jobs from all over the history, each of which has so many returns.
func (p *past) lookUp(ids []jobs.ID, returns int) func() {
	asked := 0
	return func() {
		const stride = 7919
		asked++
		id := ids[asked*stride%len(ids)]
		if report, err := p.client.Lookup(p.b.Context(), id); err != nil || report.Summary().Counts.Returned != returns {
			p.b.Fatalf("job %s: %v, %v", id, report, err)
		}
	}
}

func (p *past) list() {
	if latest, err := p.client.List(p.b.Context(), jobs.Filter{}); err != nil || len(latest) != jobs.DefaultLimit {
		p.b.Fatalf("%d jobs are listed: %v", len(latest), err)
	}
}

// meansInTurns alternates two queries, so that whatever else the machine does weighs on both alike.
// It takes means, since a median would hide the few queries that must wait for the disk.
func meansInTurns(queries [2]func()) (means [2]time.Duration) {
	for range queriesPerRun {
		for i, query := range queries {
			began := time.Now()
			query()
			means[i] += time.Since(began) / queriesPerRun
		}
	}
	return means
}

// BenchmarkHistoryGrowth compares queries of a million stored returns with those of ten thousand.
func BenchmarkHistoryGrowth(b *testing.B) {
	small, large := newPast(b, 10_000), newPast(b, 1_000_000)
	measured := figures{}
	for b.Loop() {
		for name, queries := range map[string][2]func(){
			"job":  {small.lookUp(small.issued, returnsPerRound), large.lookUp(large.issued, returnsPerRound)},
			"run":  {small.lookUp(small.runs, 1), large.lookUp(large.runs, 1)},
			"list": {small.list, large.list},
		} {
			means := meansInTurns(queries)
			measured[name+"-ms"], measured[name+"/10k"] = milliseconds(means[1]), ratio(means[1], means[0])
		}
	}
	measured.report(b)
}
