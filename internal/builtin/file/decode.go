package file

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var decodeStates = []state.Function{
	{Name: "file.decode", Plan: state.With(decode), Doc: "Keep a file whose content is given in base64."},
}

type decodeArgs struct {
	fileNameArg
	EncodedData    string           `arg:"encoded_data=None" doc:"the content, in base64"`
	ContentsPillar string           `arg:"contents_pillar=None" doc:"the pillar key that holds it instead"`
	_              function.Refused `arg:"encoding_type=base64"`
	Checksum       string           `arg:"checksum=md5" doc:"the type of digest by which the content is compared and reported"`
}

func decode(c *state.Call, a decodeArgs) (state.Plan, error) {
	path, err := statePath(c, a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	data, err := a.data(c)
	if err != nil {
		return state.Plan{}, err
	}

	changes, err := hashChange(path, a.Checksum, func() (string, error) {
		return fetch.Sum(a.Checksum, bytes.NewReader(data))
	})
	if err != nil || changes == nil {
		return state.Unchanged("File is in the correct state."), err
	}

	decoding := step{will: "File is set to be updated.", did: "File was updated.", made: changes}
	if value.Truth(changes.At("old")) {
		decoding.predicted = changes
	}
	return decoding.by(func() error { return fileops.WriteText(path, string(data), "") })
}

func (a decodeArgs) data(c *state.Call) ([]byte, error) {
	if (a.EncodedData == "") == (a.ContentsPillar == "") {
		return nil, errors.New("give exactly one of encoded_data and contents_pillar")
	}

	encoded := a.EncodedData
	if encoded == "" {
		found, err := lookUpPillar(c, value.Str(a.ContentsPillar), ":")
		if err != nil {
			return nil, err
		}
		encoded = value.Text(found)
	}

	// White space is dropped, and the padding may be missing.
	bare := strings.TrimRight(strings.Join(strings.Fields(encoded), ""), "=")
	data, err := base64.RawStdEncoding.DecodeString(bare)
	if err != nil {
		return nil, fmt.Errorf("the data is not base64: %w", err)
	}
	return data, nil
}
