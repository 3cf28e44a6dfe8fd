package orchestrate

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// usedEvents lets each event serve one wait. It is safe for concurrent use.
type usedEvents struct {
	mu sync.Mutex
	// by holds the tag of the wait that each event served.
	by map[string]string
}

// eventKey is the same for both copies of a record that was sent twice.
func eventKey(e *jobs.Entry) string {
	if e.Instance == "" {
		return string(e.JID)
	}
	return fmt.Sprintf("%s/%s/%d", e.Agent, e.Instance, e.Seq)
}

// passOn passes an event to a wait, unless another has used it. A wait that is retried sees its own again.
func (u *usedEvents) passOn(key string, wait function.Wait, data *value.Dict) (enough bool) {
	u.mu.Lock()
	defer u.mu.Unlock()

	if user, taken := u.by[key]; taken && user != wait.Step {
		return false
	}

	used, enough := wait.Take(data)
	if used {
		u.noteLocked(key, wait.Step)
	}
	return enough
}

func (u *usedEvents) noteLocked(key, step string) {
	if u.by == nil {
		u.by = map[string]string{}
	}
	u.by[key] = step
}

func (u *usedEvents) note(keys []string, step string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, key := range keys {
		u.noteLocked(key, step)
	}
}

func (u *usedEvents) of(step string) (keys []string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for key, user := range u.by {
		if user == step {
			keys = append(keys, key)
		}
	}
	return keys
}

// position returns that of the ledger's last entry. It outlasts an election.
func (o *Orchestrator) position(ctx context.Context) (uint64, error) {
	for {
		last, err := o.Store.Log.Last(ctx, "")
		if err == nil || !retry.Pause(ctx, retryEvery) {
			return last.Seq, err
		}
	}
}

var errEnough = errors.New("the wait has had its events")

// await reads the events after a position. Its timeout counts from began, but it reads what is stored before it gives
// up.
func (o *Orchestrator) await(
	ctx context.Context, wait function.Wait, after uint64, began time.Time, used *usedEvents,
) (bool, error) {
	reader, err := o.Ledger.Follow("", after)
	if err != nil {
		return false, err
	}
	defer reader.Close()

	take := func(e jobs.Entry) error {
		data, err := o.eventData(ctx, &e, wait.Tags)
		for bus.CodeOf(err) == bus.Unavailable && retry.Pause(ctx, retryEvery) {
			data, err = o.eventData(ctx, &e, wait.Tags)
		}
		if data != nil && used.passOn(eventKey(&e), wait, data) {
			return errEnough
		}
		return err
	}

	for deadline := began.Add(wait.Timeout); err == nil && time.Now().Before(deadline); {
		err = reader.Each(ctx, time.Until(deadline), take)
	}

	if err == nil {
		err = reader.CatchUp(ctx, take)
	}
	if errors.Is(err, errEnough) {
		return true, nil
	}
	return false, err
}

// eventData returns nil unless the entry is an event whose tag fits the glob.
func (o *Orchestrator) eventData(ctx context.Context, e *jobs.Entry, tags string) (*value.Dict, error) {
	event, err := o.Ledger.Event(ctx, e)
	if err != nil || event.Tag == "" || !glob.Match(tags, event.Tag) {
		return nil, err
	}
	if e.Blob != "" && e.Data == nil {
		if err := o.Ledger.Load(ctx, e); err != nil {
			return nil, err
		}
		return o.eventData(ctx, e, tags)
	}

	data, _ := value.Readable(event.Data).(*value.Dict)
	return data, nil
}
