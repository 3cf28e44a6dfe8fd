package cp

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

type recvArgs struct {
	Files *value.Dict `arg:"files" doc:"each file's content, by its name at the sender"`
	Dest  string      `arg:"dest" doc:"the folder to write them in, or the path for a single file"`
}

func recv(c *function.Call, args recvArgs) (value.Value, error) {
	dest, written := args.Dest, value.NewDict()
	if !fileops.IsDir(dest) && (!fileops.IsDir(filepath.Dir(dest)) || args.Files.Len() > 1) {
		c.Retcode = function.RetcodeFailed
		return value.Str("Destination unavailable"), nil
	}

	for name, data := range args.Files.All() {
		target, text := dest, value.Text(data)
		if fileops.IsDir(dest) {
			target = filepath.Join(dest, path.Base(strings.ReplaceAll(value.Text(name), `\`, "/")))
		}
		if binary, ok := data.(value.Bytes); ok {
			text = string(binary)
		}

		err := fileops.Write{}.To(target, strings.NewReader(text))
		written.Set(target, value.Bool(err == nil))
		if err != nil {
			c.Env.Log.Error().Err(err).Str("path", target).Msg("cannot write a received file")
			c.Retcode = function.RetcodeFailed
		}
	}
	return written, nil
}

type recvChunkedArgs struct {
	Dest       string               `arg:"dest" doc:"the file to write"`
	Chunk      function.Opt[string] `arg:"chunk" doc:"the piece, in base64; None makes dest a folder"`
	Append     bool                 `arg:"append=False" doc:"add the piece to the file's end, and do not replace the file"`
	Compressed bool                 `arg:"compressed=True" doc:"take the piece as compressed with gzip"`
	Mode       function.Opt[int]    `arg:"mode=None" doc:"the file's permissions as a number, unless append is set"`
}

func recvChunked(_ *function.Call, args recvChunkedArgs) (value.Value, error) {
	dest := args.Dest
	if !args.Chunk.Set {
		return value.True, fileops.MakeDirs(dest, fileops.Perms{})
	}

	data, err := decodeChunk(args.Chunk.Value, args.Compressed)
	if err != nil {
		return nil, fmt.Errorf("the chunk is damaged: %w", err)
	}
	if err := fileops.MakeDirs(filepath.Dir(dest), fileops.Perms{}); err != nil {
		return nil, err
	}

	if args.Append {
		return value.True, fileops.Append(dest, string(data))
	}
	var write fileops.Write
	if args.Mode.Set {
		write.Perms.Mode = fileops.UnixMode(uint32(args.Mode.Value) & 0o777)
	}
	return value.True, write.To(dest, bytes.NewReader(data))
}

func decodeChunk(chunk string, compressed bool) ([]byte, error) {
	data, err := base64.StdEncoding.DecodeString(chunk)
	if err != nil || !compressed || len(data) == 0 {
		return data, err
	}

	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	data, err = io.ReadAll(io.LimitReader(reader, fileserver.MaxRead+1))
	if len(data) > fileserver.MaxRead {
		return nil, fmt.Errorf("it unpacks to more than %d MiB", fileserver.MaxRead>>20)
	}
	return data, err
}
