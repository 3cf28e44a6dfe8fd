package bus

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// MaxBulk bounds the reply of a BulkOp. A request has room for a job's arguments and an agent's grains.
	MaxBulk        = 64 << 20
	maxBulkRequest = 17 << 20
	// requestTimeout is how long a controller is waited for while it works on a request.
	requestTimeout = 5 * time.Minute
	// maxBulkCalls is how many an agent makes at once, which leaves it slots for heartbeats and returns.
	maxBulkCalls = maxRequestsPerAgent / 2
)

// BulkOp is an agent's request that, like its reply, may be too large for one message,
// or for the line to take at once. The receiver then pulls it from the sender.
type BulkOp[Request, Reply any] string

// payload holds encoded data, or says where Size bytes of it are to be pulled.
type payload struct {
	Data []byte `json:"data,omitempty"`
	Name string `json:"name,omitempty"`
	Size int    `json:"size,omitempty"`

	// Fits, in a request, is the largest reply to send whole. It also says that the sender keeps to a Chunk's Limit.
	Fits int `json:"fits,omitempty"`
	// Paced, in a reply, says that too.
	Paced bool `json:"paced,omitempty"`
	// From, in a request, is how much its sender holds of the reply to an earlier attempt, and Sum is
	// the SHA-256 of that. A reply that starts with the same bytes repeats From, and is pulled from there.
	From int    `json:"from,omitempty"`
	Sum  []byte `json:"sum,omitempty"`
}

func wrap(data []byte, fits int) (payload, error) {
	switch {
	case len(data) > MaxBulk:
		return payload{}, Errorf(Refused, "the data takes %d bytes, over the limit of %d MiB", len(data), MaxBulk>>20)
	case len(data) > fits:
		return payload{Name: rand.Text(), Size: len(data)}, nil
	}
	return payload{Data: data}, nil
}

// pull adds the rest of a payload's data to what is held of it. After an error, held has all that came.
func (p payload) pull(
	ctx context.Context, held *[]byte, pace *pace, fetch func(context.Context, Chunk) ([]byte, error),
) error {
	if p.Size < 0 || p.Size > MaxBulk || Token(p.Name) != p.Name {
		return Errorf(Refused, "the data is misnamed, or over the limit of %d MiB", MaxBulk>>20)
	}

	take := func(data []byte) error {
		*held = append(*held, data...)
		return nil
	}
	return transfer{name: p.Name, from: len(*held), to: p.Size, pace: pace, fetch: fetch, take: take}.run(ctx)
}

// pullRequest and pullReply are how the receiver of a payload pulls it. A request's payload is served under its name,
// in the place that an instance id has in other subjects.
const pullRequest InstanceOp[Chunk, []byte] = "parcel"

func pullReply(name string) AgentOp[Chunk, []byte] { return AgentOp[Chunk, []byte]("parcel." + name) }

// Partial is what has come of a reply whose transfer broke off. The zero Partial is nothing.
type Partial struct {
	data []byte
}

// Size returns how many bytes it holds.
func (p *Partial) Size() int { return len(p.data) }

// Call makes the request of some controller. It gives up after timeout without progress, as AgentOp.AskWhole does.
func (op BulkOp[Request, Reply]) Call(
	ctx context.Context, link *AgentLink, timeout time.Duration, request Request,
) (Reply, error) {
	return op.Resume(ctx, link, timeout, request, new(Partial))
}

// Resume is Call for a request that may be made again, over any link and of any
// controller. If the reply then starts with what partial holds, only the rest is sent.
func (op BulkOp[Request, Reply]) Resume(
	ctx context.Context, link *AgentLink, timeout time.Duration, request Request, partial *Partial,
) (reply Reply, err error) {
	if link.bulkSlots != nil {
		select {
		case link.bulkSlots <- struct{}{}:
			defer func() { <-link.bulkSlots }()
		case <-ctx.Done():
			return reply, noAnswer(ctx.Err())
		}
	}

	answer, err := link.exchangePayloads(ctx, string(op), timeout, Encode(request), partial)
	if err != nil {
		return reply, err
	}
	return decodeAnswer[Reply](answer)
}

// exchangePayloads is exchange for a request and an answer of any size.
func (l *AgentLink) exchangePayloads(
	ctx context.Context, op string, timeout time.Duration, request []byte, partial *Partial,
) ([]byte, error) {
	// Calls that are made together share the line.
	sharing := max(len(l.bulkSlots), 1)
	sent, err := wrap(request, max(l.upward.fits()/sharing, smallestPiece))
	if err != nil {
		return nil, err
	}
	sent.Fits = max(l.downward.fits()/sharing, smallestPiece)
	if partial.Size() > 0 {
		sum := sha256.Sum256(partial.data)
		sent.From, sent.Sum = partial.Size(), sum[:]
	}

	if sent.Size > 0 {
		serve := responder(func(chunk Chunk) ([]byte, error) { return chunk.Of(request), nil })
		pulls, err := l.conn.Subscribe(pullRequest.subject(l.subjectPrefixes, l.id, sent.Name), serve)
		if err != nil {
			return nil, err
		}
		defer pulls.Unsubscribe() //nolint:errcheck // fails only once the connection is closed
	}

	received, err := AgentOp[payload, payload](op).AskWhole(ctx, l, timeout, sent)
	if err != nil || received.Size == 0 {
		return received.Data, err
	}
	return l.pullAnswer(ctx, timeout, received, partial)
}

