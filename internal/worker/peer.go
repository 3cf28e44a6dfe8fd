package worker

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/brinemesh/brine/internal/host/secret"
)

var errPeerGone = errors.New("the pipe between the agent and its worker has closed")

// peer is either end of the pipe. Set its handlers, then call serve. After that it is safe for concurrent use.
type peer struct {
	requests map[string]func(ctx context.Context, body []byte) ([]byte, error)
	notes    map[string]func(body []byte) error

	// gone is closed once nothing more can be read. broken is then valid, and is nil if the input simply ended.
	gone   chan struct{}
	broken error

	writing       sync.Mutex
	to            io.Writer
	sharesSecrets bool
	secretMark    int

	mu     sync.Mutex
	lastID uint64
	// asked holds this side's open requests, and answering the other side's.
	asked     map[uint64]chan frame
	answering map[uint64]context.CancelFunc
}

func newPeer(to io.Writer) *peer {
	p := &peer{
		requests:  map[string]func(context.Context, []byte) ([]byte, error){},
		notes:     map[string]func([]byte) error{},
		gone:      make(chan struct{}),
		to:        to,
		asked:     map[uint64]chan frame{},
		answering: map[uint64]context.CancelFunc{},
	}

	noteCancel.handle(p, p.stopAnswering)
	return p
}

// shareSecrets has each frame carry the secrets that this process has learnt after a mark; see secret.Since.
func (p *peer) shareSecrets(mark int) {
	p.writing.Lock()
	defer p.writing.Unlock()
	p.sharesSecrets, p.secretMark = true, mark
}

func (p *peer) send(f frame) error {
	p.writing.Lock()
	defer p.writing.Unlock()

	if p.sharesSecrets {
		f.Secrets, p.secretMark = secret.Since(p.secretMark)
	}
	return writeFrame(p.to, f)
}

// serve reads until the input ends or makes no sense. It answers requests under ctx, which it then ends.
func (p *peer) serve(ctx context.Context, from io.Reader) {
	defer close(p.gone)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(errPeerGone)

	buffered := bufio.NewReader(from)
	for {
		f, err := readFrame(buffered)
		if errors.Is(err, io.EOF) {
			return
		}
		if err == nil {
			err = p.dispatch(ctx, f)
		}
		if err != nil {
			p.broken = err
			return
		}
	}
}

func (p *peer) dispatch(ctx context.Context, f frame) error {
	secret.Note(ctx, f.Secrets...)

	if f.ID == 0 {
		handle := p.notes[f.Name]
		if handle == nil {
			return fmt.Errorf("the note %.40q is not known here", f.Name)
		}
		return handle(f.Body)
	}

	p.mu.Lock()
	defer p.mu.Unlock()

	if f.Name != "" {
		ctx, cancel := context.WithCancel(ctx)
		p.answering[f.ID] = cancel
		go p.answer(ctx, f)
	} else if asker := p.asked[f.ID]; asker != nil {
		delete(p.asked, f.ID)
		asker <- f
	}
	return nil
}

func (p *peer) answer(ctx context.Context, asked frame) {
	defer p.stopAnswering(asked.ID)

	body, err := p.runHandler(ctx, asked)
	_ = p.send(frame{ID: asked.ID, Body: body, Fault: faultOf(err)}) // whoever asked has gone
}

func (p *peer) runHandler(ctx context.Context, asked frame) (body []byte, err error) {
	handle := p.requests[asked.Name]
	if handle == nil {
		return nil, fmt.Errorf("the request %.40q is not served here", asked.Name)
	}

	// A bug that one job meets must not end the agent. The panic's message may quote an argument.
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("brine crashed while it served the request %q", asked.Name)
		}
	}()
	return handle(ctx, asked.Body)
}

func (p *peer) stopAnswering(id uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()

	if cancel := p.answering[id]; cancel != nil {
		delete(p.answering, id)
		cancel()
	}
}

// roundTrip sends a request and returns its answer, or the cause of ctx, or errPeerGone.
func (p *peer) roundTrip(ctx context.Context, name string, body []byte) (frame, error) {
	answered := make(chan frame, 1)
	p.mu.Lock()
	p.lastID++
	id := p.lastID
	p.asked[id] = answered
	p.mu.Unlock()

	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.asked, id)
	}()

	// The other side may be stopped, and not reading. If the write fails, the input ends too.
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		_ = p.send(frame{ID: id, Name: name, Body: body})
	}()

	select {
	case answer := <-answered:
		return answer, nil

	case <-ctx.Done():
		go func() {
			<-sent
			_ = noteCancel.tell(p, id) // nobody waits for it
		}()
		return frame{}, context.Cause(ctx)

	case <-p.gone:
		if len(answered) > 0 {
			return <-answered, nil
		}
		return frame{}, errPeerGone
	}
}

// A request is the name of a message that gets an answer.
type request[Question, Answer any] string

// ask returns the handler's answer and its error, or else why there is neither.
func (r request[Question, Answer]) ask(ctx context.Context, p *peer, question Question) (Answer, error) {
	var none Answer
	body, err := encodeBody(question)
	if err != nil {
		return none, err
	}

	reply, err := p.roundTrip(ctx, string(r), body)
	if err != nil {
		return none, err
	}

	answer, err := decodeBody[Answer](reply.Body)
	if err != nil {
		return none, fmt.Errorf("the answer to %q cannot be read: %w", string(r), err)
	}
	return answer, reply.Fault.asError()
}

// do is ask, for an answer that holds nothing.
func (r request[Question, Answer]) do(ctx context.Context, p *peer, question Question) error {
	_, err := r.ask(ctx, p, question)
	return err
}

func (r request[Question, Answer]) handle(p *peer, handler func(context.Context, Question) (Answer, error)) {
	p.requests[string(r)] = func(ctx context.Context, body []byte) ([]byte, error) {
		question, err := decodeBody[Question](body)
		if err != nil {
			return nil, fmt.Errorf("the request %q cannot be read: %w", string(r), err)
		}

		answer, failure := handler(ctx, question)
		encoded, err := encodeBody(answer)
		return encoded, errors.Join(failure, err)
	}
}

// A note is the name of a message that gets no answer.
type note[Message any] string

// tell returns once the note is written.
func (n note[Message]) tell(p *peer, message Message) error {
	body, err := encodeBody(message)
	if err != nil {
		return err
	}
	return p.send(frame{Name: string(n), Body: body})
}

func (n note[Message]) handle(p *peer, handler func(Message)) {
	p.notes[string(n)] = func(body []byte) error {
		message, err := decodeBody[Message](body)
		if err != nil {
			return fmt.Errorf("the note %q cannot be read: %w", string(n), err)
		}
		handler(message)
		return nil
	}
}
