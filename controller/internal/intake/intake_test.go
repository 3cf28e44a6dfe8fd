package intake_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brinemesh/brine/controller/internal/intake"
	"github.com/brinemesh/brine/controller/internal/meshtest"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func expectStatuses(t *testing.T, got []bus.RecordStatus, want ...bus.RecordStatus) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("the fates are %q, want %q", got, want)
	}
}

// expectEvents compares the stored events that agents have sent, each as AGENT:TAG.
func expectEvents(t *testing.T, m *meshtest.Mesh, want ...string) {
	t.Helper()
	var got []string
	for _, e := range m.Entries(jobs.KindEvent) {
		if e.Agent != "" {
			got = append(got, e.Agent+":"+e.Tag)
		}
	}

	if !slices.Equal(got, want) {
		t.Fatalf("the events are %q, want %q", got, want)
	}
}

func TestRecordsThatAreSentAgainAreReadOnceAndInOrder(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		a := m.Controller("a")
		web := m.Agent("web")
		one, two, three := web.Event("one"), web.Event("two"), web.Event("three")
		expectStatuses(t, web.Deliver(one, two), bus.Stored, bus.Stored)

		// The agent has missed the verdicts, and the next controller knows nothing of the delivery.
		a.Crash()
		m.Controller("b")
		expectStatuses(t, web.Deliver(one, two, three), bus.Stored, bus.Stored, bus.Stored)
		expectEvents(t, m, "web:one", "web:two", "web:three")
	})
}

func TestNothingIsCalledStoredWhileTheStoreIsAway(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c := m.Controller("a")
		web := m.Agent("web")
		c.CutOff()

		delivery := bus.Delivery{Instance: web.Instance, Records: [][]byte{web.Event("one")}}
		if verdicts, err := c.Intake.Deliver(t.Context(), "web", delivery); err == nil {
			t.Errorf("an event got the verdict %v", verdicts)
		}

		// A job that cannot be looked up is not one that has left the history.
		delivery.Records = [][]byte{web.Record(jobs.Entry{Kind: jobs.KindOutput, JID: jobs.NewID()}), web.Event("two")}
		verdicts, err := c.Intake.Deliver(t.Context(), "web", delivery)
		meshtest.Check(t, err)
		expectStatuses(t, []bus.RecordStatus{verdicts[0].Status, verdicts[1].Status}, bus.Retry, bus.Retry)
	})
}

func TestABadRecordIsRejectedAndSpoilsNoOther(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c := m.Controller("a")
		web, _ := m.Agent("web"), m.Agent("db")
		own, others := c.Submit(meshtest.Request("web")), c.Submit(meshtest.Request("db"))

		bad := map[string][]byte{"not CBOR": []byte("\xff")}
		for name, entry := range map[string]jobs.Entry{
			"another's job":          {Kind: jobs.KindReturn, JID: others, Agent: "db"},
			"a controller's kind":    {Kind: jobs.KindCancel, JID: own},
			"a controller's outcome": {Kind: jobs.KindOutcome, JID: own, Outcome: jobs.Lost},
			"a controller's tag":     {Kind: jobs.KindEvent, Tag: "salt/auth"},
			"output of no job":       {Kind: jobs.KindOutput, JID: jobs.NewID()},
			"a malformed job id":     {Kind: jobs.KindReturn, JID: "17"},
			"a long name":            {Kind: jobs.KindReturn, JID: own, Outputter: strings.Repeat("x", jobs.MaxName+1)},
			"too much at once":       {Kind: jobs.KindReturn, JID: own, Data: make([]byte, bus.MaxInline+1)},
			"too large a return":     {Kind: jobs.KindReturn, JID: own, Size: jobs.MaxReturn + 1},
			"too large an event":     {Kind: jobs.KindEvent, Tag: "large", Size: jobs.MaxEvent + 1},
		} {
			bad[name] = web.Record(entry)
		}

		var want []string
		for name, record := range bad {
			if fates := web.Deliver(record, web.Event(name)); !slices.Equal(fates,
				[]bus.RecordStatus{bus.Rejected, bus.Stored}) {
				t.Errorf("%s, and an event after it: %q", name, fates)
			}
			want = append(want, "web:"+name)
		}

		expectEvents(t, m, want...)
		if m.Report(own).Pending() != 1 || m.Report(own).CancelledBy != "" || m.Report(others).Pending() != 1 {
			t.Errorf("a job has changed: %+v, %+v", m.Report(own), m.Report(others))
		}
	})
}

