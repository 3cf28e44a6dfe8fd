package cp

import (
	"errors"
	"fmt"
	"io/fs"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

type sourceArgs struct {
	Path string `arg:"path" doc:"the file's URL or absolute path"`
	envArgs
}

func (a sourceArgs) request() fetch.Request { return fetch.Request{URL: a.Path, Saltenv: a.Saltenv} }

// find returns nil, and sets the retcode, for a file that the file server or this machine lacks.
// Each of Salt's functions has its own value for that case.
func find(c *function.Call, request fetch.Request) (*fetch.File, error) {
	file, err := fetch.Get(c, request)
	if errors.Is(err, fs.ErrNotExist) && !fetch.IsRemote(request.URL) {
		c.Retcode = function.RetcodeSoftFailure
		return nil, nil
	}
	return file, err
}

// findVerified is find for a file that must have the argument source_hash, if that is given.
func findVerified(c *function.Call, request fetch.Request, sourceHash string) (*fetch.File, error) {
	if sourceHash != "" {
		hash, err := fetch.ParseHash(sourceHash)
		if err != nil {
			return nil, fmt.Errorf("source_hash: %w", err)
		}
		request.Hash = hash
	}
	return find(c, request)
}

func hashFile(c *function.Call, args sourceArgs) (value.Value, error) {
	file, err := find(c, args.request())
	if file == nil {
		return value.Str(""), err
	}

	hashType := c.Env.Settings.HashType
	sum, err := file.Sum(hashType)
	return value.NewDict().Set("hash_type", value.Str(hashType)).Set("hsum", value.Str(sum)), err
}

type statArgs struct {
	sourceArgs
	Octal bool `arg:"octal=True" doc:"return the permissions as text such as 0644, and not the whole mode as a number"`
}

func statFile(c *function.Call, args statArgs) (value.Value, error) {
	file, err := find(c, args.request())
	if file == nil {
		return value.None, err
	}

	if args.Octal {
		return value.Str(fmt.Sprintf("%04o", file.Mode)), nil
	}
	const regularFile = 0o100000
	return value.Int(regularFile | file.Mode), nil
}

func getFileStr(c *function.Call, args sourceArgs) (value.Value, error) {
	file, err := find(c, args.request())
	if file == nil {
		return value.False, err
	}
	return contentOf(file)
}

// contentOf returns text, or bytes for what is not UTF-8.
func contentOf(file *fetch.File) (value.Value, error) {
	data, err := file.Bytes()
	if !utf8.Valid(data) {
		return value.Bytes(data), err
	}
	return value.Str(data), err
}
