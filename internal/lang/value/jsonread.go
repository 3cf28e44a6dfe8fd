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
	if strings.HasSuffix(err.Error(), "exceeded max depth") {
		err = ErrTooDeep
	}
	return offset, err
}

// jsonReader builds values from valid JSON. A json.Decoder's tokens would serve, at several times the cost.
type jsonReader struct {
	data []byte
	at   int
}

// next returns the first byte of the next value or closing bracket.
func (r *jsonReader) next() byte {
	for r.data[r.at] <= ' ' || r.data[r.at] == ',' || r.data[r.at] == ':' {
		r.at++
	}
	return r.data[r.at]
}

func (r *jsonReader) value(depth int) (Value, error) {
	if depth > MaxDepth {
		return nil, ErrTooDeep
	}
	switch r.next() {
	case '"':
		return Str(r.text()), nil
	case '[':
		list := NewList()
		for r.at++; r.next() != ']'; {
			item, err := r.value(depth + 1)
			if err != nil {
				return nil, err
			}
			list.Append(item)
		}
		r.at++
		return list, nil
	case '{':
		dict := NewDict()
		for r.at++; r.next() != '}'; {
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
	return r.word(), nil
}

func (r *jsonReader) text() string {
	start, escaped := r.at, false
	for r.at++; r.data[r.at] != '"'; r.at++ {
		if r.data[r.at] == '\\' {
			r.at, escaped = r.at+1, true
		}
	}
	r.at++
	if inner := r.data[start+1 : r.at-1]; !escaped && utf8.Valid(inner) {
		return string(inner)
	}
	var text string
	_ = json.Unmarshal(r.data[start:r.at], &text) // it is valid
	return text
}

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
