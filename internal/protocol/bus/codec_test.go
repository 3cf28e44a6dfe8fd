package bus

import (
	"encoding/hex"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
)

func TestTheEnvelopeKeepsItsEncoding(t *testing.T) {
	// {"v": 1, "body": {"name": "a", "offset": 2}}
	const want = "a261760164626f6479a2646e616d656161666f666673657402"
	if got := hex.EncodeToString(Encode(Chunk{Name: "a", Offset: 2})); got != want {
		t.Errorf("got %s", got)
	}
}

func TestDecodingWhatANewerBrineWrote(t *testing.T) {
	type fields = map[string]any
	for refusal, message := range map[string]fields{
		"":                 {"v": 1, "extra": 1, "body": fields{"name": "a", "colour": "red"}},
		"format version 2": {"v": 2, "body": "of another shape"},
		"lacks sealed":     {"v": 1, "needs": []string{"sealed"}, "body": fields{"name": "a"}},
	} {
		data, _ := cbor.Marshal(message)
		chunk, err := Decode[Chunk](data)
		if refusal == "" && (err != nil || chunk.Name != "a") ||
			refusal != "" && (CodeOf(err) != Refused || !strings.Contains(err.Error(), refusal)) {
			t.Errorf("%v: got %v, %v", message, chunk, err)
		}
	}

	if _, err := Decode[Chunk](Encode(Chunk{Name: "a", Offset: 2})[:12]); err == nil {
		t.Error("half a message was read")
	}
}

func TestARewriteKeepsUnknownFields(t *testing.T) {
	type record struct {
		State string `json:"state"`
		Note  string `json:"note,omitempty"`
	}

	text, err := rewrite([]byte(`{"v":1,"state":"old","note":"cleared","newer":{"n":[1]}}`), record{State: "new"})
	var got map[string]any
	want := map[string]any{"v": 1.0, "state": "new", "newer": map[string]any{"n": []any{1.0}}}
	if err != nil || json.Unmarshal(text, &got) != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %s, %v", text, err)
	}
}
