package bus

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/fxamacker/cbor/v2"
)

// FormatVersion is in every message and record. New fields do not raise it:
// readers skip those that they do not know.
const FormatVersion = 1

// features names the fields that are unsafe to skip and that this build knows.
// A writer lists the ones it uses under "needs".
var features = []string{FeatureBatch, FeatureExecutors}

// FeatureBatch is needed for a job that must not reach all its targets at once.
const FeatureBatch = "batches"

// FeatureExecutors is needed for a job that says when, or as whom, it runs.
const FeatureExecutors = "executors"

// needsFeatures is a message that may use fields which are unsafe to skip.
type needsFeatures interface {
	// Needs names the features that a reader must have.
	Needs() []string
}

// UnsupportedError reports a message or record that only a newer brine can act on.
type UnsupportedError struct{ Needs []string }

func (e *UnsupportedError) Error() string {
	return "this brine is too old: it lacks " + strings.Join(e.Needs, ", ")
}

type format struct {
	Version int      `json:"v"`
	Needs   []string `json:"needs,omitempty"`
}

func (f format) check() error {
	if f.Version > FormatVersion {
		return &UnsupportedError{[]string{fmt.Sprintf("format version %d", f.Version)}}
	}

	lacking := slices.DeleteFunc(f.Needs, func(need string) bool { return slices.Contains(features, need) })
	if len(lacking) > 0 {
		return &UnsupportedError{lacking}
	}
	return nil
}

type envelope[T any] struct {
	format
	Body T `json:"body"`
}

var codec = sync.OnceValues(func() (cbor.EncMode, cbor.DecMode) {
	encoder, err := cbor.EncOptions{Time: cbor.TimeRFC3339NanoUTC}.EncMode()
	if err != nil {
		panic(err)
	}

	decoder, err := cbor.DecOptions{MaxArrayElements: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid}.DecMode()
	if err != nil {
		panic(err)
	}
	return encoder, decoder
})

// Encode returns a message as CBOR, with its format version. It panics on a
// type that CBOR cannot hold, which no data can cause.
func Encode[T any](message T) []byte {
	encoder, _ := codec()
	wrapped := envelope[T]{format{Version: FormatVersion}, message}
	if user, ok := any(message).(needsFeatures); ok {
		wrapped.Needs = user.Needs()
	}

	data, err := encoder.Marshal(wrapped)
	if err != nil {
		panic(err)
	}
	return data
}

// Decode reverses Encode. With an *UnsupportedError it still returns what it could read.
func Decode[T any](data []byte) (T, error) {
	_, decoder := codec()
	var message envelope[T]
	err := decoder.Unmarshal(data, &message)

	// A newer format may well fail to decode, and then the version is the better explanation.
	if unsupported := message.check(); unsupported != nil {
		return message.Body, unsupported
	}
	if err != nil {
		return message.Body, fmt.Errorf("malformed message: %w", err)
	}
	return message.Body, nil
}

// DecodeJSON reads a stored JSON object, which has its format version beside its
// fields. One that only a newer brine can act on gives an *UnsupportedError.
func DecodeJSON[T any](data []byte, record *T) error {
	var stored format
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	if err := stored.check(); err != nil {
		return err
	}
	return json.Unmarshal(data, record)
}
