package sshkeys

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/accounts"
	"github.com/brinemesh/brine/internal/fetch"
	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/systool"
	"github.com/brinemesh/brine/internal/textfile"
)

// Grant is a line of authorized_keys.
type Grant struct {
	Key
	Comment string
	Options []string
}

// NewGrant checks the parts of a line.
func NewGrant(enc, data, comment string, options []string) (Grant, error) {
	key, err := newKey(enc, data)
	grant := Grant{key, strings.TrimSpace(comment), options}
	if err = cmp.Or(err, systool.CheckLine("a key's comment or options", grant.String())); err != nil {
		return grant, err
	}
	if parsed, ok := ParseGrant(grant.String()); !ok || parsed.String() != grant.String() || parsed.Key != key {
		return grant, module.BadArgument("options have a space outside double quotes, or an unclosed quote")
	}
	return grant, nil
}

// ParseGrant reads a line, if it holds a key.
func ParseGrant(line string) (grant Grant, ok bool) {
	word, rest := cutWord(trimLine(line))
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
	grant.Type = word
	grant.Data, rest = cutWord(rest)
	grant.Comment = strings.TrimSpace(rest)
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
func FetchGrants(c *module.Call, source, saltenv string) ([]Grant, error) {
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
	for i, line := range systool.SplitLines(text) {
		if _, ok := ParseGrant(line); !ok && trimLine(line) != "" && trimLine(line)[0] != '#' {
			return nil, fmt.Errorf("%s: line %d is not a public key", fetch.Redact(source), i+1)
		}
	}
	grants := Distinct(parseGrants(text))
	if len(grants) == 0 {
		return nil, fmt.Errorf("%s holds no keys", fetch.Redact(source))
	}
	return grants, nil
}

// Distinct keeps the last grant of each key.
func Distinct(grants []Grant) (distinct []Grant) {
	for _, grant := range grants {
		distinct = append(slices.DeleteFunc(distinct, func(earlier Grant) bool { return earlier.Data == grant.Data }), grant)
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
		if other.Data == g.Data {
			if status = Exists; other.String() != g.String() {
				return Update
			}
		}
	}
	return status
}

// Authorized is a user's authorized_keys.
type Authorized struct{ file }

// AuthorizedOf returns the file that config names, as sshd's AuthorizedKeysFile would.
func AuthorizedOf(ctx context.Context, user *accounts.User, config string) (Authorized, error) {
	if strings.Contains(strings.NewReplacer("%%", "", "%u", "", "%h", "").Replace(config), "%") {
		return Authorized{}, module.BadArgument("config may hold only %%u, %%h and %%%% after a percent sign")
	}
	return Authorized{fileOf(ctx, user, strings.NewReplacer("%%", "%", "%u", user.Name, "%h", user.Home).Replace(config))}, nil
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
		same := func(grant Grant) bool { return ok && grant.Data == old.Data }
		switch i := slices.IndexFunc(put, same); {
		case slices.ContainsFunc(remove, same) || i >= 0 && placed[old.Data]:
			return ""
		case i >= 0:
			if placed[old.Data] = true; old.String() != put[i].String() {
				return put[i].String() + "\n"
			}
		}
		return line
	}, func() (lines []string) {
		for _, grant := range put {
			if !placed[grant.Data] {
				lines = append(lines, grant.String())
			}
		}
		return lines
	})
}
