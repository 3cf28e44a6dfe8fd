package event_test

import (
	"context"
	"slices"
	"testing"

	"github.com/brinemesh/brine/internal/builtin/statetest"
	"github.com/brinemesh/brine/internal/lang/value"
)

type outbox []string

func (o *outbox) Send(_ context.Context, tag string, _ value.Value) error {
	*o = append(*o, tag)
	return nil
}

func TestOnlyARealRunSends(t *testing.T) {
	const sls = `
$D/f: {file.managed: [contents: x]}
sent: event.send
fired: event.fire_master
awaited: {event.wait: [watch: [$D/f]]}
`
	site := statetest.New(t, "")
	for _, run := range []struct {
		test   bool
		result string
		want   outbox
	}{
		{true, "None", nil},
		{false, "True", outbox{"sent", "fired", "awaited"}},
		{false, "True", outbox{"sent", "fired"}},
	} {
		var sent outbox
		site.Env.Events = &sent

		if got := site.Apply(sls, run.test); got.Result != run.result || !slices.Equal(sent, run.want) {
			t.Errorf("%+v: got %+v and the events %q", run, got, sent)
		}
	}
}
