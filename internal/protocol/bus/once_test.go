package bus

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brinemesh/brine/internal/host/retry"
)

// slowWork is a first request, which runs until the test ends it.
type slowWork struct {
	store *Store
	end   func()
}

// startSlowWork returns once the work can be joined.
func startSlowWork(t *testing.T, terms Repeatable, result string, failure error) slowWork {
	t.Helper()
	store := &Store{conn: plainControl(t).Conn}
	release, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = Once(t.Context(), store, terms, func() (string, error) {
			<-release
			return result, failure
		})
	}()

	for {
		if _, err := store.conn.Request(oncePrefix+Token(terms.Key), Encode(Chunk{}), time.Minute); err == nil {
			return slowWork{store, func() { close(release); <-ended }}
		}
		if !retry.Pause(t.Context(), time.Millisecond) {
			t.Fatal("the work was never offered")
		}
	}
}

func TestARepeatJoinsSlowWork(t *testing.T) {
	large := strings.Repeat("x", 3*ChunkSize+1)
	for name, c := range map[string]struct {
		result   string
		failure  error
		want     string
		wantCode Code
	}{
		"a result of several messages":  {result: large, want: large},
		"a refusal":                     {failure: Errorf(Refused, "no"), wantCode: Refused},
		"a failure that is worth a try": {failure: Errorf(Unavailable, "busy"), want: "again"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			terms := Repeatable{Key: "key"}
			first := startSlowWork(t, terms, c.result, c.failure)

			// The work ends once the repeat is seen to wait for it.
			var waiting atomic.Bool
			_, err := first.store.conn.Subscribe(oncePrefix+"*", func(msg *nats.Msg) {
				if msg.Subject != oncePrefix+terms.Key && !waiting.Swap(true) {
					first.end()
				}
			})
			if err != nil {
				t.Fatal(err)
			}

			got, err := Once(t.Context(), first.store, terms, func() (string, error) { return "again", nil })
			if got != c.want || CodeOf(err) != c.wantCode {
				t.Errorf("got %.20q (%d bytes), %v", got, len(got), err)
			}
		})
	}
}

func TestOnlyTheSameRequestGetsAnEarlierResult(t *testing.T) {
	for name, c := range map[string]struct {
		first Repeatable
		key   string
		want  string
	}{
		"a repeat just after the end":   {Repeatable{Key: "key", Unique: true}, "key", "first"},
		"a request that may be its own": {Repeatable{Key: "key"}, "key", "second"},
		"another request":               {Repeatable{Key: "key", Unique: true}, "other", "second"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			first := startSlowWork(t, c.first, "first", nil)
			first.end()

			terms := Repeatable{Key: c.key, After: time.Hour}
			got, err := Once(t.Context(), first.store, terms, func() (string, error) { return "second", nil })
			if got != c.want || err != nil {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}
