package bus

import (
	"context"
	"crypto/rand"
	"io"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brinemesh/brine/internal/host/retry"
)

const (
	oncePrefix = "brine.once."
	// A controller that does not answer within onceTimeout is taken to have left its work undone.
	onceTimeout = 2 * time.Second
	oncePoll    = 100 * time.Millisecond
	// onceKept is how long the result of slow work waits for those who have joined it.
	onceKept = 30 * time.Second
)

// Repeatable describes work for which an agent may ask again, at any controller, while it is being done.
type Repeatable struct {
	// Key is the same for the requests that one result answers.
	Key string
	// After is how long the work runs before it can be joined. Quicker work costs the others nothing.
	After time.Duration
	// Unique says that no other request ever has the Key, so that the work may be joined even just after its end.
	Unique bool
}

// progress is what a controller says of work that others may join.
type progress struct {
	// Name is where to ask from now on, and the Size of the encoded result is 0 until there is one.
	Name string `json:"name"`
	Size int    `json:"size,omitempty"`
	Data []byte `json:"data,omitempty"`
}

// Once returns the result of the same work if some controller is already doing it, and otherwise does the work. Results
// travel only between controllers, and are never stored.
func Once[T any](ctx context.Context, store *Store, terms Repeatable, work func() (T, error)) (T, error) {
	if encoded, joined := store.join(ctx, terms.Key); joined {
		return decodeAnswer[T](encoded)
	}

	// Only work that turns out to be slow is opened to the others.
	var encoded atomic.Pointer[[]byte]
	subscribed := make(chan [2]*nats.Subscription, 1)
	timer := time.AfterFunc(terms.After, func() { subscribed <- store.serveResult(terms.Key, &encoded) })
	result, err := work()
	if timer.Stop() {
		return result, err
	}

	// A subscription that could not be made is nil, which Unsubscribe only reports.
	subscriptions := <-subscribed
	byKey, byName := subscriptions[0], subscriptions[1]
	kept := onceKept
	if code := CodeOf(err); code == "" || code == Refused {
		encoded.Store(new(encodeAnswer(result, err)))
	} else {
		kept = 0 // it is worth another try
	}

	if !terms.Unique || kept == 0 {
		_ = byKey.Unsubscribe()
	}
	time.AfterFunc(kept, func() {
		_ = byKey.Unsubscribe()
		_ = byName.Unsubscribe()
	})
	return result, err
}

// serveResult answers under the key, and under a name that later work with the same key does not share.
func (s *Store) serveResult(key string, result *atomic.Pointer[[]byte]) (subscriptions [2]*nats.Subscription) {
	name := rand.Text()
	answer := func(msg *nats.Msg) {
		_ = msg.Respond(handle(msg.Data, func(chunk Chunk) (progress, error) {
			encoded := result.Load()
			switch {
			case encoded == nil:
				return progress{Name: name}, nil
			case chunk.Name == "":
				return progress{Name: name, Size: len(*encoded)}, nil
			}
			return progress{Data: chunk.Of(*encoded)}, nil
		}))
	}

	// Without these, a repeat only does the work again.
	subscriptions[1], _ = s.conn.Subscribe(oncePrefix+name, answer)
	subscriptions[0], _ = s.conn.Subscribe(oncePrefix+Token(key), answer)
	return subscriptions
}

// join waits for the encoded result of work that some controller is doing. It gives up if none is, or that one stops.
func (s *Store) join(ctx context.Context, key string) (encoded []byte, joined bool) {
	ask := func(name string, chunk Chunk) (progress, error) {
		ctx, cancel := context.WithTimeout(ctx, onceTimeout)
		defer cancel()
		msg, err := s.conn.RequestWithContext(ctx, oncePrefix+Token(name), Encode(chunk))
		if err != nil {
			return progress{}, err
		}
		return decodeAnswer[progress](msg.Data)
	}

	state, err := ask(key, Chunk{})
	for err == nil && state.Size == 0 && retry.Pause(ctx, oncePoll) {
		state, err = ask(state.Name, Chunk{})
	}
	if err != nil || state.Size == 0 {
		return nil, false
	}

	encoded, err = io.ReadAll(Pull(state.Name, state.Size, func(chunk Chunk) ([]byte, error) {
		part, err := ask(state.Name, chunk)
		return part.Data, err
	}))
	return encoded, err == nil
}
