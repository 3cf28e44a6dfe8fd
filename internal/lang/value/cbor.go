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

// The CBOR library has no ordered map, so this file walks containers itself. It leaves only big integers and the
// reading of floats to the library.
//
// An item (RFC 8949, section 3) starts with a head. The top three bits of its first byte are the major type, and the
// other five are the additional information: a small number itself, or the size of the number that follows.

// The major types.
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

// The additional information for a number that follows in 1, 2, 4 or 8 bytes. Anything lower is the number itself.
const (
	infoUint8 = 24 + iota
	infoUint16
	infoUint32
	infoUint64
)

// The first bytes of the simple values.
const (
	cborFalse   = 0xf4
	cborTrue    = 0xf5
	cborNull    = 0xf6
	cborFloat64 = 0xfb
)

// maxPrealloc keeps a false length from claiming memory.
const maxPrealloc = 1024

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
			// CBOR stores a negative number as -1-v, which is its complement.
			return appendHead(out, majorNegative, uint64(^v)), nil
		}
		return appendHead(out, majorUint, uint64(v)), nil
	case *BigInt:
		encoded, err := cbor.Marshal(v.n)
		return append(out, encoded...), err
	case Float:
		out = append(out, cborFloat64)
		return binary.BigEndian.AppendUint64(out, math.Float64bits(float64(v))), nil
	case Str:
		if !utf8.ValidString(string(v)) {
			return appendCBOR(out, Bytes(v), depth)
		}
		out = appendHead(out, majorText, uint64(len(v)))
		return append(out, v...), nil
	case Bytes:
		out = appendHead(out, majorBytes, uint64(len(v)))
		return append(out, v...), nil
	case Timestamp:
		return appendCBOR(out, Str(v), depth)
	case Tuple:
		out = appendHead(out, majorArray, uint64(len(v)))
		return appendItems(out, depth, v...)
	case *List:
		return appendCBOR(out, Tuple(v.Items), depth)
	case *Set:
		return appendCBOR(out, Tuple(v.Items()), depth)
	case *Dict:
		out = appendHead(out, majorMap, uint64(v.Len()))
		for key, item := range v.All() {
			var err error
			out, err = appendItems(out, depth, key, item)
			if err != nil {
				return nil, err
			}
		}
		return out, nil
	}

	return nil, fmt.Errorf("a value of type %s cannot be sent or stored", v.TypeName())
}

func appendItems(out []byte, depth int, items ...Value) (_ []byte, err error) {
	for _, item := range items {
		out, err = appendCBOR(out, item, depth+1)
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}

// appendHead writes n, which is a value or a length, in the fewest bytes that hold it.
func appendHead(out []byte, major byte, n uint64) []byte {
	major <<= 5
	switch {
	case n < infoUint8:
		return append(out, major|byte(n))
	case n <= math.MaxUint8:
		return append(out, major|infoUint8, byte(n))
	case n <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(out, major|infoUint16), uint16(n))
	case n <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(out, major|infoUint32), uint32(n))
	}
	return binary.BigEndian.AppendUint64(append(out, major|infoUint64), n)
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

// A cborReader decodes items from the front of rest.
type cborReader struct{ rest []byte }

func (r *cborReader) take(n uint64) ([]byte, error) {
	if n > uint64(len(r.rest)) {
		return nil, errTruncated
	}

	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken, nil
}

// head reads an item's major type and its number, which is a value or a length.
func (r *cborReader) head() (major byte, n uint64, err error) {
	first, err := r.take(1)
	if err != nil {
		return 0, 0, err
	}

	major, info := first[0]>>5, first[0]&0x1f
	if info < infoUint8 {
		return major, uint64(info), nil
	}
	if info > infoUint64 {
		return 0, 0, errors.New("CBOR of indefinite length is not accepted")
	}

	digits, err := r.take(1 << (info - infoUint8))
	for _, digit := range digits {
		n = n<<8 | uint64(digit)
	}
	return major, n, err
}

func (r *cborReader) value(depth int) (Value, error) {
	if depth > MaxDepth {
		return nil, ErrTooDeep
	}

	// The library needs a whole item, so keep the place where its head began.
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

	// What is left is an integer beyond 64 bits, or a tag that the library will refuse.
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
