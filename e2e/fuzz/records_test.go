package fuzz

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func someRecords(f *testing.F, agent string) (records [][]byte) {
	scheduled := &jobs.Request{Calls: []jobs.Call{{Function: "test.ping", Kwargs: someGrains(f)}}, Schedule: "often", Metadata: someGrains(f)}
	for i, entry := range []jobs.Entry{
		{Kind: jobs.KindReturn, JID: ownJob, Data: someGrains(f), Retcode: 1, Retcodes: []int{1, 0}, Outputter: "highstate"},
		{Kind: jobs.KindReturn, JID: othersJob, Agent: "alice", Data: jobs.Text("forged")},
		{Kind: jobs.KindReturn, JID: "20260102150405000007", Run: scheduled, Data: jobs.Text("ran")},
		{Kind: jobs.KindOutcome, JID: ownJob, Outcome: jobs.Undelivered, Reason: "late"},
		{Kind: jobs.KindProgress, JID: ownJob, Tag: "1", Data: someGrains(f)},
		{Kind: jobs.KindOutput, JID: ownJob, Data: jobs.Text("line\n")},
		{Kind: jobs.KindEvent, Tag: "site/deployed", Cause: ownJob, Data: someGrains(f)},
	} {
		entry.Agent, entry.Instance, entry.Seq = cmp.Or(entry.Agent, agent), instance, uint64(i+1)
		records = append(records, bus.Encode(entry))
	}

	return records
}

// renumber gives a record the next number. Readers drop one that they have seen, and would never meet what follows it.
func (s *sender) renumber(record []byte) []byte {
	entry, err := bus.Decode[jobs.Entry](record)
	if err != nil {
		return record
	}
	s.seq++
	entry.Seq = s.seq
	return bus.Encode(entry)
}

func fuzzDelivery(f *testing.F, id string, op bus.AgentOp[body, body], records [][]byte) {
	fuzzBodies(f, id, func(ctx context.Context, s *sender, request body) (body, error) {
		var delivery bus.Delivery
		if cbor.Unmarshal(request, &delivery) == nil {
			for i, record := range delivery.Records {
				delivery.Records[i] = s.renumber(record)
			}
			request, _ = cbor.Marshal(delivery)
		}
		return op.Call(ctx, s.link, request)
	}, bus.Delivery{Instance: instance, Records: records})
}

func FuzzDelivery(f *testing.F) {
	fuzzDelivery(f, senderID, bus.AgentOp[body, body](bus.OpDeliver), someRecords(f, ""))
}

func (s *sender) deliver(t *testing.T, record []byte) {
	s.exchange(t, func(ctx context.Context) ([]byte, error) {
		verdicts, err := bus.OpDeliver.Call(ctx, s.link, bus.Delivery{Instance: instance, Records: [][]byte{record}})
		return fmt.Append(nil, verdicts), err
	})
}

func FuzzRecord(f *testing.F) {
	for _, record := range someRecords(f, "") {
		f.Add(record)
	}
	s := newSender(f, senderID)
	f.Fuzz(func(t *testing.T, record []byte) { s.deliver(t, s.renumber(record)) })
}

// FuzzRecordChunk announces a large record, and answers the controller's request for it.
func FuzzRecordChunk(f *testing.F) {
	f.Add([]byte(someGrains(f)), len(someGrains(f)))
	f.Add([]byte("short"), bus.ChunkSize+1)
	s := newSender(f, senderID)
	var chunk atomic.Pointer[[]byte]
	must(f, bus.OpRecordChunk.Serve(s.link, func(bus.Chunk) ([]byte, error) { return *chunk.Load(), nil }))
	f.Fuzz(func(t *testing.T, data []byte, size int) {
		chunk.Store(&data)
		s.deliver(t, s.renumber(bus.Encode(jobs.Entry{Kind: jobs.KindReturn, JID: ownJob, Instance: instance, Size: size, Blob: "large"})))
	})
}
