package file

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/textfile"
	"github.com/brinemesh/brine/internal/lang/value"
)

var hashFunctions = []function.Function{
	{Name: "file.get_hash", Run: function.With(getHash), ReadOnly: true, Doc: "Return a digest of a file."},
	{
		Name: "file.get_sum", Run: function.With(getSum), ReadOnly: true,
		Doc: "Return a digest of a file, or 'File not found'.",
	},
	{
		Name: "file.check_hash", Run: function.With(checkHash), ReadOnly: true,
		Doc: "Report whether a file has a digest.",
	},
	{
		Name: "file.extract_hash", Run: function.With(extractHash), ReadOnly: true,
		Doc: "Return the digest that a local list of checksums gives for a file, or None.",
	},
	{
		Name: "file.get_source_sum", Run: function.With(getSourceSum),
		Doc: "Return the digest that a source_hash stands for.",
	},
}

// hashFile returns the digest of a local file, in hexadecimal.
func hashFile(path, hashType string) (string, error) {
	file, err := fileops.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return fetch.Sum(hashType, file)
}

// expectedHash returns the digest that the source's hash stands for. That may
// be a list of checksums, in which destination is one of the names looked for.
func (s Source) expectedHash(c *function.Call, destination string) (fetch.Hash, error) {
	if s.Hash == "" {
		return fetch.Hash{}, nil
	}

	hash, err := fetch.ParseHash(s.Hash)
	if strings.Contains(s.Hash, "://") || filepath.IsAbs(s.Hash) {
		hash, err = s.listedHash(c, destination)
	}
	if err != nil {
		return hash, fmt.Errorf("source_hash: %w", err)
	}
	return hash, nil
}

func (s Source) listedHash(c *function.Call, destination string) (fetch.Hash, error) {
	file, err := fetch.Get(c, fetch.Request{URL: s.Hash, Saltenv: s.Saltenv, Insecure: s.Insecure})
	if err != nil {
		return fetch.Hash{}, err
	}
	content, err := file.Bytes()
	if err != nil {
		return fetch.Hash{}, err
	}
	text, _, err := textfile.Open(string(content))
	if err != nil {
		return fetch.Hash{}, fmt.Errorf("%s: %w", fetch.Redact(s.Hash), err)
	}

	list := fetch.ParseHashList(text, "")
	wanted := fetch.Wanted{Name: s.HashName, Destination: destination, Source: s.URL}
	found := list.Find(wanted)
	switch {
	case found.Type != "":
		return found, nil
	case len(list) == 0:
		return fetch.Hash{}, fmt.Errorf("%s holds no digest", fetch.Redact(s.Hash))
	case list.CoversSeveralFiles() && wanted != fetch.Wanted{}:
		// The first digest is likely that of an older version, which would then pass for this one.
		return fetch.Hash{}, fmt.Errorf("%s lists several files, but not %s: set source_hash_name to its name there",
			fetch.Redact(s.Hash), cmp.Or(s.HashName, fetch.Redact(s.URL), destination))
	}
	return list.First(), nil
}

func hashDict(hash fetch.Hash) *value.Dict {
	return value.NewDict().Set("hsum", value.Str(hash.Sum)).Set("hash_type", value.Str(hash.Type))
}

// hashChange returns a file's old digest and the new one, or nil if they are the same. It asks for the new one last.
func hashChange(path, hashType string, newSum func() (string, error)) (*value.Dict, error) {
	exists, err := isRegular(path)
	if err != nil {
		return nil, err
	}

	old := value.None
	if exists {
		sum, err := hashFile(path, hashType)
		if err != nil {
			return nil, err
		}
		old = value.Str(sum)
	}

	sum, err := newSum()
	if err != nil || value.Equal(old, value.Str(sum)) {
		return nil, err
	}
	return value.NewDict().Set("old", old).Set("new", value.Str(sum)), nil
}

type getSumArgs struct {
	fileArg
	Form string `arg:"form=sha256" doc:"the type of digest"`
}

type getHashArgs struct {
	getSumArgs
	_ function.NoEffect `arg:"chunk_size=65536" doc:"the digest is the same in pieces of any size"`
}

func getHash(c *function.Call, a getHashArgs) (value.Value, error) {
	sum, err := hashFile(expand(c, a.Path), a.Form)
	return value.Str(sum), err
}

func getSum(c *function.Call, a getSumArgs) (value.Value, error) {
	if !fileops.IsFile(expand(c, a.Path)) {
		return value.Str("File not found"), nil
	}
	return getHash(c, getHashArgs{getSumArgs: a})
}

type checkHashArgs struct {
	fileArg
	Hash string `arg:"file_hash" doc:"the digest, bare or as type:digest"`
}

func checkHash(c *function.Call, a checkHashArgs) (value.Value, error) {
	want := strings.ToLower(a.Hash)
	hash, err := fetch.ParseHash(want)
	// With its type named, a malformed digest just differs.
	if at := strings.IndexAny(want, "=:"); at >= 0 {
		hash, err = fetch.Hash{Type: want[:at], Sum: want[at+1:]}, nil
	}
	if err != nil {
		return nil, err
	}

	sum, err := hashFile(expand(c, a.Path), hash.Type)
	return value.Bool(sum == hash.Sum), err
}

type extractHashArgs struct {
	List           string `arg:"hash_fn" doc:"the file that holds the list"`
	HashType       string `arg:"hash_type=sha256" doc:"the type of digest to look for"`
	FileName       string `arg:"file_name=" doc:"the managed file, whose name is looked for in the list"`
	Source         string `arg:"source=" doc:"its source, whose name is looked for too"`
	SourceHashName string `arg:"source_hash_name=None" doc:"the name to look for before those"`
}

func extractHash(c *function.Call, a extractHashArgs) (value.Value, error) {
	content, err := fileops.Read(expand(c, a.List))
	if err != nil {
		return nil, err
	}
	text, _, err := textfile.Open(content)
	if err != nil {
		return nil, err
	}

	list := fetch.ParseHashList(text, a.HashType)
	if len(list) == 0 {
		return value.None, nil
	}
	wanted := fetch.Wanted{Name: a.SourceHashName, Destination: a.FileName, Source: a.Source}
	return hashDict(cmp.Or(list.Find(wanted), list.First())), nil
}

type getSourceSumArgs struct {
	FileName       string             `arg:"file_name=" doc:"the managed file, whose name is looked for in a list of checksums"`
	Source         string             `arg:"source=" doc:"its source, whose name is looked for too"`
	SourceHash     string             `arg:"source_hash=None" doc:"a digest, or where a list of checksums is"`
	SourceHashName string             `arg:"source_hash_name=None" doc:"the name to look for first in that list"`
	Saltenv        string             `arg:"saltenv=base" doc:"the environment of a salt:// list"`
	VerifySSL      function.Opt[bool] `arg:"verify_ssl=True" doc:"check the certificate of an https server"`
}

func getSourceSum(c *function.Call, a getSourceSumArgs) (value.Value, error) {
	if a.SourceHash == "" {
		return nil, function.BadArgument("argument 'source_hash' is missing")
	}

	source := Source{
		URL: a.Source, Saltenv: a.Saltenv, Hash: a.SourceHash, HashName: a.SourceHashName,
		Insecure: !a.VerifySSL.Or(true),
	}
	hash, err := source.expectedHash(c, a.FileName)
	return hashDict(hash), err
}
