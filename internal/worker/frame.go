package worker

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/fxamacker/cbor/v2"

	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	// maxBody leaves room for the largest job or return, and what goes with it. maxFrame adds room for secrets.
	maxBody  = 2 * jobs.MaxReturn
	maxFrame = 2 * maxBody

	lengthSize = 4
)

// A frame is a request if it has an ID and a Name, the answer to one if it has only the ID, and otherwise a note.
// On the pipe it is its length, in four bytes with the highest first, and then CBOR.
type frame struct {
	Version int    `cbor:"v"`
	ID      uint64 `cbor:"id,omitempty"`
	Name    string `cbor:"name,omitempty"`
	// Body is the message, in CBOR. An answer has one even beside a Fault.
	Body  []byte `cbor:"body,omitempty"`
	Fault *fault `cbor:"fault,omitempty"`
	// Secrets are those that the sender has learnt since its last frame. They are noted before the Body is read.
	Secrets []string `cbor:"secrets,omitempty"`
}

var errOtherProtocol = errors.New("the agent and its worker are different versions of brine; restart the agent")

// decoder takes text that is not UTF-8, as a path or an error may be, and lists as long as a tree's.
var decoder = sync.OnceValue(func() cbor.DecMode {
	options := cbor.DecOptions{
		UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32,
	}
	mode, err := options.DecMode()
	if err != nil {
		panic(err)
	}
	return mode
})

func encodeBody(message any) ([]byte, error) {
	body, err := cbor.Marshal(message)
	if err != nil {
		return nil, err
	}
	if len(body) > maxBody {
		return nil, fmt.Errorf("a message of %d bytes is too large to pass between the agent and its worker", len(body))
	}
	return body, nil
}

func decodeBody[Message any](body []byte) (Message, error) {
	var message Message
	if len(body) == 0 {
		return message, nil
	}
	err := decoder().Unmarshal(body, &message)
	return message, err
}

func writeFrame(to io.Writer, f frame) error {
	f.Version = Version
	encoded, err := cbor.Marshal(f)
	if err != nil {
		return err
	}

	// One write wakes the reader once.
	whole := binary.BigEndian.AppendUint32(make([]byte, 0, lengthSize+len(encoded)), uint32(len(encoded)))
	_, err = to.Write(append(whole, encoded...))
	return err
}

// readFrame returns io.EOF if the input ends, even within a frame.
func readFrame(from io.Reader) (frame, error) {
	var head [lengthSize]byte
	if _, err := io.ReadFull(from, head[:]); err != nil {
		return frame{}, io.EOF
	}

	length := binary.BigEndian.Uint32(head[:])
	if length > maxFrame {
		const format = "%q begins no message: something else has written to the pipe, or %w"
		return frame{}, fmt.Errorf(format, head, errOtherProtocol)
	}

	encoded := make([]byte, length)
	if _, err := io.ReadFull(from, encoded); err != nil {
		return frame{}, io.EOF
	}

	f, err := decodeBody[frame](encoded)
	if err != nil {
		return frame{}, fmt.Errorf("a message cannot be read: %w", err)
	}
	if f.Version != Version {
		return frame{}, errOtherProtocol
	}
	return f, nil
}
