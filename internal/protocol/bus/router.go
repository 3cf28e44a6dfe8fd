package bus

import (
	"context"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
)

const (
	// callerHeader names the session for which an admin asks.
	callerHeader = "Brine-Caller"
	// maxRequestsPerUser is how many of one user's requests a controller works on at once. Each watch is one.
	maxRequestsPerUser = 256
)

// Caller is who makes a request: a user's name, or what SessionCaller gives. It is empty for the admin. A user's name
// is taken from the subject.
type Caller string

// IsSession reports whether the caller has logged in, rather than shown a key.
func (c Caller) IsSession() bool { return strings.HasPrefix(string(c), sessionPrefix) }

// opRelay carries any ControlOp of a user's, and its encoded answer.
const opRelay BulkOp[relayed, []byte] = "ctl"

type relayed struct {
	Op      string `json:"op"`
	Request []byte `json:"request"`
}

// Router answers every ControlOp on a controller, whoever asks. Give it all its handlers before it opens.
type Router struct {
	handlers map[string]func(context.Context, Caller, []byte) []byte
}

// Handle gives a router the handler of a request.
func (op ControlOp[Request, Reply]) Handle(
	router *Router, handler func(context.Context, Caller, Request) (Reply, error),
) {
	if router.handlers == nil {
		router.handlers = map[string]func(context.Context, Caller, []byte) []byte{}
	}
	router.handlers[string(op)] = func(ctx context.Context, caller Caller, data []byte) []byte {
		return handle(data, func(request Request) (Reply, error) { return handler(ctx, caller, request) })
	}
}

// OpenToAdmin shares the admin's requests with the other controllers until ctx ends. Each runs in its own goroutine.
func (r *Router) OpenToAdmin(ctx context.Context, c *Control) error {
	for op, handler := range r.handlers {
		sub, err := c.Conn.QueueSubscribe(controlPrefix+op, queueGroup, func(msg *nats.Msg) {
			go func() {
				var reply *nats.Msg
				data, err := c.unpack(ctx, msg)
				if err == nil {
					reply, err = c.pack(ctx, msg.Reply, handler(ctx, Caller(msg.Header.Get(callerHeader)), data))
				}
				if err != nil {
					reply = &nats.Msg{Subject: msg.Reply, Data: encodeAnswer(0, Errorf(Unknown, "%v", err))}
				}
				_ = c.Conn.PublishMsg(reply) // the admin asks again
			}()
		})
		if err != nil {
			return fmt.Errorf("serve %s: %w", op, err)
		}
		context.AfterFunc(ctx, func() { _ = sub.Unsubscribe() })
	}

	return nil
}

// UserHub is a controller's end of the users' subjects in one account. It is safe for concurrent use.
type UserHub struct{ hub *AgentHub }

// NewUserHub hears whoever the server has let in: each handler decides for itself.
func NewUserHub(conn *nats.Conn) (UserHub, error) {
	hub, err := newHub(conn, userPrefixes, maxRequestsPerUser, func(name string) bool { return name != "" })
	return UserHub{hub}, err
}

// OpenToUsers is OpenToAdmin for users.
func (r *Router) OpenToUsers(ctx context.Context, users UserHub) error {
	return opRelay.Serve(ctx, users.hub, func(ctx context.Context, name string, asked relayed) ([]byte, error) {
		handler := r.handlers[asked.Op]
		if handler == nil {
			return nil, Errorf(Refused, "this controller cannot answer %.40q", asked.Op)
		}
		return handler(ctx, Caller(name), asked.Request), nil
	})
}

// ServeAPI answers one of the JSON endpoints under each user's UserAPIPrefix, until ctx ends.
func (u UserHub) ServeAPI(
	ctx context.Context, endpoint string, answer func(caller Caller, request []byte) []byte,
) error {
	return u.hub.serve(ctx, "api."+endpoint, func(name string, request []byte) []byte {
		return answer(Caller(name), request)
	})
}
