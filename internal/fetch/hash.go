package fetch

import (
	"crypto/md5"  //nolint:gosec // users choose the digest
	"crypto/sha1" //nolint:gosec // users choose the digest
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"
)

// Hash is a digest of some content. The zero Hash stands for none.
type Hash struct {
	// Type is md5, sha1, sha224, sha256, sha384 or sha512.
	Type string
	// Sum is in hexadecimal.
	Sum string
}

// ParseHash reads a digest in hexadecimal, alone or after its type and = or a colon.
func ParseHash(text string) (Hash, error) {
	hashType, sum, named := strings.Cut(strings.Replace(strings.ToLower(strings.TrimSpace(text)), ":", "=", 1), "=")
	if !named {
		sum = hashType
	}
	byLength := map[int]string{32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}[len(sum)]
	if _, err := hex.DecodeString(sum); err != nil || byLength == "" || named && hashType != byLength {
		return Hash{}, errors.New("source_hash must be a digest in hexadecimal, alone or as TYPE=DIGEST")
	}
	return Hash{byLength, sum}, nil
}

// NewHasher returns the digest that a hash type names.
func NewHasher(hashType string) (hash.Hash, error) {
	build := map[string]func() hash.Hash{
		"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
	}[hashType]
	if build == nil {
		return nil, fmt.Errorf("the hash type '%s' is not one of md5, sha1, sha224, sha256, sha384 and sha512", hashType)
	}
	return build(), nil
}

// Sum returns the digest of content, in hexadecimal.
func Sum(hashType string, content io.Reader) (string, error) {
	hasher, err := NewHasher(hashType)
	if err != nil {
		return "", err
	}
	if _, err := io.Copy(hasher, content); err != nil {
		return "", err
	}
	return hex.EncodeToString(hasher.Sum(nil)), nil
}

// MismatchError reports content that lacks the expected hash.
type MismatchError struct {
	// URL has no password in it.
	URL    string
	Want   Hash
	Actual string
}

func (e *MismatchError) Error() string {
	return fmt.Sprintf("Specified %s checksum for %s (%s) does not match actual checksum (%s)", e.Want.Type, e.URL, e.Want.Sum, e.Actual)
}
