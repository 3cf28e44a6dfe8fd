package fuzz

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/protocol/bus"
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
		trees.MineQuery{Target: targeting.Target{Expr: "*"}, Names: []string{"grains", "private"}},
		trees.MineQuery{Target: targeting.Target{Type: targeting.Compound, Expr: "I@os:Debian or ( E@m.* and not S@10.0.0.0/8 )"}, Names: []string{"a", "b"}})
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

// FuzzAnswer replies with any bytes when the controller pulls a large request, or probes for a clone.
func FuzzAnswer(f *testing.F) {
	request := bus.Encode(trees.PillarRequest{Grains: someGrains(f)})
	f.Add(bus.Encode(map[string][]byte{"result": request}), len(request))
	f.Add(bus.Encode(map[string]map[string]string{"error": {"code": "refused", "message": "no"}}), bus.ChunkSize+1)
	s := newSender(f, senderID)
	answer := s.answerWithBytes(f, "parcel", "probe")
	f.Fuzz(func(t *testing.T, data []byte, size int) {
		answer.Store(&data)
		s.exchange(t, func(ctx context.Context) ([]byte, error) {
			return bus.AgentOp[parcel, body](trees.OpPillar).Call(ctx, s.link, parcel{"large", size})
		})
		s.exchange(t, func(ctx context.Context) ([]byte, error) {
			s.seq++
			return bus.AgentOp[bus.Hello, body](bus.OpHello).Call(ctx, s.link, bus.Hello{Instance: fmt.Sprint("clone", s.seq), Grains: someGrains(t)})
		})
	})
}

// parcel announces a request that is to be pulled.
type parcel struct {
	Name string `json:"name"`
	Size int    `json:"size"`
}

// answerWithBytes answers these requests, to any instance, with what it is then given.
func (s *sender) answerWithBytes(f *testing.F, ops ...string) *atomic.Pointer[[]byte] {
	var answer atomic.Pointer[[]byte]
	for _, op := range ops {
		_, err := s.raw.Subscribe("brine.down."+bus.Token(s.id)+".*."+op, func(msg *nats.Msg) { _ = msg.Respond(*answer.Load()) })
		must(f, err)
	}
	must(f, s.raw.Flush())
	return &answer
}
