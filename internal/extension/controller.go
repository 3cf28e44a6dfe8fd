package extension

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Controller is what an extension on a controller can reach. Jobs are started as the user of c's job.
type Controller interface {
	Fire(ctx context.Context, tag string, data value.Value) error
	// Run and Publish answer the questions "runner" and "publish".
	Run(c *function.Call, question *value.Dict) (value.Value, error)
	Publish(c *function.Call, question *value.Dict) (value.Value, error)
	// Returns yields each target's outcome. A timeout of zero stands for the setting.
	Returns(ctx context.Context, jid string, timeout time.Duration) iter.Seq2[*value.Dict, error]
	// Events yields the tag and data of each event from now on, or from when
	// c's job began, until c.Ctx ends. "Now" is when it is called.
	Events(c *function.Call, sinceJob bool) iter.Seq2[*value.Dict, error]
}

// maxStreams bounds the streams that one call has open.
const maxStreams = 256

// stream is a sequence that an extension reads at its own pace.
type stream struct {
	items <-chan streamItem
	stop  context.CancelFunc
}

type streamItem struct {
	data *value.Dict
	err  error
}

func (x *exchange) serveController(what string, q *value.Dict) (value.Value, error) {
	controller := x.set.Controller
	if controller == nil {
		return nil, fmt.Errorf("only an extension on a controller can ask '%s'", what)
	}

	switch what {
	case "runner":
		return controller.Run(x.call, q)
	case "publish":
		return controller.Publish(x.call, q)
	case "returns":
		return x.open(func(c *function.Call) iter.Seq2[*value.Dict, error] {
			return controller.Returns(c.Ctx, text(q, "jid"), seconds(q.At("timeout")))
		})
	case "listen":
		return x.open(func(c *function.Call) iter.Seq2[*value.Dict, error] {
			return controller.Events(c, text(q, "since") == "job")
		})
	}

	id, _ := q.At("stream").(value.Int)
	opened, ok := x.streams[int(id)]
	if !ok {
		return nil, errors.New("there is no such stream: each ends with the call that opened it")
	}
	if what == "close" {
		opened.stop()
		delete(x.streams, int(id))
		return value.None, nil
	}
	return opened.next(x.call.Ctx, q.At("timeout"))
}

func (x *exchange) open(source func(*function.Call) iter.Seq2[*value.Dict, error]) (value.Value, error) {
	if len(x.streams) == maxStreams {
		return nil, fmt.Errorf("a call may have %d streams open at once", maxStreams)
	}

	ctx, stop := context.WithCancel(x.call.Ctx)
	sequence, items := source(&function.Call{Ctx: ctx, Env: x.call.Env, Job: x.call.Job}), make(chan streamItem)
	go func() {
		defer close(items)
		for data, err := range sequence {
			select {
			case items <- streamItem{data, err}:
			case <-ctx.Done():
				return
			}
		}
	}()

	if x.streams == nil {
		x.streams = map[int]stream{}
	}

	x.opened++
	x.streams[x.opened] = stream{items, stop}
	return value.Int(x.opened), nil
}

// next returns an item, None if the timeout passes first, or False at the end.
func (s stream) next(ctx context.Context, timeout value.Value) (value.Value, error) {
	var late <-chan time.Time
	if !value.IsNone(timeout) {
		late = time.After(seconds(timeout))
	}

	select {
	case item, ok := <-s.items:
		if !ok {
			return value.False, nil
		}
		return item.data, item.err
	case <-late:
		return value.None, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// seconds reads a number in a question as a duration. Anything else is zero.
func seconds(v value.Value) time.Duration {
	n, _ := v.(value.Float)
	if whole, ok := v.(value.Int); ok {
		n = value.Float(whole)
	}
	return time.Duration(min(float64(n)*float64(time.Second), math.MaxInt64/2))
}
