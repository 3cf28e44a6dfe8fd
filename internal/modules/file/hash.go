package file

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/fetch"
	"github.com/brinemesh/brine/internal/fileops"
	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/value"
)

var hashFunctions = []module.Function{
	{Name: "file.get_hash", Params: "path:str, form:str='sha256', chunk_size=65536", ReadOnly: true, Run: getHash, Doc: "Return a digest of a file."},
	{Name: "file.get_sum", Params: "path:str, form:str='sha256'", ReadOnly: true, Run: getSum, Doc: "Return a digest of a file, or 'File not found'."},
	{Name: "file.check_hash", Params: "path:str, file_hash:str", ReadOnly: true, Run: checkHash, Doc: "Report whether a file has a digest, given bare or as type:digest."},
	{Name: "file.extract_hash", Params: "hash_fn:str, hash_type:str='sha256', file_name:str='', source:str='', source_hash_name:str=None", ReadOnly: true, Run: extractHash,
		Doc: "Return the digest that a local list of checksums gives for a file, or None."},
	{Name: "file.get_source_sum", Params: "file_name:str='', source:str='', source_hash:str=None, source_hash_name:str=None, saltenv:str='base', verify_ssl:bool=True", Run: getSourceSum,
		Doc: "Return the digest that a source_hash stands for."},
}

// HashFile returns the digest of a local file, in hexadecimal.
func HashFile(path, hashType string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return fetch.Sum(hashType, file)
}

// hashOfDigits returns the digest that text spells, whose length gives its type, or else the zero Hash.
func hashOfDigits(text string) fetch.Hash {
	hashType := map[int]string{32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}[len(text)]
	if text = strings.ToLower(text); hashType == "" || strings.Trim(text, "0123456789abcdef") != "" {
		return fetch.Hash{}
	}
	return fetch.Hash{Type: hashType, Sum: text}
}

func parseHash(text string) (fetch.Hash, error) {
	at := strings.IndexAny(text, "=:")
	hash := hashOfDigits(strings.TrimSpace(text[at+1:]))
	if hash.Type == "" {
		return hash, errors.New("a hash must be an md5, sha1, sha224, sha256, sha384 or sha512 digest in hexadecimal, bare or as type=digest")
	}
	if at >= 0 && !strings.EqualFold(strings.TrimSpace(text[:at]), hash.Type) {
		return hash, fmt.Errorf("the hash names the type '%s', but has the length of %s", text[:at], hash.Type)
	}
	return hash, nil
}

// pickHash finds a digest in a list of checksums: that of the first of names
// which the list has, or else its first. An empty hashType admits any.
func pickHash(list, hashType string, names ...string) fetch.Hash {
	var best fetch.Hash
	bestRank := len(names) + 1
	for line := range strings.Lines(list) {
		line = strings.TrimSpace(line)
		rank := slices.IndexFunc(names, func(name string) bool { return mentions(line, name) })
		if rank < 0 {
			rank = len(names)
		}
		for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			if hash := hashOfDigits(word); hash.Type != "" && hash.Type == cmp.Or(hashType, hash.Type) && rank < bestRank {
				best, bestRank = hash, rank
			}
		}
	}
	return best
}

// mentions reports whether a line of checksums is about name, in the GNU, the BSD or the reversed form.
func mentions(line, name string) bool {
	before, atEnd := strings.CutSuffix(line, name)
	after, atStart := strings.CutPrefix(line, name)
	return name != "" && (atEnd && strings.TrimRight(before, " \t/\\*") != before || atStart && strings.TrimLeft(after, " \t") != after || strings.Contains(line, "("+name+")"))
}

// hashNames returns the names under which a list may have a file, best first.
func hashNames(hashName, destination, source string) []string {
	address, _, _ := strings.Cut(source, "?")
	return []string{hashName, basename(destination), basename(filepath.FromSlash(address))}
}

// expectedHash returns the digest that the source's hash stands for. That may
// be a list of checksums, in which destination is one of the names looked for.
func (s Source) expectedHash(c *module.Call, destination string) (fetch.Hash, error) {
	if s.Hash == "" {
		return fetch.Hash{}, nil
	}
	if !strings.Contains(s.Hash, "://") && !filepath.IsAbs(s.Hash) {
		hash, err := parseHash(s.Hash)
		if err != nil {
			err = fmt.Errorf("source_hash: %w", err)
		}
		return hash, err
	}
	file, err := fetch.Get(c, fetch.Request{URL: s.Hash, Saltenv: s.Saltenv, Insecure: s.Insecure})
	if err != nil {
		return fetch.Hash{}, fmt.Errorf("source_hash: %w", err)
	}
	list, err := file.Bytes()
	hash := pickHash(string(list), "", hashNames(s.HashName, destination, s.URL)...)
	if err == nil && hash.Type == "" {
		err = fmt.Errorf("source_hash: %s holds no digest", fetch.Redact(s.Hash))
	}
	return hash, err
}

func hashDict(hash fetch.Hash) *value.Dict {
	return value.NewDict().Set("hsum", value.Str(hash.Sum)).Set("hash_type", value.Str(hash.Type))
}

func getHash(c *module.Call) (value.Value, error) {
	sum, err := HashFile(Path(c, "path"), c.Str("form"))
	return value.Str(sum), err
}

func getSum(c *module.Call) (value.Value, error) {
	if !fileops.IsFile(Path(c, "path")) {
		return value.Str("File not found"), nil
	}
	return getHash(c)
}

func checkHash(c *module.Call) (value.Value, error) {
	want := strings.ToLower(c.Str("file_hash"))
	hash, err := parseHash(want)
	if at := strings.IndexAny(want, "=:"); at >= 0 { // with its type named, a malformed digest just differs
		hash, err = fetch.Hash{Type: want[:at], Sum: want[at+1:]}, nil
	}
	if err != nil {
		return nil, err
	}
	sum, err := HashFile(Path(c, "path"), hash.Type)
	return value.Bool(sum == hash.Sum), err
}

func extractHash(c *module.Call) (value.Value, error) {
	list, err := fileops.Read(Path(c, "hash_fn"))
	if hash := pickHash(list, c.Str("hash_type"), hashNames(c.Str("source_hash_name"), c.Str("file_name"), c.Str("source"))...); hash.Type != "" {
		return hashDict(hash), nil
	}
	return value.None, err
}

func getSourceSum(c *module.Call) (value.Value, error) {
	if c.Str("source_hash") == "" {
		return nil, module.BadArgument("argument 'source_hash' is missing")
	}
	source := SourceOptions(c, c.Str("saltenv"))
	source.URL = c.Str("source")
	hash, err := source.expectedHash(c, c.Str("file_name"))
	return hashDict(hash), err
}
