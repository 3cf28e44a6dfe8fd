package value

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"unicode/utf8"

	"github.com/fxamacker/cbor/v2"
)

// The CBOR library has no ordered map, so containers are walked here.
const (
	majorUint = iota
	majorNegative
	majorBytes
	majorText
	majorArray
	majorMap
	majorTag
	majorSimple
)

const (
	cborFalse   = 0xf4
	cborTrue    = 0xf5
	cborNull    = 0xf6
	cborFloat64 = 0xfb

	// maxPrealloc keeps a false length from claiming memory.
	maxPrealloc = 1024
)

var errTruncated = errors.New("CBOR ends too soon")

// EncodeCBOR returns v as CBOR, with maps in order. Tuples and sets become
// arrays, and text that is not UTF-8 becomes bytes.
func EncodeCBOR(v Value) ([]byte, error) { return appendCBOR(nil, v, 0) }

func appendCBOR(out []byte, v Value, depth int) ([]byte, error) {
	if depth > MaxDepth {
		return nil, ErrTooDeep
	}
	switch v := v.(type) {
	case NoneType:
		return append(out, cborNull), nil
	case Bool:
		if v {
			return append(out, cborTrue), nil
		}
		return append(out, cborFalse), nil
	case Int:
		if v < 0 {
			return appendHead(out, majorNegative, uint64(^v)), nil
		}
		return appendHead(out, majorUint, uint64(v)), nil
	case *BigInt:
		encoded, err := cbor.Marshal(v.n)
		return append(out, encoded...), err
	case Float:
		return binary.BigEndian.AppendUint64(append(out, cborFloat64), math.Float64bits(float64(v))), nil
	case Str:
		if !utf8.ValidString(string(v)) {
			return appendCBOR(out, Bytes(v), depth)
		}
		return append(appendHead(out, majorText, uint64(len(v))), v...), nil
	case Bytes:
		return append(appendHead(out, majorBytes, uint64(len(v))), v...), nil
	case Timestamp:
		return appendCBOR(out, Str(v), depth)
	case Tuple:
		return appendItems(appendHead(out, majorArray, uint64(len(v))), depth, v...)
	case *List:
		return appendCBOR(out, Tuple(v.Items), depth)
	case *Set:
		return appendCBOR(out, Tuple(v.Items()), depth)
	case *Dict:
		out = appendHead(out, majorMap, uint64(v.Len()))
		for key, item := range v.All() {
			var err error
			if out, err = appendItems(out, depth, key, item); err != nil {
				return nil, err
			}
		}
		return out, nil
	}
	return nil, fmt.Errorf("a value of type %s cannot be sent or stored", v.TypeName())
}

func appendItems(out []byte, depth int, items ...Value) (_ []byte, err error) {
	for _, item := range items {
		if out, err = appendCBOR(out, item, depth+1); err != nil {
			return nil, err
		}
	}
	return out, nil
}

func appendHead(out []byte, major byte, n uint64) []byte {
	major <<= 5
	switch {
	case n < 24:
		return append(out, major|byte(n))
	case n <= math.MaxUint8:
		return append(out, major|24, byte(n))
	case n <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(out, major|25), uint16(n))
	case n <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(out, major|26), uint32(n))
	}
	return binary.BigEndian.AppendUint64(append(out, major|27), n)
}

// DecodeCBOR reads one value. No bytes at all read as None.
func DecodeCBOR(data []byte) (Value, error) {
	if len(data) == 0 {
		return None, nil
	}
	r := cborReader{data}
	v, err := r.value(0)
	if err != nil {
		return None, err
	}
	if len(r.rest) > 0 {
		return None, errors.New("CBOR has bytes after its value")
	}
	return v, nil
}

// DecodeCBORDict reads a map. None, and no bytes at all, read as an empty one.
func DecodeCBORDict(data []byte) (*Dict, error) {
	v, err := DecodeCBOR(data)
	if dict, ok := v.(*Dict); ok {
		return dict, nil
	}
	if err == nil && !IsNone(v) {
		err = fmt.Errorf("expected a dict, found %s", v.TypeName())
	}
	return NewDict(), err
}

type cborReader struct{ rest []byte }

func (r *cborReader) take(n uint64) ([]byte, error) {
	if n > uint64(len(r.rest)) {
		return nil, errTruncated
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken, nil
}

func (r *cborReader) head() (major byte, n uint64, err error) {
	first, err := r.take(1)
	if err != nil {
		return 0, 0, err
	}
	major, info := first[0]>>5, first[0]&31
	if info < 24 {
		return major, uint64(info), nil
	}
	if info > 27 {
		return 0, 0, errors.New("CBOR of indefinite length is not accepted")
	}
	digits, err := r.take(1 << (info - 24))
	for _, digit := range digits {
		n = n<<8 | uint64(digit)
	}
	return major, n, err
}

func (r *cborReader) value(depth int) (Value, error) {
	if depth > MaxDepth {
		return nil, ErrTooDeep
	}
	start := r.rest
	major, n, err := r.head()
	switch {
	case err != nil:
		return nil, err
	case major == majorUint && n <= math.MaxInt64:
		return Int(n), nil
	case major == majorNegative && n <= math.MaxInt64:
		return ^Int(n), nil
	case major == majorBytes:
		data, err := r.take(n)
		return Bytes(data), err
	case major == majorText:
		data, err := r.take(n)
		return Str(data), err
	case major == majorArray:
		return r.list(n, depth)
	case major == majorMap:
		return r.dict(n, depth)
	case start[0] == cborNull:
		return None, nil
	case start[0] == cborTrue || start[0] == cborFalse:
		return Bool(start[0] == cborTrue), nil
	case major == majorSimple:
		var f float64
		r.rest, err = cbor.UnmarshalFirst(start, &f)
		return Float(f), err
	}
	var large big.Int
	r.rest, err = cbor.UnmarshalFirst(start, &large)
	return FromBig(&large), err
}

func (r *cborReader) list(n uint64, depth int) (Value, error) {
	list := &List{Items: make([]Value, 0, min(n, maxPrealloc))}
	for range n {
		item, err := r.value(depth + 1)
		if err != nil {
			return nil, err
		}
		list.Append(item)
	}
	return list, nil
}

func (r *cborReader) dict(n uint64, depth int) (Value, error) {
	dict := &Dict{entries: make([]entry, 0, min(n, maxPrealloc))}
	for range n {
		key, err := r.value(depth + 1)
		if err != nil {
			return nil, err
		}
		item, err := r.value(depth + 1)
		if err != nil {
			return nil, err
		}
		if err := dict.Put(asKey(key), item); err != nil {
			return nil, err
		}
	}
	return dict, nil
}

// asKey turns an array back into the tuple that it must have been.
func asKey(v Value) Value {
	list, ok := v.(*List)
	if !ok {
		return v
	}
	for i, item := range list.Items {
		list.Items[i] = asKey(item)
	}
	return Tuple(list.Items)
}

// Readable is DecodeCBOR for data that is only shown: what cannot be read
// becomes a text that says so, and spoils nothing around it.
func Readable(data []byte) Value {
	v, err := DecodeCBOR(data)
	if err != nil {
		return Str("[unreadable: " + err.Error() + "]")
	}
	return v
}
