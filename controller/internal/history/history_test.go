package history_test

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/controller/internal/history"
	"github.com/brinemesh/brine/controller/internal/meshtest"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	keep = 20 * time.Second
	// outlived is when what was kept is surely gone.
	outlived = keep + 5*time.Second
	follower = "reactor"
)

// site is a controller with the agent web, whose history is trimmed only during trimFor.
type site struct {
	*meshtest.Mesh
	t          *testing.T
	controller *meshtest.Controller
	web        *meshtest.Agent
	trimmer    *history.Trimmer
}

func newSite(t *testing.T, m *meshtest.Mesh, keep time.Duration) *site {
	c := m.NewController("a")
	c.Follows = []string{follower}
	c.Start()

	s := &site{Mesh: m, t: t, controller: c, web: m.Agent("web")}
	s.restartTrimmer(keep)
	return s
}

func (s *site) restartTrimmer(keep time.Duration) {
	c := s.controller
	s.trimmer = &history.Trimmer{
		DiskQuota: c.DiskQuota, Ledger: s.Ledger, Work: c.Work, Summaries: c.Summaries, Keep: keep,
		Cursors: history.Cursors{Store: s.Store, Leases: c.Leases},
	}
}

func (s *site) trimFor(d time.Duration) {
	s.t.Helper()
	for range d / time.Second {
		meshtest.Check(s.t, s.trimmer.Step(s.t.Context()))
		s.Pass(time.Second)
	}
}

func (s *site) start() jobs.ID { return s.controller.Submit(meshtest.Request("web")) }

// finish gives a job a return of so many bytes.
func (s *site) finish(id jobs.ID, size int) jobs.ID {
	s.t.Helper()
	data := make([]byte, size)
	_, _ = rand.Read(data)
	meshtest.Check(s.t,
		s.Ledger.Append(s.t.Context(), []jobs.Entry{{Kind: jobs.KindReturn, JID: id, Agent: "web", Data: data}}))
	s.AwaitDone(id)
	return id
}

func (s *site) run(size int) jobs.ID { return s.finish(s.start(), size) }

// follow stores a follower's cursor, which keeps all from now on.
func (s *site) follow(name string, yields bool) {
	s.t.Helper()
	log, err := s.Store.Log.Info(s.t.Context())
	meshtest.Check(s.t, err)
	_, err = bus.OpenBucket[history.Cursor](s.Store, bus.Cursors).
		Change(s.t.Context(), name, func(c *history.Cursor) bool {
			*c = history.Cursor{Keep: log.State.LastSeq + 1, Yields: yields}
			return true
		})
	meshtest.Check(s.t, err)
}

// expectJobs fails unless exactly these jobs are in the ledger, and no other has left an entry or a summary.
func (s *site) expectJobs(want ...jobs.ID) {
	s.t.Helper()
	var got []jobs.ID
	for _, e := range s.Entries(jobs.KindJob) {
		got = append(got, e.JID)
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("the history holds %v, want %v", got, want)
	}

	for _, e := range slices.Concat(s.Entries(jobs.KindReturn), s.Entries(jobs.KindDone)) {
		if !slices.Contains(want, e.JID) {
			s.t.Errorf("job %s has left its %s behind", e.JID, e.Kind)
		}
	}

	summaries, _, err := bus.OpenBucket[jobs.Summary](s.Store, bus.Jobs).List(s.t.Context())
	meshtest.Check(s.t, err)
	if len(summaries) != len(want) {
		s.t.Errorf("%d jobs have the summaries %v", len(want), summaries)
	}
}

func TestAJobIsKeptForItsTimeAndThenGoesWhole(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		s := newSite(t, m, keep)
		const size = 2 * bus.ChunkSize
		old := s.run(size)
		s.trimFor(keep - time.Second)
		young := s.run(1)
		s.expectJobs(old, young)

		before, err := m.Store.Blobs.Size(t.Context())
		meshtest.Check(t, err)
		s.trimFor(outlived - keep)
		s.expectJobs(young)

		after, err := m.Store.Blobs.Size(t.Context())
		meshtest.Check(t, err)
		if before < size || after > size/100 {
			t.Errorf("the blobs took %d bytes, and now take %d", before, after)
		}
	})
}

func TestAnUnfinishedJobStaysWithThoseThatItStarted(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		s := newSite(t, m, keep)
		s.run(1)
		long := s.start()
		s.run(1)
		request := meshtest.Request("web")
		request.Parent = long
		child := s.finish(s.controller.Submit(request), 1)

		s.trimFor(outlived)
		s.expectJobs(long, child)

		s.finish(long, 1)
		s.trimFor(outlived)
		s.expectJobs()
	})
}

func TestHistoryAgesOnlyWhileAControllerServes(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		s := newSite(t, m, keep)
		id := s.run(1)
		s.trimFor(keep / 2)

		m.Pass(2 * keep)
		s.restartTrimmer(keep)
		s.trimFor(keep/2 - time.Second)
		s.expectJobs(id)

		s.trimFor(outlived - keep + time.Second)
		s.expectJobs()
	})
}