func (l *AgentLink) pullAnswer(
	ctx context.Context, timeout time.Duration, answer payload, partial *Partial,
) ([]byte, error) {
	// The reply does not start with what an earlier attempt left.
	if answer.From == 0 {
		*partial = Partial{}
	}

	pace := &l.downward
	if !answer.Paced {
		pace = nil
	}

	err := answer.pull(ctx, &partial.data, pace, func(ctx context.Context, chunk Chunk) ([]byte, error) {
		return pullReply(chunk.Name).AskWhole(ctx, l, timeout, chunk)
	})
	if err != nil {
		return nil, err
	}

	data := partial.data
	*partial = Partial{}
	return data, nil
}

// Serve shares the request with the other controllers until ctx ends. Each runs in its own goroutine.
func (op BulkOp[Request, Reply]) Serve(
	ctx context.Context, hub *AgentHub, handler func(context.Context, string, Request) (Reply, error),
) error {
	return hub.servePayloads(ctx, string(op), maxBulkRequest, func(agent string, data []byte, working *keepAlive) []byte {
		// A handler that hangs, as on a dead mount, must not keep the agent for ever.
		hung := time.AfterFunc(requestTimeout, working.stop)
		defer hung.Stop()

		return handle(data, func(request Request) (Reply, error) { return handler(ctx, agent, request) })
	})
}

// servePayloads answers requests of up to limit bytes that come in payloads.
func (h *AgentHub) servePayloads(ctx context.Context, op string, limit int, answer answerFunc) error {
	return h.serveWithKeepAlive(ctx, op, func(agent string, data []byte, working *keepAlive) []byte {
		return handle(data, func(received payload) (payload, error) {
			request, err := h.openPayload(ctx, agent, received, limit)
			if err != nil {
				return payload{}, err
			}
			return h.wrapAnswer(ctx, agent, received, answer(agent, request, working))
		})
	})
}

func (h *AgentHub) openPayload(ctx context.Context, agent string, received payload, limit int) ([]byte, error) {
	if received.Size == 0 {
		return received.Data, nil
	}
	if received.Size > limit {
		return nil, Errorf(Refused, "the request takes %d bytes, over the limit of %d MiB", received.Size, limit>>20)
	}

	var request []byte
	err := received.pull(ctx, &request, paceIf(received.Fits > 0), func(ctx context.Context, chunk Chunk) ([]byte, error) {
		return pullRequest.Call(ctx, h, agent, chunk.Name, chunk)
	})
	return request, err
}

// wrapAnswer returns the payload for an answer, and serves its data if it is to be pulled.
func (h *AgentHub) wrapAnswer(ctx context.Context, agent string, request payload, answer []byte) (payload, error) {
	fits := largestWindow
	if request.Fits > 0 {
		fits = min(fits, request.Fits)
	}

	sent, err := wrap(answer, fits)
	if err != nil || sent.Size == 0 {
		return sent, err
	}

	sent.Paced = true

	// The agent resumes only if what it holds is the start of this very answer.
	if request.From > 0 && request.From < len(answer) {
		sum := sha256.Sum256(answer[:request.From])
		if bytes.Equal(request.Sum, sum[:]) {
			sent.From = request.From
		}
	}
	return sent, h.servePull(ctx, agent, sent, answer)
}

// servePull lets one agent pull the data of a payload, once.
func (h *AgentHub) servePull(ctx context.Context, agent string, sent payload, data []byte) error {
	if !h.pulling.take(agent, h.maxRequests) {
		return h.errBusy()
	}

	ctx, end := context.WithCancel(ctx)
	idle := time.AfterFunc(chunkTimeout, end)
	free := sync.OnceFunc(func() { h.pulling.free(agent) })

	left := len(data) - sent.From
	sub, err := h.conn.Subscribe(h.up(agent, string(pullReply(sent.Name))), func(msg *nats.Msg) {
		chunk, err := Decode[Chunk](msg.Data)
		part := chunk.Of(data)
		ownInbox := strings.HasPrefix(msg.Reply, h.down(agent, "inbox."))
		if err != nil || len(part) == 0 || left <= 0 || !ownInbox {
			end()
			return
		}

		idle.Reset(chunkTimeout)
		left -= len(part)
		if left <= 0 {
			free() // before the agent can ask for the next
			end()
		}
		_ = h.conn.Publish(msg.Reply, encodeAnswer(part, nil)) // the agent asks again
	})
	if err != nil {
		end()
	}

	context.AfterFunc(ctx, func() {
		idle.Stop()
		free()
		_ = sub.Unsubscribe() // it fails only if there is nothing to end
	})
	return err
}
