package state

import (
	"context"

	"github.com/brinemesh/brine/internal/builtin/internal/private"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/value"
)

type runner = func(*function.Call) (value.Value, error)

// masked keeps secrets out of a run's result. While it runs, its states see each other's results as they are.
func masked(run runner) runner {
	return func(c *function.Call) (value.Value, error) {
		answer, err := run(c)
		return secret.Value(answer), secret.Error(err)
	}
}

// maskedIfSent is for compiled states, which a template that asks for them needs as they are.
func maskedIfSent(show runner) runner {
	return func(c *function.Call) (value.Value, error) {
		if c.Direct && private.LeavesMachine(c) {
			return masked(show)(c)
		}
		return show(c)
	}
}

// noteLogins makes secrets of the logins in the URLs that name states, since a result repeats its name and id.
func noteLogins(ctx context.Context, lowstate []*value.Dict) {
	for _, low := range lowstate {
		for _, key := range []string{"name", "__id__"} {
			text, _ := low.At(key).(value.Str)
			secret.NoteLogins(ctx, string(text))
		}
	}
}
