package worker

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/fxamacker/cbor/v2"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	askText  request[string, string] = "text"
	askDict  request[dict, dict]     = "dict"
	noteStep note[int]               = "step"
)

// connect returns a peer whose other end has the handlers that setUp gives it, and a function that cuts the pipe.
func connect(t *testing.T, setUp func(near, far *peer)) (near *peer, cut func()) {
	nearIn, farOut := io.Pipe()
	farIn, nearOut := io.Pipe()
	near, far := newPeer(nearOut), newPeer(farOut)
	setUp(near, far)

	go near.serve(context.Background(), nearIn)
	go far.serve(context.Background(), farIn)

	cut = func() {
		nearIn.Close()
		farIn.Close()
	}
	t.Cleanup(cut)
	return near, cut
}

func TestASlowRequestHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		near, _ := connect(t, func(_, far *peer) {
			askText.handle(far, func(_ context.Context, text string) (string, error) {
				if text == "slow" {
					<-release
				}
				return text, nil
			})
		})

		slow := make(chan string)
		go func() {
			answer, _ := askText.ask(t.Context(), near, "slow")
			slow <- answer
		}()
		synctest.Wait()

		// A path need not be UTF-8.
		if answer, err := askText.ask(t.Context(), near, "quick\xff"); answer != "quick\xff" || err != nil {
			t.Errorf("the quick request got %q, %v", answer, err)
		}
		close(release)
		if answer := <-slow; answer != "slow" {
			t.Errorf("the slow request got %q", answer)
		}
	})
}

func TestNotesArriveInOrderBeforeTheAnswer(t *testing.T) {
	var steps []int
	near, _ := connect(t, func(near, far *peer) {
		noteStep.handle(near, func(step int) { steps = append(steps, step) })
		askText.handle(far, func(context.Context, string) (string, error) {
			return "", errors.Join(noteStep.tell(far, 1), noteStep.tell(far, 2), noteStep.tell(far, 3))
		})
	})

	if err := askText.do(t.Context(), near, ""); err != nil || !slices.Equal(steps, []int{1, 2, 3}) {
		t.Errorf("got the steps %v, and %v", steps, err)
	}
}

func TestAnOpenRequestEndsOnBothSides(t *testing.T) {
	for name, want := range map[string]error{"withdrawn": context.Canceled, "cut off": errPeerGone} {
		synctest.Test(t, func(t *testing.T) {
			handlerEnded := make(chan struct{})
			near, cut := connect(t, func(_, far *peer) {
				askText.handle(far, func(ctx context.Context, _ string) (string, error) {
					defer close(handlerEnded)
					<-ctx.Done()
					return "", nil
				})
			})

			ctx, withdraw := context.WithCancel(t.Context())
			defer withdraw()
			failure := make(chan error)
			go func() { failure <- askText.do(ctx, near, "") }()
			synctest.Wait()

			if name == "withdrawn" {
				withdraw()
			} else {
				cut()
			}
			if err := <-failure; !errors.Is(err, want) {
				t.Errorf("a request that was %s gave %v", name, err)
			}
			<-handlerEnded
		})
	}
}

func TestErrorsKeepTheirTextAndKind(t *testing.T) {
	near, _ := connect(t, func(_, far *peer) {
		askText.handle(far, func(_ context.Context, kind string) (string, error) {
			switch kind {
			case "sentinel":
				return "partial", fmt.Errorf("fetch motd: %w", fileserver.ErrChanged)
			case "argument":
				return "", function.BadArgument("no such colour")
			}
			panic("the password is " + kind)
		})
	})

	answer, err := askText.ask(t.Context(), near, "sentinel")
	keptKind := errors.Is(err, fileserver.ErrChanged)
	if answer != "partial" || !keptKind || !strings.HasPrefix(err.Error(), "fetch motd: ") {
		t.Errorf("a sentinel arrived as %q, %v", answer, err)
	}

	err = askText.do(t.Context(), near, "argument")
	if bad, ok := errors.AsType[*function.ArgumentError](err); !ok || bad.Reason != "no such colour" {
		t.Errorf("a bad argument arrived as %v", err)
	}

	err = askText.do(t.Context(), near, "swordfish")
	if text := fmt.Sprint(err); !strings.Contains(text, "crashed") || strings.Contains(text, "swordfish") {
		t.Errorf("a panic arrived as %v", err)
	}

	if err := askDict.do(t.Context(), near, dict{}); !strings.Contains(fmt.Sprint(err), `"dict" is not served`) {
		t.Errorf("an unknown request gave %v", err)
	}
}

func TestDictionariesKeepTheirOrderAndNil(t *testing.T) {
	near, _ := connect(t, func(_, far *peer) {
		askDict.handle(far, func(_ context.Context, d dict) (dict, error) { return d, nil })
	})

	full := value.NewDict().Set("z", value.Bytes("\x00")).Set("a", value.NewList(value.None, value.Float(1)))
	for _, sent := range []*value.Dict{full, value.NewDict()} {
		got, err := askDict.ask(t.Context(), near, dict{sent})
		if err != nil || got.V == nil || value.Repr(got.V) != value.Repr(sent) {
			t.Errorf("%s came back as %v, %v", value.Repr(sent), got.V, err)
		}
	}

	if got, err := askDict.ask(t.Context(), near, dict{}); got.V != nil || err != nil {
		t.Errorf("nil came back as %v, %v", got.V, err)
	}
}

func TestInputThatIsNotTheProtocolIsNamed(t *testing.T) {
	framed := func(f frame) []byte {
		encoded, err := cbor.Marshal(f)
		if err != nil {
			t.Fatal(err)
		}
		return append(binary.BigEndian.AppendUint32(nil, uint32(len(encoded))), encoded...)
	}

	for _, c := range []struct {
		input []byte
		want  string
	}{
		{framed(frame{Version: Version + 1, Name: "cancel"}), "different versions"},
		{framed(frame{Version: Version, Name: "novel"}), `the note "novel" is not known`},
		{[]byte("Welcome to this machine\n"), `"Welc" begins no message`},
		{[]byte{0, 0, 0, 1, 0xff}, "a message cannot be read"},
		{framed(frame{Version: Version, Name: "cancel"})[:6], "<nil>"}, // the other side died in a write
	} {
		p := newPeer(io.Discard)
		p.serve(t.Context(), bytes.NewReader(c.input))

		if got := fmt.Sprint(p.broken); !strings.Contains(got, c.want) {
			t.Errorf("%q: got %s, want %s", c.input, got, c.want)
		}
	}
}