func TestNothingGoesThatAFollowerHasYetToRead(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		s := newSite(t, m, keep)
		s.follow("one that no controller has", false)
		s.run(1)
		s.follow(follower, false)
		unread := s.run(1)

		s.trimFor(outlived)
		s.expectJobs(unread)

		s.follow(follower, false)
		s.trimFor(2 * time.Second)
		s.expectJobs()
	})
}

// fill runs jobs that take a third of the cap each, and returns them.
func fill(t *testing.T, m *meshtest.Mesh, prepare func(*site)) (*site, []jobs.ID) {
	m.Settings["history_max_bytes"] = "3145728"
	s := newSite(t, m, 0)
	prepare(s)

	ids := []jobs.ID{s.run(1 << 20), s.run(1 << 20), s.run(1 << 20), s.run(1 << 20)}
	s.trimFor(10 * time.Second)
	return s, ids
}

func TestAtTheCapTheOldestJobsGoThoughAYieldingFollowerWantsThem(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		s, ids := fill(t, m, func(s *site) { s.follow(follower, true) })
		s.expectJobs(ids[2:]...)
		meshtest.Check(t, s.controller.DiskQuota.Check())
	})
}

func TestAFullHistoryRefusesNewJobsAndStillTakesReturns(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		var running jobs.ID
		s, ids := fill(t, m, func(s *site) {
			s.follow(follower, false)
			running = s.start()
		})
		s.expectJobs(append([]jobs.ID{running}, ids...)...)

		submission := jobs.Submission{ID: clock.NewID(), Nonce: "n", Request: meshtest.Request("web")}
		if err := s.controller.Dispatch.Submit(t.Context(), submission); bus.CodeOf(err) != bus.Refused {
			t.Errorf("a new job gave %v", err)
		}
		s.web.Finish(running, 0)
		if result := m.AwaitDone(running).Results[0]; !result.Succeeded() {
			t.Errorf("the running job gave %+v", result)
		}

		s.follow(follower, false)
		s.trimFor(10 * time.Second)
		meshtest.Check(t, s.controller.Dispatch.Submit(t.Context(), submission))
	})
}

func (s *site) openIndex(path string) *history.Index {
	s.t.Helper()
	index, err := history.OpenIndex(path, s.Store, s.Ledger, s.controller.Summaries, zerolog.Nop())
	meshtest.Check(s.t, err)
	s.t.Cleanup(func() { _ = index.Close() })
	return index
}

func (s *site) expectListed(index *history.Index, filter jobs.Filter, want ...jobs.ID) {
	s.t.Helper()
	summaries, err := index.List(s.t.Context(), filter, s.controller.Work, func(*jobs.Summary) bool { return true })
	meshtest.Check(s.t, err)

	var got []jobs.ID
	for _, summary := range summaries {
		got = append(got, summary.ID)
	}
	if !slices.Equal(got, want) {
		s.t.Errorf("%+v lists %v, want %v", filter, got, want)
	}
}

func TestTheIndexListsWhatTheLedgerHolds(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		s := newSite(t, m, keep)
		index := s.openIndex(filepath.Join(t.TempDir(), "index.db"))
		finished, running, own := s.run(1), s.start(), jobs.NewRunID()
		run := &jobs.Request{Calls: []jobs.Call{{Function: "state.apply"}}}
		record := s.web.Record(jobs.Entry{Kind: jobs.KindReturn, JID: own, Run: run})
		s.web.Deliver(record)
		s.web.Deliver(record)

		s.expectListed(index, jobs.Filter{}, finished, running, own)
		s.expectListed(index, jobs.Filter{Limit: 2}, running, own)
		s.expectListed(index, jobs.Filter{Unfinished: true}, running)
		s.expectListed(index, jobs.Filter{Function: "state.*"}, own)

		s.trimFor(outlived)
		s.expectListed(index, jobs.Filter{}, running)
		if _, err := index.Find(t.Context(), finished); bus.CodeOf(err) != bus.NotFound {
			t.Errorf("looking for a trimmed job gave %v", err)
		}
	})
}

func TestADamagedIndexIsMadeAnewFromTheLedger(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		s := newSite(t, m, keep)
		first, second := s.run(1), s.run(1)
		path := filepath.Join(t.TempDir(), "index.db")
		meshtest.Check(t, os.WriteFile(path, slices.Repeat([]byte("rubbish "), 4096), 0o600))

		s.expectListed(s.openIndex(path), jobs.Filter{}, first, second)
	})
}

// A deposed owner may write one more summary after its successor has.
func TestASummaryNeverGoesBack(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		s := newSite(t, m, keep)
		id := s.start()
		stale := m.Report(id).Summary()
		s.finish(id, 1)
		meshtest.Check(t, s.controller.Summaries.Write(t.Context(), stale))

		stored, err := bus.OpenBucket[jobs.Summary](m.Store, bus.Jobs).Get(t.Context(), string(id))
		meshtest.Check(t, err)
		if counts := stored.Value.Counts; counts.Returned != 1 || counts.Pending != 0 {
			t.Errorf("the summary counts %+v", counts)
		}
	})
}
