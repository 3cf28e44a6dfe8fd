package bus

import (
	"context"
	"crypto/rand"
	"errors"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
)

// maxRequestsPerAgent is how many of one agent's requests a controller works on at once.
const maxRequestsPerAgent = 16

// AgentHub is a controller's end of the agents' account. It is safe for concurrent use.
//
// A sender is known by its subject alone. A request is dropped unless its
// sender is accepted and its reply subject lies in the sender's own inbox,
// since NATS checks no permission on a reply subject. Headers are never read.
type AgentHub struct {
	lanes
	maxRequests int
	conn        *nats.Conn
	accepted    func(agent string) bool
	// replyToken keeps the replies to this controller apart from those to the others.
	replyToken string

	mu       sync.Mutex
	busy     map[string]int
	awaited  map[string]chan *nats.Msg // by reply subject
	requests uint64
}

// NewAgentHub returns a hub that hears only the agents for which accepted is true.
func NewAgentHub(conn *nats.Conn, accepted func(agent string) bool) (*AgentHub, error) {
	return newHub(conn, agentLanes, maxRequestsPerAgent, accepted)
}

func newHub(conn *nats.Conn, l lanes, maxRequests int, accepted func(name string) bool) (*AgentHub, error) {
	hub := &AgentHub{
		lanes: l, maxRequests: maxRequests, conn: conn, accepted: accepted, replyToken: "reply." + rand.Text(),
		busy: map[string]int{}, awaited: map[string]chan *nats.Msg{},
	}
	_, err := conn.Subscribe(l.upPrefix+"*."+hub.replyToken+".*", hub.takeReply)
	return hub, err
}

func (h *AgentHub) sender(msg *nats.Msg) (string, bool) {
	token, _, _ := strings.Cut(strings.TrimPrefix(msg.Subject, h.upPrefix), ".")
	agent, ok := untoken(token)
	return agent, ok && h.accepted(agent)
}

func (h *AgentHub) subscribe(ctx context.Context, op, queue string, handler func(agent string, msg *nats.Msg)) error {
	sub, err := h.conn.QueueSubscribe(h.upPrefix+"*."+op, queue, func(msg *nats.Msg) {
		if agent, ok := h.sender(msg); ok {
			handler(agent, msg)
		}
	})
	if err == nil {
		context.AfterFunc(ctx, func() { _ = sub.Unsubscribe() })
	}
	return err
}

// enter takes one of an agent's slots, or with a step of -1 gives it back.
func (h *AgentHub) enter(agent string, step int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch n := h.busy[agent] + step; {
	case n > h.maxRequests:
		return false
	case n == 0:
		delete(h.busy, agent)
	default:
		h.busy[agent] = n
	}
	return true
}

// Serve shares the request with the other controllers until ctx ends. Each runs in its own goroutine.
func (op AgentOp[Request, Reply]) Serve(ctx context.Context, hub *AgentHub, handler func(context.Context, string, Request) (Reply, error)) error {
	return hub.serve(ctx, string(op), func(agent string, data []byte) []byte {
		return handle(data, func(request Request) (Reply, error) { return handler(ctx, agent, request) })
	})
}

func (h *AgentHub) serve(ctx context.Context, op string, answer func(sender string, request []byte) []byte) error {
	return h.subscribe(ctx, op, queueGroup, func(sender string, msg *nats.Msg) {
		if !strings.HasPrefix(msg.Reply, h.down(sender, "inbox.")) {
			return
		}
		if !h.enter(sender, 1) {
			_ = h.conn.Publish(msg.Reply, encodeAnswer(0, Errorf(Unavailable, "over %d requests at once", h.maxRequests)))
			return
		}
		go func() {
			growStack()
			reply := answer(sender, msg.Data)
			h.enter(sender, -1)
			_ = h.conn.Publish(msg.Reply, reply) // the sender asks again
		}()
	})
}

// growStack makes room in one step, while there is nothing to move. Left to
// itself a request's stack doubles three times, which costs more than a delivery does.
//
//go:noinline
func growStack() {
	var room [10 << 10]byte
	runtime.KeepAlive(&room)
}

// Overhear passes every such request to a quick handler until ctx ends, whoever answers it.
func (op AgentOp[Request, Reply]) Overhear(ctx context.Context, hub *AgentHub, handler func(string, Request)) error {
	return hub.subscribe(ctx, string(op), "", func(agent string, msg *nats.Msg) {
		if request, err := Decode[Request](msg.Data); err == nil {
			handler(agent, request)
		}
	})
}

// Send publishes the request to one instance, and expects no reply.
func (op InstanceOp[Request, Reply]) Send(hub *AgentHub, agent, instance string, request Request) error {
	return hub.conn.Publish(op.subject(hub.lanes, agent, instance), Encode(request))
}

// Call makes the request of one instance. It fails at once if that is not connected.
func (op InstanceOp[Request, Reply]) Call(ctx context.Context, hub *AgentHub, agent, instance string, request Request) (reply Reply, err error) {
	replies := make(chan *nats.Msg, 1)
	hub.mu.Lock()
	hub.requests++
	inbox := hub.up(agent, hub.replyToken+"."+strconv.FormatUint(hub.requests, 36))
	hub.awaited[inbox] = replies
	hub.mu.Unlock()
	defer func() {
		hub.mu.Lock()
		defer hub.mu.Unlock()
		delete(hub.awaited, inbox)
	}()
	if err := hub.conn.PublishRequest(op.subject(hub.lanes, agent, instance), inbox, Encode(request)); err != nil {
		return reply, err
	}
	select {
	case <-ctx.Done():
		return reply, ctx.Err()
	case msg := <-replies:
		if len(msg.Data) == 0 {
			return reply, errors.New("the agent is not connected")
		}
		return decodeAnswer[Reply](msg.Data)
	}
}

func (h *AgentHub) takeReply(msg *nats.Msg) {
	h.mu.Lock()
	defer h.mu.Unlock()
	select {
	case h.awaited[msg.Subject] <- msg:
	default:
	}
}
