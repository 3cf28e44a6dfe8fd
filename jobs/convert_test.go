package jobs

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/brinemesh/brine/bus"
	wirebus "github.com/brinemesh/brine/internal/protocol/bus"
	wire "github.com/brinemesh/brine/internal/protocol/jobs"
)

// filled returns a T in which no exported field, however deep, is zero.
func filled[T any]() T {
	var made T
	fill(reflect.ValueOf(&made).Elem())
	return made
}

func fill(v reflect.Value) {
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(1, 0)))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				fill(v.Field(i))
			}
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case v.Kind() == reflect.String:
		v.SetString("text")
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(1)
	case v.CanUint():
		v.SetUint(1)
	}
}

func TestNoFieldIsLostInAConversion(t *testing.T) {
	for name, c := range map[string]struct{ got, want any }{
		"request": {requestOf(filled[Request]().toWire()), filled[Request]()},
		"report":  {reportOf(filled[*wire.Report]()), filled[*Report]()},
		"summary": {summaryOf(filled[wire.Summary]()), filled[Summary]()},
		"update":  {updateOf(filled[wire.Update]()), filled[Update]()},
	} {
		if !reflect.DeepEqual(c.got, c.want) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, c.got, c.want)
		}
	}
}

func TestChangingAJobLeavesTheCachedOneAlone(t *testing.T) {
	cached := filled[*wire.Job]()

	job := jobOf(cached)
	job.Targets[0], job.Target.IDs[0], job.Calls[0].Args[0][0], job.Batch.Canary = "other", "other", 9, 9

	if !reflect.DeepEqual(cached, filled[*wire.Job]()) {
		t.Errorf("it is now %+v", cached)
	}
}

func TestConstantsMatchTheProtocol(t *testing.T) {
	public := fmt.Sprintln(
		Pending, Returned, Undelivered, Cancelled, Lost,
		StatusRunning, StatusPaused, StatusFinished, StatusCancelled,
		bus.Refused, bus.Denied, bus.NotFound, bus.Conflict, bus.Unavailable, bus.NoQuorum, bus.Unknown)
	sent := fmt.Sprintln(
		wire.Pending, wire.Returned, wire.Undelivered, wire.Cancelled, wire.Lost,
		wire.StatusRunning, wire.StatusPaused, wire.StatusFinished, wire.StatusCancelled,
		wirebus.Refused, wirebus.Denied, wirebus.NotFound, wirebus.Conflict, wirebus.Unavailable, wirebus.NoQuorum,
		wirebus.Unknown)

	if public != sent {
		t.Errorf("the public constants are\n%sand the protocol's are\n%s", public, sent)
	}
}

func TestAnErrorKeepsItsCodeAndItsCause(t *testing.T) {
	denied := publicError(fmt.Errorf("no job was started: %w", wirebus.Errorf(wirebus.Denied, "not for you")))
	if bus.CodeOf(denied) != bus.Denied || denied.Error() != "no job was started: not for you" {
		t.Errorf("got %q with the code %q", denied, bus.CodeOf(denied))
	}
	if errors.Is(denied, ErrNotFound) {
		t.Error("a denial reads as ErrNotFound")
	}

	if err := publicError(context.Canceled); !errors.Is(err, context.Canceled) {
		t.Errorf("%v is no longer context.Canceled", err)
	}

	err := publicError(&wire.UnsureError{ID: "1", Cause: wirebus.Errorf(wirebus.Unknown, "no answer")})
	if unsure, ok := errors.AsType[*UnsureError](err); !ok || unsure.ID != "1" || bus.CodeOf(err) != bus.Unknown {
		t.Errorf("got %#v with the code %q", err, bus.CodeOf(err))
	}
}
