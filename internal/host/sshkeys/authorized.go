package sshkeys

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/accounts"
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

// Mentioned returns the keys that a text may mean, in order to remove them: that of a whole line, or else each word.
func Mentioned(text string) ([]Grant, error) {
	if grant, ok := ParseGrant(text); ok && !strings.Contains(strings.TrimSpace(text), "\n") {
		return []Grant{grant}, nil
	}

	var grants []Grant
	for word := range strings.FieldsSeq(text) {
		grants = append(grants, Grant{Key: Key{Data: word}, id: identity(word)})
	}
	switch {
	case len(grants) == 0 || strings.Contains(strings.TrimSpace(text), "\n"):
		return nil, function.BadArgument("a key must be one line")
	case strings.Contains(grants[0].Data, ":"):
		return nil, function.BadArgument("a key is named by its base64 or its whole line, and not by a fingerprint")
	}
	return grants, nil
}

// NewGrant checks the parts of a line.
func NewGrant(enc, data, comment string, options []string) (Grant, error) {
	key, err := newKey(enc, data)
	grant := Grant{Key: key, Comment: strings.TrimSpace(comment), Options: options, id: identity(data)}
	if err = cmp.Or(err, function.CheckLine("a key's comment or options", grant.String())); err != nil {
		return grant, err
	}
	if parsed, ok := ParseGrant(grant.String()); !ok || parsed.String() != grant.String() || parsed.Key != key {
		return grant, function.BadArgument("options have a space outside double quotes, or an unclosed quote")
	}
	return grant, nil
}

// ParseGrant reads a line, if it holds a key. It finds every key that sshd does.
func ParseGrant(line string) (grant Grant, ok bool) {
	line, mark, _ := textfile.Open(line) // what is not text holds no key
	grant.marked = mark != ""
	line, _, _ = strings.Cut(line, "\x00")

	word, rest := cutWord(strings.TrimSpace(line))
	if strings.HasPrefix(word, "#") {
		return grant, false
	}
	if !isType(word) {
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
	return grant, isType(grant.Type) && isData(grant.Data)
}

func parseGrants(text string) (grants []Grant) {
	for line := range strings.Lines(text) {
		if grant, ok := ParseGrant(line); ok {
			grants = append(grants, grant)
		}
	}
	return grants
}

// String returns the line. As Salt's does, it ends in a space if there is no comment.
func (g Grant) String() string {
	return strings.TrimLeft(strings.Join([]string{strings.Join(g.Options, ","), g.Type, g.Data, g.Comment}, " "), " ")
}

// FetchGrants returns the keys in a source, of which there must be one. Of a key that is listed twice, the last counts.
func FetchGrants(c *function.Call, source, saltenv string) ([]Grant, error) {
	found, err := fetch.Get(c, fetch.Request{URL: source, Saltenv: saltenv})
	if err != nil {
		return nil, err
	}
	data, err := found.Bytes()
	if err != nil {
		return nil, err
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", fetch.Redact(source), err)
	}

	lines := linefile.SplitLines(text)
	for i, line := range lines {
		line = strings.TrimSpace(line)
		if _, ok := ParseGrant(line); !ok && line != "" && line[0] != '#' {
			return nil, fmt.Errorf("%s: line %d is not a public key", fetch.Redact(source), i+1)
		}
	}
	grants := Distinct(parseGrants(linefile.JoinLines(lines)))
	if len(grants) == 0 {
		return nil, fmt.Errorf("%s holds no keys", fetch.Redact(source))
	}
	return grants, nil
}

// Distinct keeps the last grant of each key.
func Distinct(grants []Grant) (distinct []Grant) {
	for _, grant := range grants {
		distinct = append(slices.DeleteFunc(distinct, func(earlier Grant) bool { return earlier.id == grant.id }), grant)
	}
	return distinct
}

// Status is what a file needs, to hold a key. The values are Salt's words.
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
		if other.id != g.id {
			continue
		}
		if !other.says(g) {
			return Update
		}
		status = Exists
	}
	return status
}

// says reports whether a line of a file has the effect of a wanted one.
func (g Grant) says(wanted Grant) bool { return !g.marked && g.String() == wanted.String() }

// Authorized is a user's authorized_keys.
type Authorized struct{ file }

// AuthorizedOf returns the file that config names, as sshd's AuthorizedKeysFile would.
func AuthorizedOf(user *accounts.User, config string) (Authorized, error) {
	if strings.Contains(strings.NewReplacer("%%", "", "%u", "", "%h", "").Replace(config), "%") {
		return Authorized{}, function.BadArgument("config may hold only %%u, %%h and %%%% after a percent sign")
	}
	return Authorized{fileOf(user, strings.NewReplacer("%%", "%", "%u", user.Name, "%h", user.Home).Replace(config))}, nil
}

// Grants returns the file's keys.
func (a Authorized) Grants() ([]Grant, error) {
	text, err := a.Read()
	return parseGrants(text), err
}

// Change puts some grants in the file, in place of any with the same key, and removes the keys of others.
func (a Authorized) Change(put, remove []Grant) error {
	placed := map[string]bool{}
	return a.edit(func(line string) string {
		old, ok := ParseGrant(line)
		if !ok {
			return line
		}
		same := func(grant Grant) bool { return grant.id == old.id }
		if slices.ContainsFunc(remove, same) || placed[old.id] {
			return ""
		}

		i := slices.IndexFunc(put, same)
		placed[old.id] = i >= 0
		if i >= 0 && !old.says(put[i]) {
			return put[i].String() + "\n"
		}
		return line
	}, func() (lines []string) {
		for _, grant := range put {
			if !placed[grant.id] {
				lines = append(lines, grant.String())
			}
		}
		return lines
	})
}
