package function

import (
	"github.com/brinemesh/brine/internal/lang/value"
)

// DecodeArguments reads arguments as a job carries them, in CBOR.
func DecodeArguments[Encoded ~[]byte](args []Encoded, kwargs Encoded) ([]value.Value, *value.Dict, error) {
	decoded := make([]value.Value, len(args))
	for i, arg := range args {
		v, err := value.DecodeCBOR(arg)
		if err != nil {
			return nil, nil, BadArgument("argument %d cannot be read: %v", i+1, err)
		}
		decoded[i] = v
	}

	keywords, err := value.DecodeCBORDict(kwargs)
	if err != nil {
		return nil, nil, BadArgument("the keyword arguments cannot be read: %v", err)
	}
	return decoded, keywords, nil
}

// EncodeArguments reverses DecodeArguments.
func EncodeArguments[Encoded ~[]byte](args []value.Value, kwargs *value.Dict) (encoded []Encoded, keywords Encoded, err error) {
	encoded = make([]Encoded, len(args))
	for i, arg := range args {
		encoded[i], err = value.EncodeCBOR(arg)
		if err != nil {
			return nil, nil, BadArgument("argument %d: %v", i+1, err)
		}
	}

	if kwargs.Len() > 0 {
		keywords, err = value.EncodeCBOR(kwargs)
	}
	return encoded, keywords, err
}
