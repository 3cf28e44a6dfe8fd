package extension

import (
	"encoding/base64"
	"errors"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/lang/value"
)

// What JSON lacks travels as an object whose only key is one of these.
const (
	bytesTag = "$bytes"
	pairsTag = "$pairs"
	floatTag = "$float"
)

func encodeLine(message *value.Dict) ([]byte, error) {
	tagged, err := tag(message, 0)
	if err != nil {
		return nil, err
	}
	line, err := value.EncodeJSON(tagged, value.JSONStyle{Compact: true})
	return append(line, '\n'), err
}

func decodeLine(line []byte) (*value.Dict, error) {
	decoded, err := value.DecodeJSON(line)
	if err == nil {
		decoded, err = untag(decoded)
	}
	if err != nil {
		return nil, err
	}

	message, ok := decoded.(*value.Dict)
	if !ok {
		return nil, errors.New("it is no JSON object")
	}
	return message, nil
}

func tag(v value.Value, depth int) (value.Value, error) {
	if depth > value.MaxDepth {
		return nil, value.ErrTooDeep
	}

	switch v := v.(type) {
	case value.NoneType, value.Bool, value.Int, *value.BigInt:
		return v, nil
	case value.Float:
		if f := float64(v); math.IsNaN(f) || math.IsInf(f, 0) {
			return value.NewDict().Set(floatTag, value.Str(value.Text(v))), nil
		}
		return v, nil
	case value.Str:
		if !utf8.ValidString(string(v)) {
			return tag(value.Bytes(v), depth)
		}
		return v, nil
	case value.Bytes:
		return value.NewDict().Set(bytesTag, value.Str(base64.StdEncoding.EncodeToString([]byte(v)))), nil
	case *value.List:
		return tag(value.Tuple(v.Items), depth)
	case *value.Set:
		return tag(value.Tuple(v.Items()), depth)
	case value.Tuple:
		tagged := make(value.Tuple, len(v))
		for i, item := range v {
			var err error
			tagged[i], err = tag(item, depth+1)
			if err != nil {
				return nil, err
			}
		}
		return tagged, nil
	case *value.Dict:
		return tagDict(v, depth)
	}

	return value.Str(value.Text(v)), nil // an object of a template's
}

func tagDict(d *value.Dict, depth int) (value.Value, error) {
	needsPairs := slices.ContainsFunc(d.Keys(), func(key value.Value) bool {
		name, ok := key.(value.Str)
		readsAsTag := d.Len() == 1 && (name == bytesTag || name == pairsTag || name == floatTag)
		return !ok || !utf8.ValidString(string(name)) || readsAsTag
	})

	tagged := value.NewDict()
	if needsPairs {
		var pairs value.Tuple
		for key, item := range d.All() {
			pairs = append(pairs, value.Tuple{key, item})
		}
		list, err := tag(pairs, depth)
		return tagged.Set(pairsTag, list), err
	}

	for key, item := range d.All() {
		item, err := tag(item, depth+1)
		if err != nil {
			return nil, err
		}
		tagged.Set(value.Text(key), item)
	}
	return tagged, nil
}

// untag changes v in place.
func untag(v value.Value) (_ value.Value, err error) {
	switch v := v.(type) {
	case *value.List:
		for i, item := range v.Items {
			v.Items[i], err = untag(item)
			if err != nil {
				return nil, err
			}
		}
	case *value.Dict:
		for key, item := range v.All() {
			item, err = untag(item)
			if err != nil {
				return nil, err
			}
			v.Set(value.Text(key), item)
		}

		switch {
		case v.Len() != 1:
		case v.Has(bytesTag):
			data, err := base64.StdEncoding.DecodeString(text(v, bytesTag))
			return value.Bytes(data), err
		case v.Has(floatTag):
			f, err := strconv.ParseFloat(text(v, floatTag), 64)
			return value.Float(f), err
		case v.Has(pairsTag):
			return fromPairs(items(v, pairsTag))
		}
	}

	return v, nil
}

func fromPairs(pairs []value.Value) (value.Value, error) {
	d := value.NewDict()
	for _, item := range pairs {
		pair, _ := value.Sequence(item)
		if len(pair) != 2 {
			return nil, errors.New(pairsTag + " must hold lists of a key and a value")
		}

		key := pair[0]
		if parts, ok := value.Sequence(key); ok {
			key = value.Tuple(parts)
		}
		if err := d.Put(key, pair[1]); err != nil {
			return nil, err
		}
	}

	return d, nil
}

// text returns a field of a message, which is empty for None.
func text(message *value.Dict, key string) string {
	if v := message.At(key); !value.IsNone(v) {
		return value.Text(v)
	}
	return ""
}

func items(message *value.Dict, key string) []value.Value {
	list, _ := value.Sequence(message.At(key))
	return list
}

func dict(message *value.Dict, key string) *value.Dict {
	d, _ := message.At(key).(*value.Dict)
	return d
}
