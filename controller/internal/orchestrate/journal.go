package orchestrate

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// committed is the state of an orchestration's work.
type committed struct {
	// Open holds the steps that have begun to act, by stepKey. It may still hold some that have a result.
	Open map[string]*step `json:"open"`
}

// step is what a successor needs of a state that has begun.
type step struct {
	// From is the ledger's position when it began, or 0 if the orchestration has no wait.
	From uint64 `json:"from,omitempty"`
	// Previous is the From of the step before it.
	Previous uint64 `json:"previous,omitempty"`
	// Local says that it acts on the controller itself.
	Local bool `json:"local,omitempty"`
	// IDs holds the id of each job that it starts, in turn. For a wait, an id is the time at which it began.
	IDs []jobs.ID `json:"acts,omitempty"`

	// reached counts the IDs that this owner has come to.
	reached int
}

// stepKey is short, as a tag may hold a whole script.
func stepKey(tag string) string {
	sum := sha256.Sum256([]byte(tag))
	return hex.EncodeToString(sum[:12])
}

// stepResult is a step with its result.
type stepResult struct {
	result *value.Dict
	from   uint64
	// events holds the keys of those that it used.
	events []string
}

// journal is what an orchestration has stored among its job's entries. A former owner may still add one, so each
// carries its writer's term, and the latest term counts.
type journal struct {
	// start is the position of the job itself.
	start   uint64
	plan    []*value.Dict
	planned bool
	ended   map[string]stepResult
}

func planEntry(id jobs.ID, term uint64, lowstate []*value.Dict) (jobs.Entry, error) {
	steps := value.NewList()
	for _, low := range lowstate {
		steps.Append(low)
	}

	data, err := value.EncodeCBOR(value.NewDict().Set("term", value.Int(term)).Set("steps", steps).
		Set("secrets", value.StrList(secret.In(steps))))
	if err == nil && len(data) > jobs.MaxReturn {
		err = fmt.Errorf("the rendered steps take %d bytes, over the limit of %d MiB", len(data), jobs.MaxReturn>>20)
	}
	return jobs.Entry{Kind: jobs.KindPlan, JID: id, Data: data}, err
}

// resultEntries returns the entries of a step's result, ending with its progress event. That event serves a successor
// too, unless the result holds a secret: then it is masked, and the exact result goes in an entry of KindPlan, which no
// user is shown.
func resultEntries(job *jobs.Job, term uint64, tag string, step stepResult, total int) ([]jobs.Entry, error) {
	number, _ := step.result.At("__run_num__").(value.Int)
	progress := jobs.Entry{Kind: jobs.KindProgress, JID: job.ID, Agent: job.Targets[0], Tag: strconv.Itoa(int(number))}
	exact := value.NewDict().Set("ret", step.result).Set("len", value.Int(total)).Set("term", value.Int(term)).
		Set("step", value.Str(tag)).Set("from", value.Int(step.from)).Set("events", value.StrList(step.events))

	var err error
	masked := secret.Dict(step.result)
	if value.Equal(masked, step.result) && secret.Text(tag) == tag {
		progress.Data, err = value.EncodeCBOR(exact)
		return []jobs.Entry{progress}, err
	}

	progress.Data, err = value.EncodeCBOR(value.NewDict().Set("ret", masked).Set("len", value.Int(total)))
	if err != nil {
		return nil, err
	}
	data, err := value.EncodeCBOR(exact.Set("secrets", value.StrList(secret.In(step.result))))
	return []jobs.Entry{{Kind: jobs.KindPlan, JID: job.ID, Data: data}, progress}, err
}

func readJournal(ctx context.Context, ledger *jobs.Ledger, id jobs.ID) (*journal, error) {
	reader, err := ledger.Follow(id, 0)
	if err != nil {
		return nil, err
	}
	defer reader.Close()

	j := &journal{ended: map[string]stepResult{}}
	// terms has the plan's under the empty tag.
	terms := map[string]value.Int{}
	err = reader.CatchUp(ctx, func(e jobs.Entry) error {
		if e.Kind == jobs.KindJob {
			j.start = e.Position
		}
		if e.Kind != jobs.KindPlan && e.Kind != jobs.KindProgress {
			return nil
		}
		if err := ledger.Load(ctx, &e); err != nil {
			return err
		}
		fields, err := value.DecodeCBORDict(e.Data)
		if err != nil {
			return bus.Errorf(bus.Refused, "the stored progress cannot be read: %v", err)
		}

		// A successor renders nothing, so this is how it learns what to mask.
		secret.NoteValue(ctx, fields.At("secrets"))
		tag, _ := fields.At("step").(value.Str)
		if term, _ := fields.At("term").(value.Int); term > terms[string(tag)] {
			terms[string(tag)] = term
			j.take(string(tag), fields)
		}
		return nil
	})
	return j, err
}

func (j *journal) take(tag string, fields *value.Dict) {
	if steps, isPlan := value.Sequence(fields.At("steps")); isPlan {
		j.plan, j.planned = make([]*value.Dict, len(steps)), true
		for i, low := range steps {
			j.plan[i], _ = low.(*value.Dict)
		}
		return
	}

	from, _ := fields.At("from").(value.Int)
	step := stepResult{from: uint64(from)}
	step.result, _ = fields.At("ret").(*value.Dict)
	keys, _ := value.Sequence(fields.At("events"))
	for _, key := range keys {
		step.events = append(step.events, value.Text(key))
	}
	j.ended[tag] = step
}
