package state

import (
	"context"

	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/value"
)

// masked keeps secrets out of a run's result. While it runs, its states see each other's results as they are.
func masked(answer value.Value, err error) (value.Value, error) {
	return secret.Value(answer), secret.Error(err)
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
