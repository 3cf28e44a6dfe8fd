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
	{Name: "file.get_hash", ReadOnly: true, OldRun: getHash, Doc: "Return a digest of a file.",
		Params: "path:str, form:str='sha256', ~chunk_size=65536(the digest is the same in pieces of any size)"},
	{Name: "file.get_sum", Params: "path:str, form:str='sha256'", ReadOnly: true, OldRun: getSum, Doc: "Return a digest of a file, or 'File not found'."},
	{Name: "file.check_hash", Params: "path:str, file_hash:str", ReadOnly: true, OldRun: checkHash, Doc: "Report whether a file has a digest, given bare or as type:digest."},
	{Name: "file.extract_hash", Params: "hash_fn:str, hash_type:str='sha256', file_name:str='', source:str='', source_hash_name:str=None", ReadOnly: true, OldRun: extractHash,
		Doc: "Return the digest that a local list of checksums gives for a file, or None."},
	{Name: "file.get_source_sum", Params: "file_name:str='', source:str='', source_hash:str=None, source_hash_name:str=None, saltenv:str='base', verify_ssl:bool=True", OldRun: getSourceSum,
		Doc: "Return the digest that a source_hash stands for."},
}

// HashFile returns the digest of a local file, in hexadecimal.
func HashFile(path, hashType string) (string, error) {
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
	switch found := list.Find(wanted); {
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

func getHash(c *function.Call) (value.Value, error) {
	sum, err := HashFile(Path(c, "path"), c.Str("form"))
	return value.Str(sum), err
}

func getSum(c *function.Call) (value.Value, error) {
	if !fileops.IsFile(Path(c, "path")) {
		return value.Str("File not found"), nil
	}
	return getHash(c)
}

func checkHash(c *function.Call) (value.Value, error) {
	want := strings.ToLower(c.Str("file_hash"))
	hash, err := fetch.ParseHash(want)
	if at := strings.IndexAny(want, "=:"); at >= 0 { // with its type named, a malformed digest just differs
		hash, err = fetch.Hash{Type: want[:at], Sum: want[at+1:]}, nil
	}
	if err != nil {
		return nil, err
	}
	sum, err := HashFile(Path(c, "path"), hash.Type)
	return value.Bool(sum == hash.Sum), err
}

func extractHash(c *function.Call) (value.Value, error) {
	content, err := fileops.Read(Path(c, "hash_fn"))
	if err != nil {
		return nil, err
	}
	text, _, err := textfile.Open(content)
	if err != nil {
		return nil, err
	}

	list := fetch.ParseHashList(text, c.Str("hash_type"))
	if len(list) == 0 {
		return value.None, nil
	}
	wanted := fetch.Wanted{Name: c.Str("source_hash_name"), Destination: c.Str("file_name"), Source: c.Str("source")}
	return hashDict(cmp.Or(list.Find(wanted), list.First())), nil
}

func getSourceSum(c *function.Call) (value.Value, error) {
	if c.Str("source_hash") == "" {
		return nil, function.BadArgument("argument 'source_hash' is missing")
	}
	source := SourceOptions(c, c.Str("saltenv"))
	source.URL = c.Str("source")
	hash, err := source.expectedHash(c, c.Str("file_name"))
	return hashDict(hash), err
}
