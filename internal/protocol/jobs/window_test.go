package jobs

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/lang/proptest"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

func batchOf(targets int, batch Batch) *Report {
	job := &Job{Request: Request{Batch: &batch}}
	for i := range targets {
		job.Targets = append(job.Targets, fmt.Sprintf("%05d", i))
	}
	return NewReport(job)
}

func slotsFor(agents ...string) *Entry {
	return &Entry{Kind: KindSlot, Agents: agents, Deadline: time.Unix(1, 0)}
}

func TestAmounts(t *testing.T) {
	for text, want := range map[string]int{
		"3": 3, "0": 0, "25%": 7, "%10": 3, "2.5%": 0, "100%": 30, "99999999999999999999": 1<<31 - 1,
	} {
		if amount, err := ParseAmount(text); err != nil || amount.Of(30) != want {
			t.Errorf("%s of 30 is %d, %v", text, amount.Of(30), err)
		}
	}

	for _, text := range []string{"", "%", "-1", "1.5", "1e3", "NaN", "%1%", "3 ", "1.2.3%"} {
		if _, err := ParseAmount(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}

func TestABatchNamesWhatItsReaderNeeds(t *testing.T) {
	request := Request{Batch: &Batch{Size: "1"}}
	for name, data := range map[string][]byte{
		"job": bus.Encode(&Job{Request: request}), "submission": bus.Encode(Submission{Request: request}),
		"plain": bus.Encode(&Job{}),
	} {
		var envelope struct{ Needs []string }
		if err := cbor.Unmarshal(data, &envelope); err != nil ||
			slices.Contains(envelope.Needs, "batches") != (name != "plain") {
			t.Errorf("%s needs %v, %v", name, envelope.Needs, err)
		}
	}
}

// The entries come in any order, as they may from owners that know nothing of each other.
func TestNoEntriesCanBreakAWindow(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		size, tolerated := rapid.IntRange(1, 4).Draw(t, "size"), rapid.IntRange(0, 8).Draw(t, "tolerated")
		batch := Batch{
			Size: Amount(fmt.Sprint(size)), MaxFailures: Amount(fmt.Sprint(tolerated)),
			Canary:   rapid.IntRange(0, 2).Draw(t, "canary"),
			Failhard: rapid.Bool().Draw(t, "failhard"), SkipLost: rapid.Bool().Draw(t, "skip lost"),
		}

		r := batchOf(8, batch)
		anyAgent := rapid.SampledFrom(r.Job.Targets)

		// The model: what became of each agent that has had a slot or an outcome, and who holds a slot.
		fates, holders := map[string]string{}, map[string]bool{}
		paused, stalled, stopped := false, false, false
		count := func(wanted ...string) (n int) {
			for _, fate := range fates {
				if slices.Contains(wanted, fate) {
					n++
				}
			}
			return n
		}

		limit := func() int {
			if left := batch.Canary - count("done"); left > 0 {
				return min(size, left)
			}
			return size
		}

		blocked := func() bool { return len(holders)-count("running") >= limit() }
		end := func(fate string, e Entry, from ...string) func(*rapid.T) {
			return func(t *rapid.T) {
				e.Agent = anyAgent.Draw(t, "agent")
				if !slices.Contains(from, fates[e.Agent]) {
					return
				}

				r.Apply(&e)
				fates[e.Agent] = fate
				if fate != "lost" || batch.SkipLost {
					delete(holders, e.Agent)
				}
				if fate == "lost" || fate == "failed" {
					stopped = stopped || batch.Failhard || count("done") < batch.Canary || count("lost", "failed") > tolerated
				}
			}
		}

		t.Repeat(map[string]func(*rapid.T){
			"ask": func(t *rapid.T) {
				asked := rapid.SliceOfN(anyAgent, 1, 6).Draw(t, "agents")
				r.Apply(slotsFor(asked...))
				for _, agent := range asked {
					if fates[agent] == "" && !paused && !stopped && len(holders) < limit() {
						fates[agent], holders[agent] = "running", true
					}
				}
			},
			"succeed": end("done", Entry{Kind: KindReturn}, "running", "lost"),
			"fail":    end("failed", Entry{Kind: KindReturn, Retcode: 1}, "running", "lost"),
			"lose":    end("lost", Entry{Kind: KindOutcome, Outcome: Lost, Instance: "@owner"}, "running"),
			"decline": end("skipped", Entry{Kind: KindOutcome, Outcome: Undelivered, Instance: "agent"}, "running", "lost"),
			"pass over": func(t *rapid.T) {
				agent := anyAgent.Draw(t, "agent")
				r.Apply(&Entry{Kind: KindOutcome, Agent: agent, Outcome: Undelivered, Instance: "@owner"})
				if fates[agent] == "" {
					fates[agent] = "skipped"
				}
			},
			"pause": func(*rapid.T) { r.Apply(&Entry{Kind: KindPause}); paused = true },
			"stall": func(*rapid.T) {
				r.Apply(&Entry{Kind: KindPause, Outcome: Lost})
				if !paused && blocked() {
					paused, stalled = true, true
				}
			},
			"resume": func(*rapid.T) {
				r.Apply(&Entry{Kind: KindResume})
				if stalled && blocked() && !stopped {
					clear(holders)
				}
				paused, stalled = false, false
			},
			"": func(t *rapid.T) {
				for i, agent := range r.Job.Targets {
					if _, held := r.Slot(i); held != holders[agent] || r.Waits(i) != (fates[agent] == "") {
						t.Fatalf("%s is %q; its slot is held: %v", agent, fates[agent], held)
					}
				}

				got := r.Batch()
				want := BatchState{
					Done: count("done"), Running: count("running"), Failed: count("failed", "lost"),
					Skipped: count("skipped"), Waiting: 8 - len(fates),
					Window: size, Paused: got.Paused, Stalled: got.Stalled, Stopped: got.Stopped,
				}

				if got != want || len(holders) > size || (got.Stopped != "") != stopped ||
					(got.Paused != "") != (paused && !stopped && r.Pending() > 0) {
					t.Fatalf("got %+v, want %+v, paused %v, stopped %v", got, want, paused, stopped)
				}
			},
		})
	})
}

