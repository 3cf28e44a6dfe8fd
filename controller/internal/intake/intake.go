// Package intake checks what agents report, and stores it.
//
// Agents are not trusted. An entry is rebuilt here from the fields that its kind
// may have, under the id that the subject gave.
//
// Deliveries are handled concurrently. The records of one are stored in order, and its sender is answered
// only once they are on disk. A record may be stored twice; readers keep the first.
package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"github.com/brinemesh/brine/controller/internal/history"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

const (
	maxRecordsPerDelivery = 1024
	// An event costs one token of an agent's rate, and one more for each bytesPerToken.
	bytesPerToken = 16 << 10
	burstSeconds  = 10
	recentJobs    = 16
)

// Options configure an Intake.
type Options struct {
	Ledger    *jobs.Ledger
	Blobs     *bus.Blobs
	Hub       *bus.AgentHub
	DiskQuota *history.DiskQuota
	// EventRate is how many events a second one agent may store.
	EventRate float64
	// OnVerdicts, if set, hears the verdicts on each delivery.
	OnVerdicts func([]bus.Verdict)
	Log        zerolog.Logger
}

// Intake is safe for concurrent use.
type Intake struct {
	Options

	rejected atomic.Int64
	notice   daemon.Notice
	repeats  repeats
	// uploads holds the *upload of each record that is being pulled, by the name of its blob.
	uploads sync.Map

	mu       sync.Mutex
	limiters map[string]*rate.Limiter
	// blobs counts the uploads of over bus.MaxInline, and blobsOf those of each sender.
	blobs   int
	blobsOf map[string]int
	// settled holds the latest jobs that each agent has settled, at most recentJobs.
	settled map[string][]jobs.ID
}

// New returns an intake.
func New(options Options) *Intake {
	return &Intake{
		Options: options, limiters: map[string]*rate.Limiter{}, blobsOf: map[string]int{}, settled: map[string][]jobs.ID{},
	}
}

var errThrottled = errors.New("over agent_event_rate")

// Deliver stores an agent's records, and returns a verdict on each.
func (in *Intake) Deliver(ctx context.Context, agent string, delivery bus.Delivery) ([]bus.Verdict, error) {
	if err := in.checkDelivery(delivery); err != nil {
		return nil, err
	}

	verdicts := make([]bus.Verdict, len(delivery.Records))
	var taken batch
	var storeErr error

	// At the size cap a small return is still stored: it finishes the job that trimming cannot get past.
	throttled := in.DiskQuota.AtCap()
	for i, record := range delivery.Records {
		if storeErr != nil {
			verdicts[i] = in.verdict(agent, storeErr) // the rest would only wait for the store in turn
			continue
		}
		if in.repeats.has(agent, record) {
			verdicts[i].Status = bus.Stored
			taken.addRepeat(record)
			continue
		}

		entry, paced, err := in.check(ctx, agent, record)

		// Once one record is throttled, so are the later ones that count against the rate, which keeps them in order.
		if err == nil && paced && (throttled || !in.allow(agent, 1, entry)) {
			err, throttled = errThrottled, true
		}
		if err == nil && entry.Size > 0 {
			err = in.fetch(ctx, agent, delivery, &entry)
		}

		verdicts[i] = in.verdict(agent, err)
		switch verdicts[i].Status {
		case bus.Stored:
			taken.add(record, entry)
		case bus.Retry:
			storeErr = err
		}
	}

	if err := in.store(ctx, agent, taken); err != nil {
		return nil, err
	}
	if in.OnVerdicts != nil {
		in.OnVerdicts(verdicts)
	}
	return verdicts, nil
}

func (in *Intake) checkDelivery(delivery bus.Delivery) error {
	if len(delivery.Records) > maxRecordsPerDelivery {
		return bus.Errorf(bus.Refused, "a delivery holds at most %d records", maxRecordsPerDelivery)
	}
	return in.DiskQuota.CheckDisk()
}

