package value

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/lang/proptest"
)

func TestBadJSONNamesItsLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                 "line 1: unexpected end",
		"[1,\n2":           "line 2: unexpected end",
		"{\n\"a\": 1,\n}":  "line 3: invalid character '}'",
		"\"a\nb\"":         `line 1: invalid character '\n'`,
		"1\n2":             "line 2: invalid character '2' after top-level value",
		"\n" + nested(300): "line 2: " + ErrTooDeep.Error(),
		nested(20_000):     "line 1: " + ErrTooDeep.Error(),
	} {
		if _, err := DecodeJSON([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func mustJSON(t *testing.T, text string) Value {
	t.Helper()
	v, err := DecodeJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func anyValue(depth int) *rapid.Generator[Value] {
	return rapid.Custom(func(t *rapid.T) Value {
		switch rapid.IntRange(0, min(5+2*depth, 7)).Draw(t, "kind") {
		case 0:
			return None
		case 1:
			return Bool(rapid.Bool().Draw(t, "bool"))
		case 2:
			return Int(rapid.Int64().Draw(t, "int"))
		case 3:
			return FromBig(new(big.Int).Lsh(big.NewInt(rapid.Int64().Draw(t, "big")), 20))
		case 4:
			return Float(rapid.Float64().Draw(t, "float"))
		case 5:
			return Str(rapid.String().Draw(t, "str"))
		case 6:
			return NewList(rapid.SliceOfN(anyValue(depth-1), 0, 4).Draw(t, "items")...)
		}

		dict := NewDict()
		for _, key := range rapid.SliceOfN(rapid.String(), 0, 12).Draw(t, "keys") {
			dict.Set(key, anyValue(depth-1).Draw(t, "member"))
		}
		return dict
	})
}

func TestEncodingsKeepTypesAndOrder(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		v := anyValue(2).Draw(t, "v")
		encoded, err := EncodeCBOR(v)
		if err != nil {
			t.Fatal(err)
		}
		if back, err := DecodeCBOR(encoded); err != nil || Repr(back) != Repr(v) {
			t.Fatalf("CBOR gave %s, %v; want %s", Repr(back), err, Repr(v))
		}

		encoded, err = EncodeJSON(v, JSONStyle{ASCII: rapid.Bool().Draw(t, "ascii")})
		if err != nil {
			t.Fatal(err)
		}
		if back, err := DecodeJSON(encoded); err != nil || Repr(back) != Repr(v) {
			t.Fatalf("JSON gave %s, %v; want %s", Repr(back), err, Repr(v))
		}
	})
}

func TestDictKeepsOrderThroughChanges(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		dict, want := NewDict(), []Value{}
		for _, n := range rapid.SliceOfN(rapid.IntRange(-20, 20), 0, 200).Draw(t, "steps") {
			key := Value(Int(max(n, -n)))
			if n < 0 {
				dict.Delete(key)
				want = slices.DeleteFunc(want, func(v Value) bool { return v == key })
			} else if err := dict.Put(key, key); err == nil && !slices.Contains(want, key) {
				want = append(want, key)
			}
		}

		if !slices.Equal(dict.Keys(), want) {
			t.Fatalf("keys are %v, want %v", dict.Keys(), want)
		}
		for _, key := range want {
			if got, _ := dict.Lookup(key); got != key {
				t.Fatalf("%v holds %v", key, got)
			}
		}
	})
}

func TestEqualNumbersAreOneKey(t *testing.T) {
	dict := NewDict()
	for _, key := range []Value{Int(1), Float(1), True, Str("1"), Tuple{Int(1)}, Tuple{Float(1)}} {
		if err := dict.Put(key, key); err != nil {
			t.Fatal(err)
		}
	}

	if got, want := Repr(dict), "{1: True, '1': '1', (1,): (1.0,)}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if err := dict.Put(NewList(), None); err == nil {
		t.Error("a list was accepted as a key")
	}
}

func TestRepr(t *testing.T) {
	loop := NewList(Int(1))
	loop.Append(loop)

	for want, v := range map[string]Value{
		`"it's"`: Str("it's"), `'a\n\x1b"\'é'`: Str("a\n\x1b\"'é"), `b'\xff'`: Bytes("\xff"),
		"1e+16": Float(1e16), "1e-05": Float(0.00001), "100.0": Float(100), "-inf": Float(math.Inf(-1)),
		"[1, [...]]": Clone(loop), "set()": &Set{},
	} {
		if got := Repr(v); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}

	if _, err := EncodeCBOR(loop); !errors.Is(err, ErrTooDeep) {
		t.Errorf("encoding a list that contains itself gave %v", err)
	}
}

func TestCompare(t *testing.T) {
	ascending := []Value{
		Float(-0.5), False, Int(1), Float(1 << 53), Int(1<<53 + 1), mustJSON(t, "99999999999999999999"),
	}
	for i := 1; i < len(ascending); i++ {
		if order, err := Compare(ascending[i-1], ascending[i]); order != -1 || err != nil {
			t.Errorf("%s against %s gave %d, %v", Repr(ascending[i-1]), Repr(ascending[i]), order, err)
		}
	}

	if _, err := Compare(Int(1), Str("a")); err == nil {
		t.Error("a number was compared with text")
	}
	if !Equal(mustJSON(t, `{"a": 1, "b": [2]}`), mustJSON(t, `{"b": [2.0], "a": true}`)) {
		t.Error("Equal tells apart dicts that Python's == does not")
	}
	if Equal(NewList(), Tuple{}) {
		t.Error("a list equals a tuple")
	}
}

func TestTraverse(t *testing.T) {
	root := mustJSON(t, `{"hosts": [{"name": "a"}, {"name": "b", "port": 2}]}`)
	for path, want := range map[string]Value{
		"hosts:1:name": Str("b"), "hosts:-2:name": Str("a"), "hosts:port": Int(2), "hosts:2": nil, "hosts:name:x": nil,
	} {
		got, ok := Traverse(root, path, ":")
		if ok != (want != nil) || ok && got != want {
			t.Errorf("%s gave %s, %v", path, Repr(got), ok)
		}
	}
}

func TestMerge(t *testing.T) {
	for mergeLists, want := range map[bool]string{
		false: "{'a': {'x': [2, 3], 'y': 1}}",
		true:  "{'a': {'x': [1, 2, 3], 'y': 1}}",
	} {
		dst := NewDict().Set("a", mustJSON(t, `{"x": [1, 2], "y": 1}`))
		src := NewDict().Set("a", mustJSON(t, `{"x": [2, 3]}`))
		if got := Repr(Merge(dst, src, mergeLists)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzDecodeCBOR(f *testing.F) {
	f.Add([]byte("\xa2\x61a\x82\x01\xf6\x81\x01\xc2\x49\x01\x00\x00\x00\x00\x00\x00\x00\x00"))
	f.Add(bytes.Repeat([]byte{0x81}, 1000))
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := DecodeCBOR(data)
		if err != nil {
			return
		}
		if _, err := EncodeCBOR(v); err != nil {
			t.Fatalf("%s was read but cannot be written: %v", Repr(v), err)
		}
	})
}
