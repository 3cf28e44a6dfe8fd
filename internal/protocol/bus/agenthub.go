package bus

import (
	"context"
	"crypto/rand"
	"errors"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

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
	subjectPrefixes
	maxRequests int
	conn        *nats.Conn
	accepted    func(agent string) bool
	// replyToken keeps the replies to this controller apart from those to the others.
	replyToken string
	// working counts the requests in progress, and pulling the replies that are being pulled. They are counted apart,
	// since a slow line may keep many replies open for long, and heartbeats must still get a slot.
	working, pulling slots

	mu       sync.Mutex
	awaited  map[string]chan *nats.Msg // by reply subject
	requests uint64
}

// NewAgentHub returns a hub that hears only the agents for which accepted is true.
func NewAgentHub(conn *nats.Conn, accepted func(agent string) bool) (*AgentHub, error) {
	return newHub(conn, agentPrefixes, maxRequestsPerAgent, accepted)
}

func newHub(conn *nats.Conn, l subjectPrefixes, maxRequests int, accepted func(name string) bool) (*AgentHub, error) {
	hub := &AgentHub{
		subjectPrefixes: l, maxRequests: maxRequests, conn: conn, accepted: accepted, replyToken: "reply." + rand.Text(),
		awaited: map[string]chan *nats.Msg{},
	}
	_, err := conn.Subscribe(l.upPrefix+"*."+hub.replyToken+".*", hub.takeReply)
	return hub, err
}

func (h *AgentHub) sender(msg *nats.Msg) (string, bool) {
	token, _, _ := strings.Cut(strings.TrimPrefix(msg.Subject, h.upPrefix), ".")
	agent, ok := parseToken(token)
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

// slots counts what each agent has in progress.
type slots struct {
	mu    sync.Mutex
	taken map[string]int
}

// take takes a slot, and reports false if the agent is at the limit.
func (s *slots) take(agent string, limit int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()

	if s.taken[agent] >= limit {
		return false
	}
	if s.taken == nil {
		s.taken = map[string]int{}
	}
	s.taken[agent]++
	return true
}

func (s *slots) free(agent string) {
	s.mu.Lock()
	defer s.mu.Unlock()

	s.taken[agent]--
	if s.taken[agent] == 0 {
		delete(s.taken, agent)
	}
}

// Serve shares the request with the other controllers until ctx ends. Each runs in its own goroutine.
func (op AgentOp[Request, Reply]) Serve(
	ctx context.Context, hub *AgentHub, handler func(context.Context, string, Request) (Reply, error),
) error {
	answer := func(agent string, data []byte, _ *keepAlive) []byte {
		return handle(data, func(request Request) (Reply, error) { return handler(ctx, agent, request) })
	}
	return errors.Join(
		hub.serveWithKeepAlive(ctx, string(op), answer),
		hub.servePayloads(ctx, op.payloadOp(), maxAskedRequest, answer),
	)
}

func (h *AgentHub) serve(ctx context.Context, op string, answer func(sender string, request []byte) []byte) error {
	return h.serveWithKeepAlive(ctx, op, func(sender string, request []byte, _ *keepAlive) []byte {
		return answer(sender, request)
	})
}

// answerFunc returns the encoded answer to an encoded request. The sender gets keep-alives until it returns.
type answerFunc func(sender string, request []byte, working *keepAlive) []byte

func (h *AgentHub) serveWithKeepAlive(ctx context.Context, op string, answer answerFunc) error {
	return h.subscribe(ctx, op, queueGroup, func(sender string, msg *nats.Msg) {
		// Otherwise an agent could have a controller publish to another agent's subjects.
		inbox, own := strings.CutPrefix(msg.Reply, h.down(sender, "inbox."))
		if !own {
			return
		}
		if !h.working.take(sender, h.maxRequests) {
			_ = h.conn.Publish(msg.Reply, encodeAnswer(0, h.errBusy()))
			return
		}

		go func() {
			growStack()

			// Only a sender that understands keep-alives asks for them, by its choice of inbox.
			var working keepAlive
			if strings.HasPrefix(inbox, keepAliveInbox) {
				working.start(h.conn, msg.Reply)
			}
			reply := answer(sender, msg.Data, &working)
			working.stop()

			h.working.free(sender)
			_ = h.conn.Publish(msg.Reply, reply) // the sender asks again
		}()
	})
}

func (h *AgentHub) errBusy() error {
	return Errorf(Unavailable, "over %d requests at once", h.maxRequests)
}

// keepAlive tells the sender of a request that it is being worked on, so that it does not ask again.
type keepAlive struct {
	mu    sync.Mutex
	timer *time.Timer
}

func (n *keepAlive) start(conn *nats.Conn, inbox string) {
	n.mu.Lock()
	defer n.mu.Unlock()

	n.timer = time.AfterFunc(keepAliveInterval, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.timer != nil {
			_ = conn.Publish(inbox, []byte(keepAliveMessage)) // the next may get through
			n.timer.Reset(keepAliveInterval)
		}
	})
}

func (n *keepAlive) stop() {
	n.mu.Lock()
	defer n.mu.Unlock()

	if n.timer != nil {
		n.timer.Stop()
		n.timer = nil
	}
}

// growStack grows the goroutine's stack in one step, while there is little to copy. Otherwise a request's stack doubles
// three times, which costs more than a delivery does.
//
//go:noinline
func growStack() {
	var room [10 << 10]byte
	runtime.KeepAlive(&room)
}

// Observe passes every such request to a quick handler until ctx ends, whoever answers it.
func (op AgentOp[Request, Reply]) Observe(ctx context.Context, hub *AgentHub, handler func(string, Request)) error {
	return hub.subscribe(ctx, string(op), "", func(agent string, msg *nats.Msg) {
		if request, err := Decode[Request](msg.Data); err == nil {
			handler(agent, request)
		}
	})
}

// Send publishes the request to one instance, and expects no reply.
func (op InstanceOp[Request, Reply]) Send(hub *AgentHub, agent, instance string, request Request) error {
	return hub.conn.Publish(op.subject(hub.subjectPrefixes, agent, instance), Encode(request))
}

// Call makes the request of one instance. It fails at once if that is not connected.
func (op InstanceOp[Request, Reply]) Call(
	ctx context.Context, hub *AgentHub, agent, instance string, request Request,
) (reply Reply, err error) {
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

	if err := hub.conn.PublishRequest(op.subject(hub.subjectPrefixes, agent, instance), inbox,
		Encode(request)); err != nil {
		return reply, err
	}

	select {
	case <-ctx.Done():
		return reply, ctx.Err()
	case msg := <-replies:
		// An empty message is the server's "no responders".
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
