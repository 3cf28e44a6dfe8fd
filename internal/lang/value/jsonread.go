package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"
)

// DecodeJSON reads one JSON value, keeping the order of keys and the size of integers.
func DecodeJSON(data []byte) (Value, error) {
	failAt := func(offset int, err error) (Value, error) {
		return None, fmt.Errorf("JSON, line %d: %w", 1+bytes.Count(data[:offset], []byte("\n")), err)
	}

	// Checking first lets the reader take the syntax for granted.
	if !json.Valid(data) {
		return failAt(jsonFault(data))
	}

	r := jsonReader{data: data}
	v, err := r.value(0)
	if err != nil {
		return failAt(r.at, err)
	}
	return v, nil
}

// jsonFault says where and why data is not JSON.
func jsonFault(data []byte) (offset int, err error) {
	err = json.Unmarshal(data, new(json.RawMessage))
	if fault, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = max(0, int(fault.Offset)-1)
	}

	// The library has no error value for its own limit, which lies far beyond MaxDepth.
	if strings.HasSuffix(err.Error(), "exceeded max depth") {
		err = ErrTooDeep
	}
	return offset, err
}

// A jsonReader builds values from JSON that is known to be valid, so it checks neither syntax nor bounds.
// A json.Decoder's tokens would serve too, at several times the cost.
type jsonReader struct {
	data []byte
	at   int
}

// next skips space and separators, and returns the first byte of the next value or closing bracket.
func (r *jsonReader) next() byte {
	for r.data[r.at] <= ' ' || r.data[r.at] == ',' || r.data[r.at] == ':' {
		r.at++
	}
	return r.data[r.at]
}

// value = string | array | object | word
func (r *jsonReader) value(depth int) (Value, error) {
	if depth > MaxDepth {
		return nil, ErrTooDeep
	}

	switch r.next() {
	case '"':
		return Str(r.text()), nil
	case '[':
		return r.array(depth)
	case '{':
		return r.object(depth)
	}
	return r.word(), nil
}

// array = "[" [ value { "," value } ] "]"
func (r *jsonReader) array(depth int) (Value, error) {
	r.at++

	list := NewList()
	for r.next() != ']' {
		item, err := r.value(depth + 1)
		if err != nil {
			return nil, err
		}
		list.Append(item)
	}

	r.at++
	return list, nil
}

// object = "{" [ string ":" value { "," string ":" value } ] "}"
func (r *jsonReader) object(depth int) (Value, error) {
	r.at++

	dict := NewDict()
	for r.next() != '}' {
		key := r.text()
		item, err := r.value(depth + 1)
		if err != nil {
			return nil, err
		}
		dict.Set(key, item)
	}

	r.at++
	return dict, nil
}

// text reads a string with its quotes.
func (r *jsonReader) text() string {
	start, escaped := r.at, false
	r.at++
	for r.data[r.at] != '"' {
		if r.data[r.at] == '\\' {
			escaped = true
			r.at++
		}
		r.at++
	}
	r.at++

	// Most strings need no decoding.
	inner := r.data[start+1 : r.at-1]
	if !escaped && utf8.Valid(inner) {
		return string(inner)
	}

	var text string
	_ = json.Unmarshal(r.data[start:r.at], &text) // it is valid
	return text
}

// word = "null" | "true" | "false" | number
func (r *jsonReader) word() Value {
	rest := r.data[r.at:]
	if end := bytes.IndexAny(rest, ",]} \t\r\n"); end >= 0 {
		rest = rest[:end]
	}
	r.at += len(rest)

	word := string(rest)
	switch word {
	case "null":
		return None
	case "true", "false":
		return Bool(word == "true")
	}

	if whole, ok := new(big.Int).SetString(word, 10); ok {
		return FromBig(whole)
	}

	f, _ := strconv.ParseFloat(word, 64) // out of range reads as infinity, as in Python
	return Float(f)
}
