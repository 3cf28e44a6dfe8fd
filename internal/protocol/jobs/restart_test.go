package jobs

import "testing"

func TestAReturnThatAnnouncesARestartKeepsItsSlot(t *testing.T) {
	const first, second = "00000", "00001"
	restarting := func(batch Batch, retcode int) *Report {
		report := batchOf(2, batch)
		report.Apply(slotsFor(first))
		report.Apply(&Entry{Kind: KindReturn, Agent: first, Retcode: retcode, Restart: &Restart{What: "restart"}})

		// Neither a second owner's wish nor its verdict changes that.
		report.Apply(slotsFor(second))
		report.Apply(&Entry{Kind: KindOutcome, Agent: first, Outcome: Lost})
		if !report.Waits(1) || report.Results[0].Outcome != Pending {
			t.Fatalf("the slot was not held: %+v", report.Batch())
		}
		return report
	}
	missing := Entry{Kind: KindBack, Agent: first, Outcome: Lost, Reason: "did not come back"}

	for name, c := range map[string]struct {
		batch   Batch
		end     Entry
		retcode int
		stopped string
	}{
		"it is back":    {Batch{Size: "1", Canary: 1}, Entry{Kind: KindBack, Agent: first}, 0, ""},
		"it is not":     {Batch{Size: "1", MaxFailures: "5"}, missing, 1, first + " did not come back"},
		"it is skipped": {Batch{Size: "1", SkipLost: true}, missing, 1, ""},
		"a canary is never skipped": {
			Batch{Size: "1", SkipLost: true, Canary: 1}, missing, 1, "the canary " + first + " failed",
		},
		"an older controller has ended it": {Batch{Size: "1"}, Entry{Kind: KindDone}, 0, ""},
	} {
		report := restarting(c.batch, 0)
		report.Apply(&c.end)
		if got := report.Results[0]; got.Outcome != Returned || got.Retcode != c.retcode ||
			report.Batch().Stopped != c.stopped {
			t.Errorf("%s: got %+v in %+v", name, got, report.Batch())
		}
	}

	if restarting(Batch{Size: "1", Failhard: true}, 2).Batch().Stopped == "" {
		t.Error("a failure stops the batch only once its agent is back")
	}
}

func TestOnlyACanaryIsWatchedAfterAPlainCommand(t *testing.T) {
	report := batchOf(2, Batch{Size: "1", Canary: 1})
	for i, agent := range report.Job.Targets {
		report.Apply(slotsFor(agent))
		report.Apply(&Entry{Kind: KindReturn, Agent: agent, RanCommand: true})
		if held, _ := report.Held(i); held.MayRestart != (i == 0) {
			t.Errorf("agent %d is held as %+v", i, held)
		}
		report.Apply(&Entry{Kind: KindBack, Agent: agent})
	}
}

func TestFailuresCountWhileTheirAgentsRestart(t *testing.T) {
	report := batchOf(4, Batch{Size: "3", MaxFailures: "1"})
	agents := report.Job.Targets
	fail := func(agent string) {
		report.Apply(slotsFor(agent))
		report.Apply(&Entry{Kind: KindReturn, Agent: agent, Retcode: 1, Restart: &Restart{What: "restart"}})
	}

	fail(agents[0])
	report.Apply(&Entry{Kind: KindBack, Agent: agents[0]})
	if report.Batch().Stopped != "" {
		t.Errorf("one failure counts twice: %+v", report.Batch())
	}

	report = batchOf(4, Batch{Size: "3", MaxFailures: "1"})
	fail(agents[0])
	fail(agents[1])
	if report.Batch().Stopped == "" {
		t.Errorf("it goes on after two failures: %+v", report.Batch())
	}
}
