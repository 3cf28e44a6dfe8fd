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
	at := strings.IndexAny(text, "=:")
	parsed := hashOfDigits(strings.TrimSpace(text[at+1:]))
	if parsed.Type == "" {
		return Hash{}, errors.New(
			"a hash must be an md5, sha1, sha224, sha256, sha384 or sha512 digest in hexadecimal, bare or as type=digest")
	}
	if at >= 0 && !strings.EqualFold(strings.TrimSpace(text[:at]), parsed.Type) {
		return Hash{}, fmt.Errorf("the hash names the type '%s', but has the length of %s", text[:at], parsed.Type)
	}
	return parsed, nil
}

var hashTypeByLength = map[int]string{32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}

// hashOfDigits returns the digest that text spells, whose length gives its type, or else the zero Hash.
func hashOfDigits(text string) Hash {
	hashType, digits := hashTypeByLength[len(text)], strings.ToLower(text)
	if hashType == "" || strings.Trim(digits, "0123456789abcdef") != "" {
		return Hash{}
	}
	return Hash{hashType, digits}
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