func TestNoSlotIsGrantedAfterACancel(t *testing.T) {
	r := batchOf(2, Batch{Size: "2"})
	r.Apply(&Entry{Kind: KindCancel, Reason: "root"})
	r.Apply(slotsFor(r.Job.Targets...))
	if r.Batch().Running != 0 || !strings.Contains(r.Batch().Stopped, "root") {
		t.Errorf("got %+v", r.Batch())
	}
}

func TestAFreedSlotWaits(t *testing.T) {
	r, start := batchOf(4, Batch{Size: "50%", Wait: time.Minute}), time.Unix(1000, 0)
	r.Apply(slotsFor(r.Job.Targets...))
	r.Apply(&Entry{Kind: KindReturn, Agent: r.Job.Targets[0], Time: start})
	r.Apply(&Entry{Kind: KindReturn, Agent: r.Job.Targets[1], Time: start.Add(time.Second)})
	for after, want := range map[time.Duration]int{59 * time.Second: 0, 60 * time.Second: 1, 61 * time.Second: 2} {
		free, next, _ := r.FreeSlots(start.Add(after))
		if free != want || want < 2 && !next.Equal(start.Add(after+time.Second)) {
			t.Errorf("after %v, %d are free, and the next at %v", after, free, next)
		}
	}
}

// BenchmarkWindow folds a whole batch, one agent at a time. The cost of each must not grow with their number.
func BenchmarkWindow(b *testing.B) {
	for _, targets := range []int{100, 10_000} {
		b.Run(fmt.Sprint(targets), func(b *testing.B) {
			for b.Loop() {
				r := batchOf(targets, Batch{Size: "1"})
				for _, agent := range r.Job.Targets {
					r.Apply(slotsFor(agent))
					r.Apply(&Entry{Kind: KindReturn, Agent: agent})
					r.FreeSlots(time.Time{})
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*targets), "ns/agent")
		})
	}
}
