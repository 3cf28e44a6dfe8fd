// Package sshkeys reads and edits OpenSSH's authorized_keys and known_hosts files.
//
// Lines that an edit is not about stay as they are. Edits take turns by a lock, so any number of goroutines and
// processes may make them.
package sshkeys

import (
	"encoding/base64"
	"fmt"
	"hash"
	"slices"
	"strings"
)

// Key is a public key.
type Key struct {
	// Type is as OpenSSH spells it, and Data is base64.
	Type, Data string
}

// FullType spells out a short name of a type of key, such as rsa. Any other name stays.
func FullType(name string) string {
	switch name {
	case "r", "rsa":
		return "ssh-rsa"
	case "d", "dsa", "dss":
		return "ssh-dss"
	case "e", "ecdsa":
		return "ecdsa-sha2-nistp256"
	case "ed25519":
		return "ssh-ed25519"
	}
	return name
}

var typePrefixes = []string{"ssh-", "ecdsa-sha2-", "rsa-sha2-", "sk-", "webauthn-sk-"}

// IsType reports whether a word can be the type of a key.
func IsType(word string) bool {
	return !strings.ContainsAny(word, " \t\r\n\",=") &&
		slices.ContainsFunc(typePrefixes, func(prefix string) bool { return strings.HasPrefix(word, prefix) })
}

// IsData reports whether a word can be the data of a key.
func IsData(word string) bool {
	_, err := base64.StdEncoding.DecodeString(word)
	return err == nil && word != "" && !strings.ContainsAny(word, "\r\n")
}

// Malformed reports a key whose data is there, but is not base64.
func (k Key) Malformed() bool { return k.Data != "" && !IsData(k.Data) }

// sum returns the key's digest. It resets the hasher first.
func (k Key) sum(hasher hash.Hash) []byte {
	blob, _ := base64.StdEncoding.DecodeString(k.Data) // a malformed key has the digest of what could be read
	hasher.Reset()
	hasher.Write(blob)
	return hasher.Sum(nil)
}

// Fingerprint returns the key's digest, as hexadecimal pairs between colons. It resets the hasher first.
func (k Key) Fingerprint(hasher hash.Hash) string {
	return strings.ReplaceAll(fmt.Sprintf("% x", k.sum(hasher)), " ", ":")
}
