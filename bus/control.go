package bus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// blobHeader names the blob that holds a request or reply too large for a message.
	blobHeader = "Brine-Blob"

	// controlPatience outlasts an election, and a restart of a lone controller.
	controlPatience = 15 * time.Second
	firstAttempt    = StoreTimeout + StoreTimeout/2
	betweenAttempts = 100 * time.Millisecond
	// desertedAttempts is how often a server is asked for a controller before the next one is.
	desertedAttempts = 10
)

var (
	errOutOfReach   = Errorf(Unavailable, "no controller is in reach")
	errNoController = Errorf(Unavailable, "no controller is running")
)

// ControlOp is a request that an admin may make of any controller. It is sent
// again until it is answered, so it must be safe to repeat.
type ControlOp[Request, Reply any] string

// Control is an admin's connection to a mesh. It is safe for concurrent use.
type Control struct {
	Conn  *nats.Conn
	Store *Store
}

// NewControl uses a connection to AccountStore.
func NewControl(conn *nats.Conn) (*Control, error) {
	store, err := NewStore(conn)
	return &Control{conn, store}, err
}

func (c *Control) pack(ctx context.Context, subject string, data []byte) (*nats.Msg, error) {
	if len(data) <= ChunkSize {
		return &nats.Msg{Subject: subject, Data: data}, nil
	}
	name, err := c.Store.Blobs.Put(ctx, bytes.NewReader(data))
	return &nats.Msg{Subject: subject, Header: nats.Header{blobHeader: {name}}}, err
}

func (c *Control) unpack(ctx context.Context, msg *nats.Msg) ([]byte, error) {
	if name := msg.Header.Get(blobHeader); name != "" {
		return c.Store.Blobs.Get(ctx, name)
	}
	return msg.Data, nil
}

// leave moves the connection off a server, unless another call has. It reports whether there is any other.
func (c *Control) leave(server string) bool {
	return len(c.Conn.Servers()) > 1 && (c.Conn.ConnectedServerId() != server || c.Conn.ForceReconnect() == nil)
}

// Call makes the request, and moves to other controllers as needed. It fails
// with Unknown whenever an attempt may have taken effect unconfirmed.
func (op ControlOp[Request, Reply]) Call(ctx context.Context, c *Control, request Request) (reply Reply, err error) {
	msg, err := c.pack(ctx, controlPrefix+string(op), Encode(request))
	if err != nil {
		return reply, err
	}
	// An attempt stays open while the next is made: its late answer may be a
	// success, or the word that it changed nothing.
	attempts := newAttempts[Reply](ctx)
	defer attempts.close()
	giveUp := time.Now().Add(controlPatience)
	limit, unsure, cutOff, deserted := firstAttempt, false, map[string]bool{}, 0
	for final := false; !final && time.Now().Before(giveUp) && ctx.Err() == nil; {
		server := c.Conn.ConnectedServerId()
		attempts.start(func(ctx context.Context) (Reply, error) { return op.attempt(ctx, c, msg) })
		answered := false
		for next := time.Now().Add(limit); !answered && time.Now().Before(next) && ctx.Err() == nil; {
			// An answer sent while the connection moves is lost.
			if reply, answered, err = attempts.next(betweenAttempts); c.Conn.ConnectedServerId() != server {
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
			final = cutOff[server] || !c.leave(server)
			cutOff[server] = true
		case Unavailable:
			// Controllers leave an external server that is cut off, so none is there to say so.
			if !errors.Is(err, errNoController) {
				deserted = 0
			} else if deserted++; deserted%desertedAttempts == 0 {
				c.leave(server)
			}
		default:
			final = true
		}
		if !final {
			Pause(ctx, betweenAttempts)
		}
	}
	for attempts.open > 0 && !unsure {
		late, answered, lateErr := attempts.next(StoreTimeout)
		if answered && lateErr == nil {
			return late, nil
		}
		if unsure = !answered || CodeOf(lateErr) == Unknown; !unsure && CodeOf(err) == Unknown {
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
	answered, err := c.Conn.RequestMsgWithContext(ctx, msg)
	switch {
	case errors.Is(err, nats.ErrNoResponders):
		return reply, fmt.Errorf("%w that can answer %q", errNoController, string(op))
	case errors.Is(err, nats.ErrReconnectBufExceeded):
		return reply, errOutOfReach
	}
	var data []byte
	if err == nil {
		data, err = c.unpack(ctx, answered)
	}
	if err != nil {
		return reply, Errorf(Unknown, "no answer from a controller: %v", err)
	}
	return decodeAnswer[Reply](data)
}

// Serve shares the request with the other controllers until ctx ends. Each runs in its own goroutine.
func (op ControlOp[Request, Reply]) Serve(ctx context.Context, c *Control, handler func(context.Context, Request) (Reply, error)) error {
	sub, err := c.Conn.QueueSubscribe(controlPrefix+string(op), queueGroup, func(msg *nats.Msg) {
		go func() {
			var reply *nats.Msg
			data, err := c.unpack(ctx, msg)
			if err == nil {
				reply, err = c.pack(ctx, msg.Reply, handle(data, func(request Request) (Reply, error) { return handler(ctx, request) }))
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
	return nil
}
