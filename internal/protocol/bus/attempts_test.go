package bus

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// plainControl connects to a server that has neither accounts nor JetStream.
func plainControl(t *testing.T) *Control {
	t.Helper()
	server, err := natsd.NewServer(&natsd.Options{DontListen: true, NoSigs: true})
	if err != nil {
		t.Fatal(err)
	}

	server.Start()
	t.Cleanup(server.Shutdown)
	if !server.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}

	conn, err := nats.Connect("", nats.InProcessServer(server), nats.Timeout(time.Minute))
	if err != nil {
		t.Fatal(err)
	}

	t.Cleanup(conn.Close)
	control, err := NewControl(conn)
	if err != nil {
		t.Fatal(err)
	}
	return control
}

func TestCallHeedsALateAnswerToItsFirstAttempt(t *testing.T) {
	const op ControlOp[struct{}, struct{}] = "test"
	for name, c := range map[string]struct {
		late, second error
		silent       bool
		want         Code
	}{
		"it succeeded": {second: Errorf(NoQuorum, "cut off")},
		"it changed nothing": {
			late: Errorf(Unavailable, "no leader"), second: Errorf(NoQuorum, "cut off"), want: NoQuorum,
		},
		"it is in doubt": {
			late: Errorf(Unknown, "unconfirmed"), second: Errorf(NoQuorum, "cut off"), want: Unknown,
		},
		"none comes":                         {silent: true, second: Errorf(NoQuorum, "cut off"), want: Unknown},
		"none comes, and nothing is matched": {silent: true, second: Errorf(NotFound, "no agent"), want: Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			control, repeated := plainControl(t), make(chan struct{})
			var calls atomic.Int32
			var router Router
			op.Handle(&router, func(ctx context.Context, _ Caller, _ struct{}) (struct{}, error) {
				switch calls.Add(1) {
				case 1:
					<-repeated
					if c.silent {
						<-ctx.Done()
					}
					return struct{}{}, c.late
				case 2:
					close(repeated)
				}
				return struct{}{}, c.second
			})

			if err := router.OpenToAdmin(t.Context(), control); err != nil {
				t.Fatal(err)
			}
			if _, err := op.Call(t.Context(), control, struct{}{}); CodeOf(err) != c.want {
				t.Errorf("got %q (%v), want %q", CodeOf(err), err, c.want)
			}
		})
	}
}

func TestAReadThatNobodyAnswersIsRepeated(t *testing.T) {
	control, asked := plainControl(t), 0
	_, err := control.Conn.Subscribe("$JS.API.STREAM.MSG.GET.*", func(msg *nats.Msg) {
		asked++
		if asked > 1 {
			_ = msg.Respond([]byte(`{"message": {"seq": 7}}`))
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	if last, err := control.Store.Log.Last(t.Context(), ""); err != nil || last.Seq != 7 {
		t.Errorf("got message %d, %v", last.Seq, err)
	}
}