func (in *Intake) verdict(agent string, err error) bus.Verdict {
	switch {
	case err == nil:
		return bus.Verdict{Status: bus.Stored}
	case errors.Is(err, errThrottled):
		return bus.Verdict{Status: bus.Throttled, Reason: err.Error()}
	case !errors.Is(err, errRejected):
		return bus.Verdict{Status: bus.Retry, Reason: err.Error()}
	}

	if count := in.rejected.Add(1); in.notice.Fresh(agent) {
		in.Log.Warn().Str("agent", agent).Err(err).Int64("since_start", count).Msg("an agent's record is not stored")
	}
	return bus.Verdict{Status: bus.Rejected, Reason: err.Error()}
}

var errRejected = errors.New("refused")

func reject(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %v", errRejected, err) //nolint:errorlint // the cause's own code must not show through
}

// check returns the entry to store, and whether it counts against the agent's rate.
func (in *Intake) check(ctx context.Context, agent string, record []byte) (entry jobs.Entry, paced bool, err error) {
	claimed, err := decode(record)
	if err != nil {
		return entry, false, err
	}
	return in.rebuild(ctx, agent, claimed, false)
}

func decode(record []byte) (jobs.Entry, error) {
	claimed, err := bus.Decode[jobs.Entry](record)
	if _, newer := errors.AsType[*bus.UnsupportedError](err); newer {
		return claimed, err // a newer controller can store it
	}
	if err == nil {
		err = checkSizes(&claimed)
	}
	return claimed, reject(err)
}

// rebuild is check for a decoded record. foreign says that its jid is another mesh's, and means no job here.
func (in *Intake) rebuild(
	ctx context.Context, agent string, claimed jobs.Entry, foreign bool,
) (entry jobs.Entry, paced bool, err error) {
	if err := jobs.CheckInstance(claimed.Instance); err != nil {
		return entry, false, reject(err)
	}

	entry = jobs.Entry{Kind: claimed.Kind, Agent: agent, Instance: claimed.Instance, Seq: claimed.Seq, Data: claimed.Data}
	if claimed.Size > 0 {
		entry.Data, entry.Size, entry.Blob = nil, claimed.Size, claimed.Blob
	}

	switch claimed.Kind {
	case jobs.KindEvent:
		entry.Tag = claimed.Tag
		if claimed.Cause.Check() == nil {
			entry.Cause = claimed.Cause
		}
		return entry, true, reject(jobs.CheckAgentTag(claimed.Tag, agent))
	case jobs.KindReturn:
		entry.Restart, entry.MayRestart = claimed.Restart.Bounded(), claimed.MayRestart
		entry.RanCommand = claimed.RanCommand
		entry.Retcode, entry.Retcodes, entry.Outputter = claimed.Retcode, claimed.Retcodes, claimed.Outputter
		entry.Trees = claimed.Trees
	case jobs.KindOutcome:
		entry.Outcome, entry.Reason = claimed.Outcome, claimed.Reason
		if entry.Outcome != jobs.Undelivered && entry.Outcome != jobs.Cancelled {
			return entry, false, reject(fmt.Errorf("an agent cannot report the outcome %.40q", entry.Outcome))
		}
	case jobs.KindBack:
		// An agent may say that its restart has failed. That it is back, only a controller says.
		entry.Outcome, entry.Reason = jobs.Lost, cmp.Or(claimed.Reason, "did not restart")
	case jobs.KindProgress:
		entry.Tag = claimed.Tag
		if bus.Token(entry.Tag) != entry.Tag {
			return entry, false, reject(errors.New("a step's name has letters and digits only"))
		}
	case jobs.KindOutput:
	default:
		return entry, false, reject(fmt.Errorf("an agent cannot report an entry of kind %.40q", claimed.Kind))
	}

	entry.JID = claimed.JID
	paced, err = in.placeInJob(ctx, &entry, claimed.Run, foreign)
	return entry, paced, err
}

