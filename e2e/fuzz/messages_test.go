package fuzz

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/internal/trees"
	"github.com/brinemesh/brine/jobs"
	"github.com/brinemesh/brine/targeting"
)

func FuzzHello(f *testing.F) {
	fuzzRequest(f, senderID, bus.OpHello, bus.Hello{Instance: instance, Version: "1.0", Grains: someGrains(f), Address: "10.0.0.1", Saltenv: "base"})
}

func FuzzHeartbeat(f *testing.F) {
	fuzzRequest(f, senderID, bus.OpHeartbeat, bus.Heartbeat{Instance: instance, Clock: 1, Running: []string{string(ownJob)}, Unsent: []string{string(othersJob)}, Leaving: true})
}

func FuzzJobChunk(f *testing.F) {
	fuzzRequest(f, senderID, bus.OpJobChunk, bus.Chunk{Name: string(ownJob), Offset: 1}, bus.Chunk{Name: string(othersJob)})
}

func FuzzManifest(f *testing.F) {
	fuzzBulk(f, senderID, trees.OpManifest, trees.ManifestRequest{}, trees.ManifestRequest{Version: trees.Unpublished, Held: "old"})
}

func FuzzContent(f *testing.F) {
	hashOf := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	fuzzBulk(f, senderID, trees.OpContent,
		trees.ContentRequest{Hash: hashOf("welcome\n"), Offset: 2, Limit: 100},
		trees.ContentRequest{Hash: hashOf("password: " + secret), Limit: 100},
		trees.ContentRequest{Hash: "../pillar/secret.sls", Limit: 100})
}

func FuzzPillar(f *testing.F) {
	fuzzBulk(f, senderID, trees.OpPillar, trees.PillarRequest{Grains: someGrains(f), Saltenv: "base", Pillarenv: "base", Override: someGrains(f)})
}

func FuzzMinePut(f *testing.F) {
	entry := trees.MineEntry{Data: someGrains(f), Allow: &targeting.Target{Expr: "web*"}}
	fuzzBulk(f, senderID, trees.OpMinePut, trees.MineChange{Put: map[string]trees.MineEntry{"grains": entry}, Delete: []string{"old"}, Replace: true})
}

func FuzzMineGet(f *testing.F) {
	fuzzBulk(f, senderID, trees.OpMineGet,
		trees.MineQuery{Target: targeting.Target{Expr: "*"}, Names: []string{"grains"}},
		trees.MineQuery{Target: targeting.Target{Type: targeting.Compound, Expr: "I@os:Debian or ( E@m.* and not S@10.0.0.0/8 )"}, Names: []string{"a", "b"}})
}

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

func FuzzDelivery(f *testing.F) {
	fuzzRequest(f, senderID, bus.OpDeliver, bus.Delivery{Instance: instance, Records: someRecords(f, "")})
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
	var seq uint64
	f.Fuzz(func(t *testing.T, record []byte) {
		// Readers drop a number that they have seen, and would never meet what follows it.
		if entry, err := bus.Decode[jobs.Entry](record); err == nil {
			seq++
			entry.Seq = seq
			record = bus.Encode(entry)
		}
		s.deliver(t, record)
	})
}

// FuzzRecordChunk announces a large record, and answers the controller's request for it.
func FuzzRecordChunk(f *testing.F) {
	f.Add([]byte(someGrains(f)), len(someGrains(f)))
	f.Add([]byte("short"), bus.ChunkSize+1)
	s := newSender(f, senderID)
	var chunk atomic.Pointer[[]byte]
	must(f, bus.OpRecordChunk.Serve(s.link, func(bus.Chunk) ([]byte, error) { return *chunk.Load(), nil }))
	var seq uint64
	f.Fuzz(func(t *testing.T, data []byte, size int) {
		chunk.Store(&data)
		seq++
		s.deliver(t, bus.Encode(jobs.Entry{Kind: jobs.KindReturn, JID: ownJob, Instance: instance, Seq: seq, Size: size, Blob: "large"}))
	})
}

// FuzzEnvelope sends bytes that need not be CBOR at all, as any request.
func FuzzEnvelope(f *testing.F) {
	ops := []string{
		string(bus.OpHello), string(bus.OpHeartbeat), string(bus.OpDeliver), string(bus.OpJobChunk),
		string(trees.OpManifest), string(trees.OpContent), string(trees.OpPillar), string(trees.OpMinePut), string(trees.OpMineGet),
	}
	for op := range uint(len(ops)) {
		f.Add(op, bus.Encode(map[string]int{"size": 1 << 20}))
		f.Add(op, []byte("\xa2\x61v\x02\x65needs\x81\x63new"))
	}
	s := newSender(f, senderID)
	f.Fuzz(func(t *testing.T, op uint, data []byte) {
		s.exchange(t, func(ctx context.Context) ([]byte, error) {
			reply, err := s.raw.RequestWithContext(ctx, "brine.up."+senderID+"."+ops[op%uint(len(ops))], data)
			if err != nil {
				return nil, err
			}
			return reply.Data, nil
		})
	})
}
