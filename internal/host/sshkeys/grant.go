package sshkeys

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/lang/textfile"
)

// Grant is a line of authorized_keys.
type Grant struct {
	Key
	Comment string
	Options []string

	// id is the key's identity.
	id string
	// marked says that the line starts with a byte order mark, for which sshd passes it over.
	marked bool
}

// NewGrant makes a line from its parts. An error says which of them is at fault.
func NewGrant(keyType, data, comment string, options []string) (Grant, error) {
	grant := Grant{
		Key: Key{FullType(keyType), data}, Comment: strings.TrimSpace(comment), Options: options, id: identity(data),
	}
	line := grant.String()
	switch {
	case !IsType(grant.Type):
		return Grant{}, errors.New("enc is not a type of SSH key")
	case !IsData(data):
		return Grant{}, errors.New("the public key is not valid base64")
	case strings.ContainsAny(line, "\r\n\x00"):
		return Grant{}, errors.New("a key's comment or options must be one line")
	}

	// sshd must read the line as it is meant.
	parsed, ok := ParseGrant(line)
	if !ok || parsed.String() != line || parsed.Key != grant.Key {
		return Grant{}, errors.New("options have a space outside double quotes, or an unclosed quote")
	}
	return grant, nil
}

// ParseGrant reads a line, if it holds a key. It finds every key that sshd does.
func ParseGrant(line string) (grant Grant, ok bool) {
	line, mark, _ := textfile.Open(line) // what is not text holds no key
	grant.marked = mark != ""
	line, _, _ = strings.Cut(line, "\x00")

	// The first word is the key's type, or else its options.
	word, rest := cutWord(strings.TrimSpace(line))
	if strings.HasPrefix(word, "#") {
		return grant, false
	}
	if !IsType(word) {
		for word != "" {
			var option string
			option, word = cutUnquoted(word, ",")
			grant.Options = append(grant.Options, option)
		}
		word, rest = cutWord(rest)
	}

	data, rest := cutUnquoted(strings.TrimLeft(rest, " \t"), " \t\r")
	grant.Key = Key{Type: word, Data: skippedSpace.Replace(data)}
	grant.Comment, grant.id = strings.TrimSpace(rest), identity(data)
	return grant, IsType(grant.Type) && IsData(grant.Data)
}

// ParseList reads a list of keys to grant, in which every line must be a key, a comment or empty.
// Of a key that is listed twice, the last counts.
func ParseList(text string) ([]Grant, error) {
	var grants []Grant
	for i, line := range linefile.SplitLines(text) {
		line = strings.TrimSpace(line)
		grant, ok := ParseGrant(line)
		switch {
		case ok:
			grants = append(grants, grant)
		case line != "" && line[0] != '#':
			return nil, fmt.Errorf("line %d is not a public key", i+1)
		}
	}
	return Distinct(grants), nil
}

// Mentioned returns the keys that a text may mean, in order to remove them: that of a whole line, or else each word.
// Without an error there is at least one.
func Mentioned(text string) ([]Grant, error) {
	words := strings.Fields(text)
	if len(words) == 0 || strings.Contains(strings.TrimSpace(text), "\n") {
		return nil, errors.New("a key must be one line")
	}
	if grant, ok := ParseGrant(text); ok {
		return []Grant{grant}, nil
	}
	if strings.Contains(words[0], ":") {
		return nil, errors.New("a key is named by its base64 or its whole line, and not by a fingerprint")
	}

	var grants []Grant
	for _, word := range words {
		grants = append(grants, Grant{Key: Key{Data: word}, id: identity(word)})
	}
	return grants, nil
}

// String returns the line. As Salt's does, it ends in a space if there is no comment.
func (g Grant) String() string {
	words := []string{strings.Join(g.Options, ","), g.Type, g.Data, g.Comment}
	return strings.TrimLeft(strings.Join(words, " "), " ")
}

// Distinct keeps the last grant of each key.
func Distinct(grants []Grant) []Grant {
	var distinct []Grant
	for _, grant := range grants {
		distinct = slices.DeleteFunc(distinct, grant.hasKeyOf)
		distinct = append(distinct, grant)
	}
	return distinct
}

func (g Grant) hasKeyOf(other Grant) bool { return g.id == other.id }

// actsAs reports whether a line of a file has the effect of a wanted one.
func (g Grant) actsAs(wanted Grant) bool { return !g.marked && g.String() == wanted.String() }

// Status is what a file needs, to hold a key.
type Status string

// The needs.
const (
	Exists Status = "exists"
	Add    Status = "add"
	Update Status = "update"
)

// StatusAmong compares the grant with those of a file.
func (g Grant) StatusAmong(present []Grant) Status {
	status := Add
	for _, other := range present {
		if !other.hasKeyOf(g) {
			continue
		}
		if !other.actsAs(g) {
			return Update
		}
		status = Exists
	}
	return status
}

// IsAmong reports whether any of some grants has the same key, whatever its options and comment.
func (g Grant) IsAmong(others []Grant) bool { return slices.ContainsFunc(others, g.hasKeyOf) }
