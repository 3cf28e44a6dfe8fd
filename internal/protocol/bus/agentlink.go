package bus

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

// ErrNotAdmitted means that the server was reached and refused the agent's key.
var ErrNotAdmitted = errors.New("the key is not accepted")

var errNoneInService = Errorf(Unavailable, "no controller is in service")

// AgentDial describes one attempt to connect an agent.
type AgentDial struct {
	ID, Instance string
	Key          nkeys.KeyPair
	// JoinSecret, if any, asks for an unknown key to be accepted.
	JoinSecret string
	Address    string
	TLS        *tls.Config
	Dialer     net.Dialer
	// Timeout is how long the server may be silent.
	Timeout time.Duration
	// StartSlow starts the link with the smallest window, since the last link stalled.
	StartSlow bool
}

// AgentLink is one connection of an agent. It does not reconnect.
type AgentLink struct {
	subjectPrefixes
	conn         *nats.Conn
	id, instance string
	closed       chan struct{}
	// line is nil on a user's link, whose connection is not its own.
	line             *line
	upward, downward pace
	// bulkSlots holds a token for each BulkOp that is under way. It is nil on a user's link.
	bulkSlots chan struct{}
	inbox     inbox

	mu sync.Mutex
	// quick holds, by subject, the handlers that share one subscription.
	quick map[string]nats.MsgHandler
	// unanswered is when the oldest stalled request was sent, of those since the line last brought any data.
	unanswered time.Time
}

// DialAgent connects, or gives up when ctx ends.
func DialAgent(ctx context.Context, dial AgentDial) (*AgentLink, error) {
	public, err := dial.Key.PublicKey()
	if err != nil {
		return nil, err
	}

	link := &AgentLink{
		subjectPrefixes: agentPrefixes, id: dial.ID, instance: dial.Instance,
		closed: make(chan struct{}), bulkSlots: make(chan struct{}, maxBulkCalls),
	}
	if dial.StartSlow {
		link.upward.shrink()
		link.downward.shrink()
	}

	dialer := &lineDialer{ctx: ctx, dialer: dial.Dialer}
	dialer.dialer.Timeout = dial.Timeout
	defer dialer.release()

	link.conn, err = nats.Connect("tls://"+dial.Address,
		nats.Name(dial.ID), nats.Nkey(public, dial.Key.Sign), nats.Token(dial.JoinSecret),
		nats.Secure(dial.TLS), nats.SetCustomDialer(dialer), nats.SkipHostLookup(), nats.Timeout(dial.Timeout),
		nats.NoReconnect(), nats.IgnoreDiscoveredServers(), nats.FlusherTimeout(dial.Timeout+IdleHeartbeat),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
		nats.ClosedHandler(func(*nats.Conn) { close(link.closed) }))
	switch {
	case errors.Is(err, nats.ErrAuthorization):
		return nil, ErrNotAdmitted
	case err != nil && dialer.err != nil:
		return nil, dialer.err
	case err != nil:
		return nil, err
	}

	link.line = dialer.line
	return link, nil
}

// Fits returns how many bytes can be sent at once without holding up a heartbeat.
func (l *AgentLink) Fits() int { return l.upward.fits() }

// Close ends the connection.
func (l *AgentLink) Close() { l.conn.Close() }

// Address returns the server's address, while the link is up.
func (l *AgentLink) Address() string { return l.conn.ConnectedAddr() }

// Closed is closed once the connection has ended, for whatever reason.
func (l *AgentLink) Closed() <-chan struct{} { return l.closed }

// Connection identifies the connection.
func (l *AgentLink) Connection() Connection {
	client, _ := l.conn.GetClientID() // zero once closed
	return Connection{Server: l.conn.ConnectedServerId(), Client: client}
}

// LocalAddress returns the agent's IP address, as the server sees it.
func (l *AgentLink) LocalAddress() string {
	if ip, err := l.conn.GetClientIP(); err == nil {
		return ip.String()
	}
	return ""
}

// Serve answers the request for as long as the link lasts, one at a time and in order.
func (op InstanceOp[Request, Reply]) Serve(link *AgentLink, handler func(Request) (Reply, error)) error {
	_, err := link.conn.Subscribe(op.subject(link.subjectPrefixes, link.id, link.instance), responder(handler))
	return err
}

// ServeQuickly is Serve for a handler that never waits. All such handlers of
// a link take turns on one subscription, since each costs a server 3 KiB.
func (op InstanceOp[Request, Reply]) ServeQuickly(link *AgentLink, handler func(Request) (Reply, error)) (err error) {
	link.mu.Lock()
	defer link.mu.Unlock()

	if link.quick == nil {
		link.quick = map[string]nats.MsgHandler{}
		_, err = link.conn.Subscribe(link.down(link.id, Token(link.instance)+".*"), link.takeQuick)
	}
	link.quick[op.subject(link.subjectPrefixes, link.id, link.instance)] = responder(handler)
	return err
}

func (l *AgentLink) takeQuick(msg *nats.Msg) {
	l.mu.Lock()
	handler := l.quick[msg.Subject]
	l.mu.Unlock()

	if handler == nil {
		handler = responder(func(struct{}) (struct{}, error) {
			return struct{}{}, Errorf(Unavailable, "the agent does not answer this")
		})
	}
	handler(msg)
}

func responder[Request, Reply any](handler func(Request) (Reply, error)) nats.MsgHandler {
	return func(msg *nats.Msg) {
		if reply := handle(msg.Data, handler); msg.Reply != "" {
			_ = msg.Respond(reply) // the controller asks again
		}
	}
}

func (op InstanceOp[Request, Reply]) subject(l subjectPrefixes, agent, instance string) string {
	return l.down(agent, Token(instance)+"."+string(op))
}