func checkSizes(e *jobs.Entry) error {
	limit := jobs.MaxEvent
	if e.Kind == jobs.KindReturn {
		limit = jobs.MaxReturn
	}

	longestName := max(len(e.Tag), len(e.Reason), len(e.Outputter), len(e.Blob), len(e.Instance), len(e.Trees),
		len(e.Retcodes))
	switch {
	case e.Size < 0 || e.Size > limit:
		return fmt.Errorf("it takes %d bytes, over the limit of %d MiB", e.Size, limit>>20)
	case len(e.Data) > bus.MaxInline || e.Run != nil && len(bus.Encode(e.Run)) > bus.MaxInline:
		return fmt.Errorf("over %d bytes must be sent in chunks", bus.MaxInline)
	case longestName > jobs.MaxName:
		return fmt.Errorf("a name in it is over the limit of %d bytes", jobs.MaxName)
	}
	return nil
}

// placeInJob makes sure that the entry is about a job of the agent's, or makes it a run of its own.
func (in *Intake) placeInJob(
	ctx context.Context, entry *jobs.Entry, run *jobs.Request, foreign bool,
) (paced bool, err error) {
	if err := entry.JID.Check(); err != nil {
		return false, reject(err)
	}
	if !entry.JID.IsRun() && !foreign {
		job, err := in.Ledger.JobForCertain(ctx, entry.JID)
		switch {
		case err == nil && job.IsFor(entry.Agent):
			settles := entry.Kind == jobs.KindReturn || entry.Kind == jobs.KindOutcome
			return !settles || in.isRepeat(entry), nil
		case err == nil:
			return false, reject(fmt.Errorf("job %s was not sent to this agent", entry.JID))
		case bus.CodeOf(err) != bus.NotFound:
			return false, err
		}
		run = nil // the job has left the history, and its return is kept all the same
	}

	if entry.Kind != jobs.KindReturn {
		return false, reject(fmt.Errorf("job %s is not in the history", entry.JID))
	}

	entry.Run = &jobs.Request{Calls: []jobs.Call{{Function: jobs.UnknownFunction}}}
	if run != nil && run.Check() == nil {
		entry.Run = &jobs.Request{
			Calls: run.Calls, User: run.User, Metadata: run.Metadata, Schedule: run.Schedule, Trigger: run.Trigger,
		}
	}

	entry.Run.Target = targeting.Target{Expr: entry.Agent}
	return true, nil
}

// isRepeat reports whether an agent has settled this job before, or may have. Repeats count against the rate, so that a
// first return to one of its latest jobs never has to.
func (in *Intake) isRepeat(entry *jobs.Entry) bool {
	in.mu.Lock()
	defer in.mu.Unlock()

	latest := in.settled[entry.Agent]
	i, seen := slices.BinarySearch(latest, entry.JID)
	if seen || i == 0 && len(latest) == recentJobs {
		return true
	}

	latest = slices.Insert(latest, i, entry.JID)
	in.settled[entry.Agent] = latest[max(0, len(latest)-recentJobs):]
	return false
}

// allow takes an entry out of the rate of a sender that stands for so many agents.
func (in *Intake) allow(agent string, agents int, entry jobs.Entry) bool {
	in.mu.Lock()
	defer in.mu.Unlock()

	limiter := in.limiters[agent]
	limit := in.EventRate * float64(agents)
	burst := int(limit*burstSeconds) + 1
	if limiter == nil {
		limiter = rate.NewLimiter(rate.Limit(limit), burst)
		in.limiters[agent] = limiter
	} else if limiter.Limit() != rate.Limit(limit) {
		limiter.SetLimit(rate.Limit(limit))
		limiter.SetBurst(burst)
	}

	// An entry that costs more than a whole burst would never pass.
	tokens := 1 + (len(entry.Data)+entry.Size)/bytesPerToken
	return limiter.AllowN(time.Now(), min(tokens, limiter.Burst()))
}
