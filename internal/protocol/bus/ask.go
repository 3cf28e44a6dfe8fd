package bus

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// While a controller works on a request, it sends keepAliveMessage to the reply subject every keepAliveInterval.
	// It does so only if that subject starts with keepAliveInbox within the sender's inbox.
	keepAliveInbox    = "noted."
	keepAliveMessage  = "."
	keepAliveInterval = 2 * time.Second

	// maxSilence is how long a line may bring nothing, while answers are due, before its link is closed.
	maxSilence = 15 * time.Second
	// A link is also closed if its window was over largeWindow, and a ping has been queued for congestedAfter. The
	// line has slowed down then, and only a new connection gets ahead of the data in flight.
	largeWindow    = 4 * firstWindow
	congestedAfter = 5 * time.Second
	// maxAskedRequest bounds the request of an AgentOp in pieces, as NATS does one that comes whole.
	maxAskedRequest = 1 << 20
)

var errStalled = noAnswer(context.DeadlineExceeded)

func noAnswer(cause error) error { return fmt.Errorf("no answer from a controller: %w", cause) }

// Call makes the request of some controller in one message, and waits until ctx ends.
func (op AgentOp[Request, Reply]) Call(ctx context.Context, link *AgentLink, request Request) (Reply, error) {
	return op.AskWhole(ctx, link, 0, request)
}

// AskWhole is Call that also gives up, with context.DeadlineExceeded, after timeout without progress. Time spent queued
// on a busy line does not count, and neither does time in which a controller sends keep-alives.
func (op AgentOp[Request, Reply]) AskWhole(
	ctx context.Context, link *AgentLink, timeout time.Duration, request Request,
) (reply Reply, err error) {
	answer, err := link.exchange(ctx, string(op), timeout, Encode(request))
	if err != nil {
		return reply, err
	}
	return decodeAnswer[Reply](answer)
}

// Ask is AskWhole, but lets the controller pull a request that would hold up the line. The other controllers cannot
// observe a request that is pulled.
func (op AgentOp[Request, Reply]) Ask(
	ctx context.Context, link *AgentLink, timeout time.Duration, request Request,
) (reply Reply, err error) {
	data := Encode(request)
	whole := len(data) <= link.Fits() || len(data) > maxAskedRequest // which is refused at once

	var answer []byte
	if !whole {
		answer, err = link.exchangePayloads(ctx, op.payloadOp(), timeout, data, new(Partial))
	}

	// A controller that is too old to pull requests does not subscribe to them, and so looks absent.
	if whole || errors.Is(err, errNoneInService) {
		answer, err = link.exchange(ctx, string(op), timeout, data)
	}
	if err != nil {
		return reply, err
	}
	return decodeAnswer[Reply](answer)
}

func (op AgentOp[Request, Reply]) payloadOp() string { return string(op) + "-parcel" }

// exchange sends one message, and returns the one that answers it. A timeout of zero is none.
func (l *AgentLink) exchange(ctx context.Context, op string, timeout time.Duration, request []byte) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, noAnswer(err)
	}
	call, err := l.inbox.open(l)
	if err != nil {
		return nil, noAnswer(err)
	}
	defer l.inbox.close(call)

	began := time.Now()
	err = l.conn.PublishRequest(l.up(l.id, op), call.subject, request)
	if errors.Is(err, nats.ErrMaxPayload) {
		return nil, Errorf(Refused, "the %s message is over the limit of %d bytes", op, l.conn.MaxPayload())
	}
	if err != nil {
		return nil, noAnswer(err)
	}

	answer, err := l.await(ctx, call, timeout)
	switch {
	case errors.Is(err, errStalled):
		l.noteStall(began)
		return nil, err
	case err != nil:
		return nil, err
	case len(answer) == 0: // the server's "no responders"
		return nil, errNoneInService
	}

	// Every exchange is also a measurement of the line.
	took := time.Since(began)
	l.upward.learn(len(request), took)
	if !l.downward.busy() { // pieces say more, since they know what was ahead of them
		l.downward.learn(len(answer), took)
	}
	return answer, nil
}

