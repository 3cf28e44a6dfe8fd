package bus

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"
)

const peerPrefix = "brine.peer."

// ErrPeerDown says that the controller which was asked does not run, or is cut off.
var ErrPeerDown = Errorf(Unavailable, "it is not running")

// PeerOp is a request that one controller makes of another, by name. Neither it nor
// its reply is ever stored, so each must fit in one message.
type PeerOp[Request, Reply any] string

func (op PeerOp[Request, Reply]) subject(controller string) string {
	return peerPrefix + Token(controller) + "." + string(op)
}

// Serve answers for the named controller until ctx ends. Each request runs in its own goroutine.
func (op PeerOp[Request, Reply]) Serve(
	ctx context.Context, c *Control, controller string, handler func(context.Context, Request) (Reply, error),
) error {
	sub, err := c.Conn.Subscribe(op.subject(controller), func(msg *nats.Msg) {
		go func() {
			reply := handle(msg.Data, func(request Request) (Reply, error) { return handler(ctx, request) })
			_ = msg.Respond(reply) // the other asks again
		}()
	})
	if err != nil {
		return err
	}

	context.AfterFunc(ctx, func() { _ = sub.Unsubscribe() })
	return nil
}

// Call makes one attempt, which lasts as long as ctx. It fails with ErrPeerDown, or with Unknown if no answer came.
func (op PeerOp[Request, Reply]) Call(
	ctx context.Context, c *Control, controller string, request Request,
) (Reply, error) {
	var none Reply

	answered, err := c.Conn.RequestWithContext(ctx, op.subject(controller), Encode(request))
	if errors.Is(err, nats.ErrNoResponders) {
		return none, ErrPeerDown
	}
	if err != nil {
		return none, Errorf(Unknown, "it does not answer: %v", err)
	}
	return decodeAnswer[Reply](answered.Data)
}
