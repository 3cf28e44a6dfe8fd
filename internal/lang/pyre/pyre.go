// Package pyre runs regular expressions as Python 3.11's re module does, by
// translating them for the regexp2 engine.
//
// Offsets are in bytes. A byte that is not UTF-8 counts as one character, which
// is neither a letter nor a space, and survives Sub and Split unchanged. A
// Regexp is safe for concurrent use. The engine backtracks, so each search has
// a time limit. No error quotes the text that was searched.
//
// Patterns are translated, not passed on, because the engine's syntax is that of .NET: it numbers named groups last,
// and gives \Z and \w other meanings. translate.go and class.go read a pattern, template.go reads a
// replacement, match.go runs the engine, and stream.go searches a text that is too large to hold.
//
// Unlike Python, a look-behind may have any width.
package pyre

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2"
)

const (
	// Timeout is how long the search for one match may take.
	Timeout = 10 * time.Second

	// The cache holds up to maxCached patterns, each of up to maxCachedPattern bytes.
	maxCached        = 512
	maxCachedPattern = 4096
)

// ErrTimeout reports a search that outlasted Timeout.
var ErrTimeout = errors.New("the regular expression took more than " + Timeout.String() + " to match")

// Error describes a malformed pattern or replacement.
type Error struct {
	Reason string
	// Offset is the byte at which the fault lies.
	Offset int
}

func (e *Error) Error() string { return fmt.Sprintf("%s at position %d", e.Reason, e.Offset) }

// Regexp is a compiled pattern.
type Regexp struct {
	pattern string
	body    string   // the pattern in the engine's syntax
	names   []string // by group number, so the first stands for the whole match

	// The engine only searches, so each way to match is a pattern of its own.
	anywhere  engine
	atStart   engine
	whole     engine
	advancing engine // like anywhere, but a match may not end where the search began
}

// engine yields one form of a pattern, compiled on first use.
type engine func() (*regexp2.Regexp, error)

type cacheKey struct {
	pattern string
	flags   Flags
}

var cache struct {
	sync.Mutex
	compiled map[cacheKey]*Regexp
}

// Compile parses a pattern, or fails with an *Error. Recent results are cached.
func Compile(pattern string, flags Flags) (*Regexp, error) {
	key := cacheKey{pattern, flags}

	cache.Lock()
	re := cache.compiled[key]
	cache.Unlock()
	if re != nil {
		return re, nil
	}

	re, err := compile(pattern, flags, Timeout)
	if err != nil || len(pattern) > maxCachedPattern {
		return re, err
	}

	cache.Lock()
	defer cache.Unlock()

	// A full cache starts again: the patterns that are in use soon come back.
	if cache.compiled == nil || len(cache.compiled) >= maxCached {
		cache.compiled = map[cacheKey]*Regexp{}
	}
	cache.compiled[key] = re
	return re, nil
}

func compile(pattern string, flags Flags, timeout time.Duration) (*Regexp, error) {
	body, names, err := translate(pattern, flags)
	if err != nil {
		return nil, err
	}

	between := func(before, after string) engine {
		return sync.OnceValues(func() (*regexp2.Regexp, error) {
			re, err := regexp2.Compile(before+"(?:"+body+")"+after, regexp2.None)
			if err != nil {
				return nil, &Error{Reason: "the pattern is not supported"}
			}
			re.MatchTimeout = timeout
			return re, nil
		})
	}

	re := &Regexp{
		pattern:   pattern,
		body:      body,
		names:     names,
		anywhere:  between("", ""),
		atStart:   between(`\A`, ""),
		whole:     between(`\A`, `\z`),
		advancing: between("", `(?!\G)`),
	}

	// Compile one form now, so that a pattern which the engine refuses fails here and not in a later search.
	if _, err := re.anywhere(); err != nil {
		return nil, err
	}
	return re, nil
}

// String returns the pattern as it was written.
func (re *Regexp) String() string { return re.pattern }

// NumGroups returns the number of capturing groups.
func (re *Regexp) NumGroups() int { return len(re.names) - 1 }

// groupIndex returns the number of the named group, or -1.
func (re *Regexp) groupIndex(name string) int {
	if name == "" {
		return -1
	}
	return slices.Index(re.names, name)
}

// Match returns the match at the start of text, or nil.
func (re *Regexp) Match(text string) (*Match, error) { return re.scan(text).find(re.atStart) }

// Search returns the first match anywhere in text, or nil.
func (re *Regexp) Search(text string) (*Match, error) { return re.scan(text).find(re.anywhere) }

// FullMatch returns a match of all of text, or nil.
func (re *Regexp) FullMatch(text string) (*Match, error) { return re.scan(text).find(re.whole) }

// Sub replaces the first count matches, or all if count is 0, and returns how
// many it replaced. The replacement may hold \1, \g<1>, \g<name> and escapes such as \n.
func (re *Regexp) Sub(replacement, text string, count int) (string, int, error) {
	t, err := re.parseTemplate(replacement)
	if err != nil {
		return "", 0, err
	}
	return re.SubFunc(func(m *Match) (string, error) { return t.expand(m), nil }, text, count)
}

// SubFunc is Sub with each replacement made by a function, and taken literally.
func (re *Regexp) SubFunc(replace func(*Match) (string, error), text string, count int) (string, int, error) {
	var out strings.Builder
	copied, replaced := 0, 0
	for m, err := range re.matches(text, count) {
		if err != nil {
			return "", 0, err
		}

		replacement, err := replace(m)
		if err != nil {
			return "", 0, err
		}
		if replaced == 0 {
			out.Grow(len(text))
		}

		start, end := m.span(0)
		out.WriteString(text[copied:start])
		out.WriteString(replacement)
		copied = end
		replaced++
	}

	if replaced == 0 {
		return text, 0, nil
	}

	out.WriteString(text[copied:])
	return out.String(), replaced, nil
}

// Piece is one item of Split's result.
type Piece struct {
	Text string
	// Unmatched marks a group that took no part in its match: Python's None.
	Unmatched bool
}

// Split cuts text at the first maxSplit matches, or at all if maxSplit is 0.
// The groups of each match stand between the pieces that it separates.
func (re *Regexp) Split(text string, maxSplit int) ([]Piece, error) {
	var pieces []Piece
	from := 0
	for m, err := range re.matches(text, maxSplit) {
		if err != nil {
			return nil, err
		}

		start, end := m.span(0)
		pieces = append(pieces, Piece{Text: text[from:start]})
		for n := 1; n <= re.NumGroups(); n++ {
			pieces = append(pieces, Piece{Text: m.Group(n), Unmatched: !m.Matched(n)})
		}
		from = end
	}

	return append(pieces, Piece{Text: text[from:]}), nil
}

// Escape returns a pattern that matches text literally, spelt as re.escape spells it.
func Escape(text string) string {
	var out strings.Builder
	for i := range len(text) {
		if strings.IndexByte(`()[]{}?*+-|^$\.&~#`+asciiSpace, text[i]) >= 0 {
			out.WriteByte('\\')
		}
		out.WriteByte(text[i])
	}
	return out.String()
}
