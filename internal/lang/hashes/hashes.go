// Package hashes is the one table of the digests that users may name, such as in hash_type or source_hash.
package hashes

import (
	"crypto/md5"  //nolint:gosec // users choose the digest
	"crypto/sha1" //nolint:gosec // users choose the digest
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"strings"
)

var table = []struct {
	name  string
	size  int
	start func() hash.Hash
}{
	{"md5", md5.Size, md5.New},
	{"sha1", sha1.Size, sha1.New},
	{"sha224", sha256.Size224, sha256.New224},
	{"sha256", sha256.Size, sha256.New},
	{"sha384", sha512.Size384, sha512.New384},
	{"sha512", sha512.Size, sha512.New},
}

// Names lists the digests for a message, with a word such as "or" before the last.
func Names(conjunction string) string {
	var names []string
	for _, entry := range table {
		names = append(names, entry.name)
	}

	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " " + conjunction + " " + names[last]
}

// Lookup returns the function that starts the digest of a name, which is in lower case.
func Lookup(name string) (start func() hash.Hash, err error) {
	for _, entry := range table {
		if entry.name == name {
			return entry.start, nil
		}
	}
	return nil, fmt.Errorf("the hash type '%s' is not one of %s", name, Names("and"))
}

// NameByDigits returns the name of the digest that has so many hexadecimal digits, or "".
func NameByDigits(count int) string {
	for _, entry := range table {
		if hex.EncodedLen(entry.size) == count {
			return entry.name
		}
	}
	return ""
}

// Sum returns the digest of content, in hexadecimal.
func Sum(name string, content io.Reader) (string, error) {
	start, err := Lookup(name)
	if err != nil {
		return "", err
	}

	digest := start()
	if _, err := io.Copy(digest, content); err != nil {
		return "", err
	}
	return hex.EncodeToString(digest.Sum(nil)), nil
}