// await returns the answer to a call.
//
// An answer that is overdue on a line that brings other data may only be queued, or the
// request may have been. A ping to the server tells: it comes back behind both. If it
// was slow, the controller gets its time once more, from then on.
func (l *AgentLink) await(ctx context.Context, call *call, timeout time.Duration) ([]byte, error) {
	var overdue <-chan time.Time
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	if timeout > 0 {
		overdue = timer.C
	}

	var pinged <-chan time.Duration
	var congested <-chan time.Time
	extended, mayCongest := false, l.downward.fits() > largeWindow
	for {
		select {
		case answer := <-call.answer:
			return answer, nil

		case <-call.keptAlive:
			pinged, congested, extended = nil, nil, false
			timer.Reset(timeout)

		case <-overdue:
			// A line that is silent too has no queue to blame.
			if l.line == nil || l.line.silence() >= timeout {
				return nil, errStalled
			}
			if pinged == nil {
				pinged = l.ping()
			}
			if congested == nil && mayCongest {
				congested = time.After(congestedAfter)
			}
			timer.Reset(timeout - l.line.silence())

		case <-congested:
			l.Close()
			return nil, errStalled

		case took := <-pinged:
			heardNothing := len(call.answer)+len(call.keptAlive) == 0
			if heardNothing && (extended || took <= l.downward.idleRoundTrip()) {
				return nil, errStalled
			}
			pinged, congested, extended = nil, nil, true
			timer.Reset(timeout)

		case <-l.closed:
			return nil, noAnswer(nats.ErrConnectionClosed)

		case <-ctx.Done():
			return nil, noAnswer(ctx.Err())
		}
	}
}

// ping yields the time of a round trip to the server. It ends with the link at the latest.
func (l *AgentLink) ping() <-chan time.Duration {
	took := make(chan time.Duration, 1)
	go func() {
		began := time.Now()
		if l.conn.FlushTimeout(time.Hour) == nil {
			took <- time.Since(began)
		}
	}()
	return took
}

// noteStall sends less after a request that got no answer, and closes a link that is
// dead. A process without heartbeats, such as `brine call`, would otherwise stay on it.
func (l *AgentLink) noteStall(asked time.Time) {
	l.upward.shrink()
	l.downward.shrink()
	if l.line == nil {
		return
	}

	l.mu.Lock()
	if time.Since(l.unanswered) > l.line.silence() {
		l.unanswered = asked
	}
	dead := min(time.Since(l.unanswered), l.line.silence()) >= maxSilence
	l.mu.Unlock()

	if dead {
		l.Close()
	}
}

// inbox takes the answers to a link's calls. It subscribes at the first.
type inbox struct {
	mu     sync.Mutex
	prefix string
	calls  map[string]*call
	count  uint64
}

// call is a request that waits for its answer.
type call struct {
	subject   string
	answer    chan []byte
	keptAlive chan struct{}
}

func (in *inbox) open(link *AgentLink) (*call, error) {
	in.mu.Lock()
	defer in.mu.Unlock()

	if in.calls == nil {
		// Other processes may be connected under the same id.
		in.prefix = link.down(link.id, "inbox."+keepAliveInbox+rand.Text()[:12]+".")
		if _, err := link.conn.Subscribe(in.prefix+"*", in.take); err != nil {
			return nil, err
		}
		in.calls = map[string]*call{}
	}

	in.count++
	opened := &call{
		subject: in.prefix + strconv.FormatUint(in.count, 36),
		answer:  make(chan []byte, 1), keptAlive: make(chan struct{}, 1),
	}
	in.calls[opened.subject] = opened
	return opened, nil
}

func (in *inbox) close(ended *call) {
	in.mu.Lock()
	defer in.mu.Unlock()
	delete(in.calls, ended.subject)
}

func (in *inbox) take(msg *nats.Msg) {
	in.mu.Lock()
	defer in.mu.Unlock()

	waiting := in.calls[msg.Subject]
	switch {
	case waiting == nil:
	case string(msg.Data) != keepAliveMessage:
		delete(in.calls, msg.Subject)
		waiting.answer <- msg.Data
	case len(waiting.keptAlive) == 0:
		waiting.keptAlive <- struct{}{}
	}
}
