package bus

import (
	"context"
	"time"
)

// attempts runs overlapping tries of one request. It is not safe for concurrent use.
type attempts[Reply any] struct {
	ctx context.Context
	// close gives up on the attempts that are open.
	close   context.CancelFunc
	answers chan attemptAnswer[Reply]
	// open counts those whose answers have not been taken.
	open int
}

type attemptAnswer[Reply any] struct {
	reply Reply
	err   error
}

func newAttempts[Reply any](ctx context.Context) *attempts[Reply] {
	ctx, cancel := context.WithCancel(ctx)
	return &attempts[Reply]{ctx: ctx, close: cancel, answers: make(chan attemptAnswer[Reply])}
}

func (a *attempts[Reply]) start(try func(context.Context) (Reply, error)) {
	a.open++
	go func() {
		reply, err := try(a.ctx)
		select {
		case a.answers <- attemptAnswer[Reply]{reply, err}:
		case <-a.ctx.Done():
		}
	}()
}

// next returns the next answer to any attempt, unless wait passes or the context ends first.
func (a *attempts[Reply]) next(wait time.Duration) (reply Reply, answered bool, err error) {
	select {
	case answer := <-a.answers:
		a.open--
		return answer.reply, true, answer.err
	case <-time.After(wait):
	case <-a.ctx.Done():
	}
	return reply, false, nil
}
