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

func recv(c *function.Call) (value.Value, error) {
	dest, written := c.Str("dest"), value.NewDict()
	if !fileops.IsDir(dest) && (!fileops.IsDir(filepath.Dir(dest)) || c.Dict("files").Len() > 1) {
		c.Retcode = function.RetcodeFailed
		return value.Str("Destination unavailable"), nil
	}
	for name, data := range c.Dict("files").All() {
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
			c.Env.Log.Error().Err(err).Msg("cp.recv cannot write a file")
			c.Retcode = function.RetcodeFailed
		}
	}
	return written, nil
}

// recvChunked makes a folder if the chunk is None.
func recvChunked(c *function.Call) (value.Value, error) {
	dest := c.Str("dest")
	if !c.Has("chunk") {
		return value.True, fileops.MakeDirs(dest, fileops.Perms{})
	}
	data, err := unpack(c.Str("chunk"), c.Bool("compressed"))
	if err != nil {
		return nil, fmt.Errorf("the chunk is damaged: %w", err)
	}
	if err := fileops.MakeDirs(filepath.Dir(dest), fileops.Perms{}); err != nil {
		return nil, err
	}

	if c.Bool("append") {
		return value.True, fileops.Append(dest, string(data))
	}
	var write fileops.Write
	if c.Has("mode") {
		write.Perms.Mode = fileops.UnixMode(uint32(c.Int("mode")) & 0o777)
	}
	return value.True, write.To(dest, bytes.NewReader(data))
}

func unpack(chunk string, compressed bool) ([]byte, error) {
	data, err := base64.StdEncoding.DecodeString(chunk)
	if err != nil || !compressed || len(data) == 0 {
		return data, err
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if data, err = io.ReadAll(io.LimitReader(reader, fileserver.MaxRead+1)); len(data) > fileserver.MaxRead {
		return nil, fmt.Errorf("it unpacks to more than %d MiB", fileserver.MaxRead>>20)
	}
	return data, err
}