func TestARecordIsStoredUnderItsSendersID(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c := m.Controller("a")
		web, _ := m.Agent("web"), m.Agent("db")
		id := c.Submit(meshtest.Request("*"))

		expectStatuses(t, web.Deliver(web.Record(jobs.Entry{Kind: jobs.KindReturn, JID: id, Agent: "db"})), bus.Stored)
		if results := m.Report(id).Results; results[0].Outcome != jobs.Pending || results[1].Outcome != jobs.Returned {
			t.Errorf("the results are %+v", results)
		}
	})
}

func TestAReturnIsKeptThoughItsJobIsNot(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		m.Controller("a")
		web := m.Agent("web")
		late := web.Record(jobs.Entry{Kind: jobs.KindReturn, JID: jobs.NewID(), Data: jobs.Text("late")})
		expectStatuses(t, web.Deliver(late), bus.Stored)

		returns := m.Entries(jobs.KindReturn)
		if len(returns) != 1 || returns[0].Data.String() != "late" || returns[0].Run.Function() != jobs.UnknownFunction {
			t.Errorf("the returns are %+v", returns)
		}
	})
}

func TestTheEventRateHoldsBackOnlyOneAgentsEventsAndLosesNone(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		m.Settings["agent_event_rate"] = "1"
		c := m.Controller("a")
		noisy, quiet := m.Agent("noisy"), m.Agent("quiet")
		id := c.Submit(meshtest.Request("noisy"))

		// The burst is ten seconds' worth, and one.
		const burst, sent = 11, 14
		var events [][]byte
		var want []string
		for i := range sent {
			events, want = append(events, noisy.Event(strconv.Itoa(i))), append(want, "noisy:"+strconv.Itoa(i))
		}
		fates := noisy.Deliver(append(events, noisy.Record(jobs.Entry{Kind: jobs.KindReturn, JID: id}))...)
		expectStatuses(t, fates[burst-1:], bus.Stored, bus.Throttled, bus.Throttled, bus.Throttled, bus.Stored)
		expectStatuses(t, quiet.Deliver(quiet.Event("heard")), bus.Stored)

		m.Pass(2 * time.Second)
		expectStatuses(t, noisy.Deliver(events[burst:]...), bus.Stored, bus.Stored, bus.Throttled)
		m.Pass(time.Second)
		expectStatuses(t, noisy.Deliver(events[sent-1]), bus.Stored)
		expectEvents(t, m, slices.Insert(want, burst, "quiet:heard")...)
	})
}

func TestALargeReturnGoesOnFromWhereItBrokeOffOnAnotherController(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		a := m.Controller("a")
		web := m.Agent("web")
		id := a.Submit(meshtest.Request("web"))
		data := make([]byte, 3*bus.ChunkSize)
		_, _ = rand.Read(data)

		// The last third cannot be had until the line is mended.
		var mended atomic.Bool
		var pulledAfter atomic.Int64
		meshtest.Check(t, bus.OpRecordChunk.Serve(web.Link, func(chunk bus.Chunk) ([]byte, error) {
			if mended.Load() {
				pulledAfter.Add(int64(len(chunk.Of(data))))
			} else if chunk.Offset >= 2*bus.ChunkSize {
				return nil, errors.New("the line is down")
			}
			return chunk.Of(data), nil
		}))
		record := web.Record(jobs.Entry{Kind: jobs.KindReturn, JID: id, Size: len(data), Blob: "large"})
		expectStatuses(t, web.Deliver(record), bus.Retry)
		if m.Report(id).Pending() != 1 {
			t.Fatal("a part of a return counts as the return")
		}

		a.Crash()
		m.Controller("b")
		mended.Store(true)
		expectStatuses(t, web.Deliver(record), bus.Stored)
		if got := m.Report(id).Results[0].Value; !bytes.Equal(got, data) || pulledAfter.Load() != bus.ChunkSize {
			t.Errorf("%d bytes of %d are stored, after pulling %d more", len(got), len(data), pulledAfter.Load())
		}
	})
}

func TestASiteSpeaksOnlyForItsOwnAgents(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c := m.Controller("a")
		site := intake.Site{
			Syndic: bus.SyndicPrefix + "far", Agents: 1, SpeaksFor: func(id string) bool { return id == "own" },
		}
		var delivery bus.Delivery
		for _, agent := range []string{"other", "own"} {
			event := jobs.Entry{Kind: jobs.KindEvent, Agent: agent, Instance: "first", Seq: 1, Tag: "news"}
			delivery.Records = append(delivery.Records, bus.Encode(event))
		}

		// A syndic that takes over sends the same again.
		for range 2 {
			verdicts, err := c.Intake.DeliverSite(t.Context(), site, delivery)
			meshtest.Check(t, err)
			expectStatuses(t, []bus.RecordStatus{verdicts[0].Status, verdicts[1].Status}, bus.Rejected, bus.Stored)
		}
		expectEvents(t, m, "own:news")
	})
}
