package hashutil

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

func encode(_ *function.Call, args textArgs) (value.Value, error) {
	return value.Str(base64.StdEncoding.EncodeToString([]byte(args.Text))), nil
}

func inLines(data []byte) value.Value {
	const bytesPerLine = 57
	var text []byte
	for line := range slices.Chunk(data, bytesPerLine) {
		text = append(base64.StdEncoding.AppendEncode(text, line), '\n')
	}
	return value.Str(text)
}

func encodeLines(_ *function.Call, args textArgs) (value.Value, error) {
	return inLines([]byte(args.Text)), nil
}

type encodeFileArgs struct {
	Path string `arg:"fname" doc:"the file's absolute path"`
}

func encodeFile(_ *function.Call, args encodeFileArgs) (value.Value, error) {
	file, err := fetch.Local(args.Path)
	if err != nil {
		return nil, err
	}
	data, err := file.Bytes()
	return inLines(data), err
}

type decodeArgs struct {
	Encoded string `arg:"instr" doc:"the base64, in which white space is ignored"`
}

func (a decodeArgs) data() ([]byte, error) {
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(a.Encoded), ""))
	if err != nil {
		return nil, fmt.Errorf("argument 'instr' is not base64: %w", err)
	}
	return data, nil
}

func decode(_ *function.Call, args decodeArgs) (value.Value, error) {
	data, err := args.data()
	if !utf8.Valid(data) {
		return value.Bytes(data), err
	}
	return value.Str(data), err
}

type decodeFileArgs struct {
	decodeArgs
	Path string `arg:"outfile" doc:"the file to write"`
}

func decodeFile(_ *function.Call, args decodeFileArgs) (value.Value, error) {
	data, err := args.data()
	if err != nil {
		return nil, err
	}
	return value.True, fileops.Write{}.To(args.Path, bytes.NewReader(data))
}
