package fetch

import (
	"fmt"
	"io"
	"strings"

	"github.com/brinemesh/brine/internal/lang/hashes"
)

// Hash is a digest of some content. The zero Hash stands for none.
type Hash struct {
	// Type is a name that package hashes knows.
	Type string
	// Sum is in hexadecimal.
	Sum string
}

// ParseHash reads a digest in hexadecimal, alone or after its type and = or a colon.
func ParseHash(text string) (Hash, error) {
	at := strings.IndexAny(text, "=:") // -1 for a bare digest, so that all of text follows
	parsed := hashOfDigits(strings.TrimSpace(text[at+1:]))
	if parsed.Type == "" {
		return Hash{}, fmt.Errorf(
			"a hash must be an %s digest in hexadecimal, bare or as type=digest", hashes.Names("or"))
	}
	if at >= 0 && !strings.EqualFold(strings.TrimSpace(text[:at]), parsed.Type) {
		return Hash{}, fmt.Errorf("the hash names the type '%s', but has the length of %s", text[:at], parsed.Type)
	}
	return parsed, nil
}

// hashOfDigits returns the digest that text spells, whose length gives its type, or else the zero Hash.
func hashOfDigits(text string) Hash {
	hashType, digits := hashes.NameByDigits(len(text)), strings.ToLower(text)
	if hashType == "" || strings.Trim(digits, "0123456789abcdef") != "" {
		return Hash{}
	}
	return Hash{hashType, digits}
}

// Sum is hashes.Sum.
func Sum(hashType string, content io.Reader) (string, error) { return hashes.Sum(hashType, content) }

// MismatchError reports content that lacks the expected hash.
type MismatchError struct {
	// URL has no password in it.
	URL    string
	Want   Hash
	Actual string
}

func (e *MismatchError) Error() string {
	return fmt.Sprintf("Specified %s checksum for %s (%s) does not match actual checksum (%s)",
		e.Want.Type, e.URL, e.Want.Sum, e.Actual)
}
