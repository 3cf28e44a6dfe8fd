package bus

import (
	"context"
	"crypto/rand"
	"io"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// MaxBulk bounds the reply of a BulkOp. A request has room for a job's arguments and an agent's grains.
	MaxBulk        = 64 << 20
	maxBulkRequest = 17 << 20
	// requestPatience is how long an agent may take over all the chunks of a request.
	requestPatience = 5 * time.Minute
	// parcelPatience is how long the other side may take over one chunk.
	parcelPatience = 30 * time.Second
)

// BulkOp is an agent's request that, like its reply, may be too large for one
// message. The receiver then pulls it from the sender, a chunk at a time.
type BulkOp[Request, Reply any] string

// parcel holds encoded data, or says where Size bytes of it are to be pulled.
type parcel struct {
	Data []byte `json:"data,omitempty"`
	Name string `json:"name,omitempty"`
	Size int    `json:"size,omitempty"`
}

// wholeParcel fits a chunk of a file with what surrounds it.
const wholeParcel = ChunkSize + ChunkSize/2

func wrap(data []byte) (parcel, error) {
	switch {
	case len(data) > MaxBulk:
		return parcel{}, Errorf(Refused, "the data takes %d bytes, over the limit of %d MiB", len(data), MaxBulk>>20)
	case len(data) > wholeParcel:
		return parcel{Name: rand.Text(), Size: len(data)}, nil
	}
	return parcel{Data: data}, nil
}

func (p parcel) open(ctx context.Context, fetch func(context.Context, Chunk) ([]byte, error)) ([]byte, error) {
	if p.Size == 0 {
		return p.Data, nil
	}
	if p.Size < 0 || p.Size > MaxBulk || Token(p.Name) != p.Name {
		return nil, Errorf(Refused, "the data is misnamed, or over the limit of %d MiB", MaxBulk>>20)
	}
	return io.ReadAll(Pull(p.Name, p.Size, func(chunk Chunk) ([]byte, error) {
		ctx, cancel := context.WithTimeout(ctx, parcelPatience)
		defer cancel()
		return fetch(ctx, chunk)
	}))
}

// The receiver of a parcel pulls it with these. A request's is offered as if by an instance of the parcel's name.
const pullRequest InstanceOp[Chunk, []byte] = "parcel"

func pullReply(name string) AgentOp[Chunk, []byte] { return AgentOp[Chunk, []byte]("parcel." + name) }

// Call makes the request of some controller. It waits for the answer to begin for as long as patience.
func (op BulkOp[Request, Reply]) Call(ctx context.Context, link *AgentLink, patience time.Duration, request Request) (reply Reply, err error) {
	data := Encode(request)
	sent, err := wrap(data)
	if err != nil {
		return reply, err
	}
	if sent.Size > 0 {
		offer, err := link.conn.Subscribe(pullRequest.subject(link.lanes, link.id, sent.Name), func(msg *nats.Msg) {
			_ = msg.Respond(handle(msg.Data, func(chunk Chunk) ([]byte, error) { return chunk.Of(data), nil }))
		})
		if err != nil {
			return reply, err
		}
		defer offer.Unsubscribe() //nolint:errcheck // fails only once the connection is closed
	}
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	received, err := AgentOp[parcel, parcel](op).Call(asking, link, sent)
	if err != nil {
		return reply, err
	}
	answered, err := received.open(ctx, func(ctx context.Context, chunk Chunk) ([]byte, error) {
		return pullReply(chunk.Name).Call(ctx, link, chunk)
	})
	if err != nil {
		return reply, err
	}
	return decodeAnswer[Reply](answered)
}

// Serve shares the request with the other controllers until ctx ends. Each runs in its own goroutine.
func (op BulkOp[Request, Reply]) Serve(ctx context.Context, hub *AgentHub, handler func(context.Context, string, Request) (Reply, error)) error {
	return AgentOp[parcel, parcel](op).Serve(ctx, hub, func(ctx context.Context, agent string, received parcel) (parcel, error) {
		if received.Size > maxBulkRequest {
			return parcel{}, Errorf(Refused, "the request takes %d bytes, over the limit of %d MiB", received.Size, maxBulkRequest>>20)
		}
		pulling, cancel := context.WithTimeout(ctx, requestPatience)
		defer cancel()
		request, err := received.open(pulling, func(ctx context.Context, chunk Chunk) ([]byte, error) {
			return pullRequest.Call(ctx, hub, agent, chunk.Name, chunk)
		})
		if err != nil {
			return parcel{}, err
		}
		data := handle(request, func(request Request) (Reply, error) { return handler(ctx, agent, request) })
		sent, err := wrap(data)
		if err == nil && sent.Size > 0 {
			err = hub.offer(ctx, agent, sent.Name, data)
		}
		return sent, err
	})
}

// offer lets one agent pull data, once and in order. It takes one of the agent's slots meanwhile.
func (h *AgentHub) offer(ctx context.Context, agent, name string, data []byte) error {
	if !h.enter(agent, 1) {
		return Errorf(Unavailable, "over %d requests at once", h.maxRequests)
	}
	sub, err := h.conn.SubscribeSync(h.up(agent, string(pullReply(name))))
	if err != nil {
		h.enter(agent, -1)
		return err
	}
	go func() {
		defer h.enter(agent, -1)
		defer sub.Unsubscribe() //nolint:errcheck // fails only once the connection is closed
		for offset := 0; offset < len(data); offset += ChunkSize {
			msg, err := nextWithin(ctx, sub, parcelPatience)
			if err != nil || !strings.HasPrefix(msg.Reply, h.down(agent, "inbox.")) {
				return
			}
			_ = h.conn.Publish(msg.Reply, encodeAnswer(Chunk{Offset: offset}.Of(data), nil))
		}
	}()
	return nil
}
