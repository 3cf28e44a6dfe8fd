package access

import (
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func TestAJobWithoutAKeyBelongsToWhoeverHadItsNameThen(t *testing.T) {
	issued := time.Now()
	reader := &jobs.Asker{ID: "user:ann", Key: "second", Since: issued}
	for _, c := range []struct {
		asker jobs.Asker
		after time.Duration
		want  ReadScope
	}{
		{jobs.Asker{ID: "user:ann"}, time.Second, Whole},
		{jobs.Asker{ID: "user:ann"}, -time.Second, Nothing},
		{jobs.Asker{ID: "user:bob"}, time.Second, Nothing},
		// With a key, no clock has a say.
		{jobs.Asker{ID: "user:ann", Key: "second"}, -time.Hour, Whole},
		{jobs.Asker{ID: "user:ann", Key: "other"}, time.Hour, Nothing},
	} {
		job := &jobs.Job{Asker: &c.asker, Created: issued.Add(c.after)}
		summary := jobs.NewReport(job).Summary()
		if ScopeOf(reader, job) != c.want || ScopeOfSummary(reader, &summary) != c.want {
			t.Errorf("%+v: the job gives %v, and its summary %v", c, ScopeOf(reader, job), ScopeOfSummary(reader, &summary))
		}
	}
}
