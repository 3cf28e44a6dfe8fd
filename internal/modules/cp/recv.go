package cp

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/atomicfile"
	"github.com/brinemesh/brine/internal/fileserver"
	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/value"
)

func recv(c *module.Call) (value.Value, error) {
	dest, written := c.Str("dest"), value.NewDict()
	if !isDir(dest) && (!isDir(filepath.Dir(dest)) || c.Dict("files").Len() > 1) {
		c.Retcode = module.RetcodeFailed
		return value.Str("Destination unavailable"), nil
	}
	for name, data := range c.Dict("files").All() {
		target, text := dest, value.Text(data)
		if isDir(dest) {
			target = filepath.Join(dest, path.Base(strings.ReplaceAll(value.Text(name), `\`, "/")))
		}
		if binary, ok := data.(value.Bytes); ok {
			text = string(binary)
		}
		err := atomicfile.Overwrite(target, strings.NewReader(text))
		if written.Set(target, value.Bool(err == nil)); err != nil {
			c.Env.Log.Error().Err(err).Msg("cp.recv cannot write a file")
			c.Retcode = module.RetcodeFailed
		}
	}
	return written, nil
}

// recvChunked makes a folder if the chunk is None.
func recvChunked(c *module.Call) (value.Value, error) {
	dest := c.Str("dest")
	if !c.Has("chunk") {
		return value.True, os.MkdirAll(dest, 0o777)
	}
	data, err := unpack(c.Str("chunk"), c.Bool("compressed"))
	if err != nil {
		return nil, fmt.Errorf("the chunk is damaged: %w", err)
	}
	if err := os.MkdirAll(filepath.Dir(dest), 0o777); err != nil {
		return nil, err
	}
	flags, mode := os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fs.FileMode(0o666)
	if c.Bool("append") {
		flags = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	}
	if c.Has("mode") {
		mode = fs.FileMode(c.Int("mode")).Perm()
	}
	file, err := os.OpenFile(dest, flags, mode)
	if err != nil {
		return nil, err
	}
	if c.Has("mode") && !c.Bool("append") {
		err = file.Chmod(mode)
	}
	if err == nil {
		_, err = file.Write(data)
	}
	return value.True, errors.Join(err, file.Close())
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
