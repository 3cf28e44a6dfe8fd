package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/brinemesh/brine/controller/internal/site"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// Site is a mesh beneath this one, as far as the intake must know it.
type Site struct {
	Syndic string
	// Agents is how many agents it has. With its controllers, it may send as much as one more would.
	Agents int
	// SpeaksFor is false for an id that belongs to this mesh or to another site.
	SpeaksFor func(agent string) bool
}

// DeliverSite stores a site's records in order, up to the first that must wait.
// They keep their agents' numbers, so every reader drops a repeat, whoever made it.
func (in *Intake) DeliverSite(
	ctx context.Context, from Site, delivery bus.Delivery,
) (verdicts []bus.Verdict, err error) {
	if err := in.checkDelivery(delivery); err != nil {
		return nil, err
	}
	delivery.Instance = site.Instance

	var taken batch
	for _, record := range delivery.Records {
		if in.repeats.has(from.Syndic, record) {
			verdicts = append(verdicts, bus.Verdict{Status: bus.Stored})
			taken.addRepeat(record)
			continue
		}

		entry, paced, err := in.checkRelayed(ctx, from, record)
		if err == nil && paced && (in.DiskQuota.AtCap() || !in.allow(from.Syndic, from.Agents+1, entry)) {
			err = errThrottled
		}
		if err == nil && entry.Size > 0 {
			err = in.fetch(ctx, from.Syndic, delivery, &entry)
		}
		verdict := in.verdict(from.Syndic, err)
		verdicts = append(verdicts, verdict)
		if verdict.Status == bus.Stored {
			taken.add(record, entry)
		} else if verdict.Status != bus.Rejected {
			break
		}
	}
	return verdicts, in.store(ctx, from.Syndic, taken)
}

func (in *Intake) checkRelayed(
	ctx context.Context, from Site, record []byte,
) (entry jobs.Entry, paced bool, err error) {
	claimed, err := decode(record)
	switch {
	case err != nil:
		return entry, false, err
	case claimed.Agent == "":
		entry, err = siteEvent(from, claimed)
		return entry, true, reject(err)
	case !from.SpeaksFor(claimed.Agent):
		return entry, false, reject(fmt.Errorf("the id %.300q is not this site's", claimed.Agent))
	}
	return in.rebuild(ctx, claimed.Agent, claimed, claimed.Run != nil)
}

// siteEvent files an event of a site's controllers under the site's name, so that nothing takes it for this mesh's own.
func siteEvent(from Site, claimed jobs.Entry) (jobs.Entry, error) {
	if claimed.Kind != jobs.KindEvent {
		return jobs.Entry{}, errors.New("it names no agent")
	}

	entry := jobs.Entry{
		Kind: jobs.KindEvent, Tag: "syndic/" + site.Name(from.Syndic) + "/" + claimed.Tag,
		Instance: from.Syndic + "/" + claimed.Instance, Seq: claimed.Seq, Data: claimed.Data,
	}

	if claimed.Size > 0 {
		entry.Data, entry.Size, entry.Blob = nil, claimed.Size, claimed.Blob
	}
	return entry, cmp.Or(jobs.CheckTag(claimed.Tag), jobs.CheckTag(entry.Tag))
}
