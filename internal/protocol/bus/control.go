package bus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brinemesh/brine/internal/host/retry"
)

const (
	// blobHeader names the blob that holds a request or reply too large for a message.
	blobHeader = "Brine-Blob"

	// controlTimeout outlasts an election, and a restart of a lone controller.
	controlTimeout  = 15 * time.Second
	firstAttempt    = StoreTimeout + StoreTimeout/2
	betweenAttempts = 100 * time.Millisecond
	// attemptsPerServer is how often a server without a controller is tried before the connection moves to the next.
	attemptsPerServer = 10
)

var (
	errOutOfReach   = Errorf(Unavailable, "no controller is in reach")
	errNoController = Errorf(Unavailable, "no controller is running")
)

// ControlOp is a request that an admin or a user may make of any controller. It is sent
// again until it is answered, so it must be safe to repeat.
type ControlOp[Request, Reply any] string

// Control is an admin's or a user's connection to a mesh. It is safe for concurrent use.
type Control struct {
	Conn *nats.Conn
	// Store is nil for all but admins.
	Store *Store

	// user is set only on a user's connection. session is set when the admin's connection asks on behalf of a login.
	user    *AgentLink
	session Caller
	// blobs carries the admin's requests and replies that are too large for a message.
	blobs *Blobs
}

// For returns the admin's connection as a session would use it: with that one's grants, and without the store.
func (c *Control) For(token string) *Control {
	return &Control{Conn: c.Conn, blobs: c.blobs, session: SessionCaller(token)}
}

// NewControl uses a connection to AccountStore.
func NewControl(conn *nats.Conn) (*Control, error) {
	store, err := NewStore(conn)
	if err != nil {
		return nil, err
	}
	return &Control{Conn: conn, Store: store, blobs: store.Blobs}, nil
}

func (c *Control) pack(ctx context.Context, subject string, data []byte) (*nats.Msg, error) {
	msg := &nats.Msg{Subject: subject, Data: data, Header: nats.Header{}}
	if c.session != "" {
		msg.Header.Set(callerHeader, string(c.session))
	}
	if len(data) <= ChunkSize || c.user != nil {
		return msg, nil
	}

	// A user's link pulls large data in pieces. The admin's goes through a blob.
	name, err := c.blobs.Put(ctx, bytes.NewReader(data))
	msg.Data = nil
	msg.Header.Set(blobHeader, name)
	return msg, err
}

func (c *Control) unpack(ctx context.Context, msg *nats.Msg) ([]byte, error) {
	if name := msg.Header.Get(blobHeader); name != "" {
		return c.blobs.Get(ctx, name)
	}
	return msg.Data, nil
}

// leaveServer moves the connection off a server, unless another call has. It reports whether there is any other.
func (c *Control) leaveServer(server string) bool {
	return len(c.Conn.Servers()) > 1 && (c.Conn.ConnectedServerId() != server || c.Conn.ForceReconnect() == nil)
}

// Call makes the request, and moves to other controllers as needed. It fails
// with Unknown whenever an attempt may have taken effect unconfirmed.
func (op ControlOp[Request, Reply]) Call(ctx context.Context, c *Control, request Request) (reply Reply, err error) {
	msg, err := c.pack(ctx, controlPrefix+string(op), Encode(request))
	if err != nil {
		return reply, err
	}

	// An attempt stays open while the next is made: its late answer may be a success, or prove that it changed nothing.
	attempts := newAttempts[Reply](ctx)
	defer attempts.close()

	giveUp := time.Now().Add(controlTimeout)
	var (
		limit        = firstAttempt
		unsure       bool                // some attempt may have taken effect
		cutOff       = map[string]bool{} // the servers that have answered NoQuorum
		noController int                 // attempts in a row that found no controller
	)
	for final := false; !final && time.Now().Before(giveUp) && ctx.Err() == nil; {
		server := c.Conn.ConnectedServerId()
		attempts.start(func(ctx context.Context) (Reply, error) { return op.attempt(ctx, c, msg) })

		answered := false
		for next := time.Now().Add(limit); !answered && time.Now().Before(next) && ctx.Err() == nil; {
			reply, answered, err = attempts.next(betweenAttempts)

			// An answer sent while the connection moves is lost.
			if c.Conn.ConnectedServerId() != server {
				break
			}
		}

		if !answered {
			err, limit = Errorf(Unknown, "no answer from a controller"), limit+time.Second
			continue
		}

		switch CodeOf(err) {
		case "":
			return reply, nil
		case Conflict:
			return reply, err
		case Unknown:
			unsure = true
		case NoQuorum:
			// The next server in the list may be on the side that has one.
			final = cutOff[server] || !c.leaveServer(server)
			cutOff[server] = true
		case Unavailable:
			// Controllers leave an external server that is cut off, so none is there to say so.
			if !errors.Is(err, errNoController) {
				noController = 0
				break
			}

			noController++
			if noController%attemptsPerServer == 0 {
				c.leaveServer(server)
			}
		default:
			final = true
		}

		if !final {
			retry.Pause(ctx, betweenAttempts)
		}
	}

	// A failure is certain only once every open attempt has failed too.
	for attempts.open > 0 && !unsure {
		late, answered, lateErr := attempts.next(StoreTimeout)
		if answered && lateErr == nil {
			return late, nil
		}
		unsure = !answered || CodeOf(lateErr) == Unknown
		if !unsure && CodeOf(err) == Unknown {
			err = lateErr
		}
	}

	if err == nil {
		err = context.Cause(ctx) // it had ended before the first attempt
	}
	if unsure {
		err = Errorf(Unknown, "%v", err)
	}
	return reply, err
}

func (op ControlOp[Request, Reply]) attempt(ctx context.Context, c *Control, msg *nats.Msg) (reply Reply, err error) {
	if c.Conn.IsClosed() {
		return reply, Errorf(Refused, "the connection is closed")
	}
	if !c.Conn.IsConnected() {
		return reply, errOutOfReach
	}

	data, err := c.exchange(ctx, string(op), msg)
	switch {
	case errors.Is(err, nats.ErrNoResponders), errors.Is(err, errNoneInService):
		return reply, fmt.Errorf("%w that can answer %q", errNoController, string(op))
	case errors.Is(err, nats.ErrReconnectBufExceeded):
		return reply, errOutOfReach
	case c.user != nil && CodeOf(err) == Refused:
		return reply, err // too large to be sent
	case err != nil:
		return reply, Errorf(Unknown, "no answer from a controller: %v", err)
	}
	return decodeAnswer[Reply](data)
}

// exchange returns the encoded answer to a request.
func (c *Control) exchange(ctx context.Context, op string, msg *nats.Msg) ([]byte, error) {
	if c.user != nil {
		return opRelay.Call(ctx, c.user, requestTimeout, relayed{op, msg.Data})
	}
	answered, err := c.Conn.RequestMsgWithContext(ctx, msg)
	if err != nil {
		return nil, err
	}
	return c.unpack(ctx, answered)
}
