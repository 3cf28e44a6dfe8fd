package bus

import (
	"context"
	"errors"
	"io"
	"time"
)

// chunkTimeout is how long the other side may take over the next chunk, or to ask for it.
const chunkTimeout = 30 * time.Second

var (
	errWrongSize = errors.New("the data is not of the size that was announced")
	errNoChunk   = Errorf(Unavailable, "no data has come for %v", chunkTimeout)
)

// Pull returns a reader of size bytes, which it gets from fetch a whole chunk at a time.
func Pull(name string, size int, fetch func(Chunk) ([]byte, error)) io.Reader {
	return &puller{next: Chunk{Name: name}, size: size, fetch: fetch}
}

type puller struct {
	next   Chunk
	size   int
	fetch  func(Chunk) ([]byte, error)
	unread []byte
}

func (p *puller) Read(into []byte) (int, error) {
	if len(p.unread) == 0 {
		if p.next.Offset == p.size {
			return 0, io.EOF
		}

		data, err := p.fetch(p.next)
		if err != nil {
			return 0, err
		}
		if len(data) != min(ChunkSize, p.size-p.next.Offset) {
			return 0, errWrongSize
		}
		p.unread, p.next.Offset = data, p.next.Offset+len(data)
	}

	n := copy(into, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}

// transfer pulls a range of some named data across a line.
type transfer struct {
	name     string
	from, to int
	// pace is nil for a sender that knows no Chunk.Limit, which is asked for one whole chunk at a time.
	pace  *pace
	fetch func(context.Context, Chunk) ([]byte, error)
	// take gets the pieces in order.
	take func([]byte) error
}

// piece is a part of a transfer that has been asked for. Its data and err are set once done is closed.
type piece struct {
	done chan struct{}
	data []byte
	err  error
}

// run fails if a piece does. What was taken until then is sound, so another transfer can go on from there.
func (t transfer) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// Pieces are fetched side by side, and taken in the order in which they were asked for.
	asked := make(chan *piece, maxPieces)
	go t.ask(ctx, asked)

	for next := range asked {
		// Its time begins now, since it has waited behind the others.
		select {
		case <-next.done:
		case <-time.After(chunkTimeout):
			return errNoChunk
		}

		if next.err != nil {
			return next.err
		}
		if err := t.take(next.data); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// ask keeps as many pieces on their way as the pace allows, and closes asked after the last.
func (t transfer) ask(ctx context.Context, asked chan<- *piece) {
	defer close(asked)

	for offset := t.from; offset < t.to; {
		next := &piece{done: make(chan struct{})}
		size, err := t.start(ctx, offset, next)
		if err != nil {
			return
		}

		select {
		case asked <- next:
		case <-ctx.Done():
			return
		}
		offset += size
	}
}

// start asks for the piece at an offset, and returns its size.
func (t transfer) start(ctx context.Context, offset int, next *piece) (int, error) {
	if t.pace == nil {
		ctx, cancel := context.WithTimeout(ctx, chunkTimeout)
		defer cancel()

		size := min(ChunkSize, t.to-offset)
		next.fill(ctx, t.fetch, Chunk{Name: t.name, Offset: offset}, size)
		if next.err != nil {
			size = t.to - offset // nothing after it is of use
		}
		return size, nil
	}

	size, done, err := t.pace.reserve(ctx, t.to-offset)
	if err != nil {
		return 0, err
	}
	go func() {
		next.fill(ctx, t.fetch, Chunk{Name: t.name, Offset: offset, Limit: size}, size)
		done(next.err == nil)
	}()
	return size, nil
}

func (p *piece) fill(ctx context.Context, fetch func(context.Context, Chunk) ([]byte, error), chunk Chunk, size int) {
	defer close(p.done)

	p.data, p.err = fetch(ctx, chunk)
	if chunk.Limit > 0 {
		p.data = p.data[:min(len(p.data), size)] // in case the sender ignores the limit
	}
	if p.err == nil && len(p.data) != size {
		p.err = errWrongSize
	}
}

// PullJob passes the bytes of a large job between two offsets to take, in order, at the line's pace.
func (l *AgentLink) PullJob(
	ctx context.Context, timeout time.Duration, jid string, from, to int, take func([]byte) error,
) error {
	fetch := func(ctx context.Context, chunk Chunk) ([]byte, error) {
		return OpJobChunk.AskWhole(ctx, l, timeout, chunk)
	}
	return transfer{name: jid, from: from, to: to, pace: &l.downward, fetch: fetch, take: take}.run(ctx)
}

// PullRecord passes the bytes between two offsets of a record that a delivery offers to take, in order.
func (h *AgentHub) PullRecord(
	ctx context.Context, agent string, delivery Delivery, name string, from, to int, take func([]byte) error,
) error {
	fetch := func(ctx context.Context, chunk Chunk) ([]byte, error) {
		return OpRecordChunk.Call(ctx, h, agent, delivery.Instance, chunk)
	}
	return transfer{name: name, from: from, to: to, pace: paceIf(delivery.Paced), fetch: fetch, take: take}.run(ctx)
}

// paceIf returns a new pace for a sender that can keep to one.
func paceIf(able bool) *pace {
	if able {
		return new(pace)
	}
	return nil
}
