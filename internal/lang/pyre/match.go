package pyre

import (
	"iter"
	"unicode/utf8"
)

// Match is one place where a pattern matched. Group 0 is the whole of it.
type Match struct {
	re    *Regexp
	text  string
	spans [][2]int // the byte offsets of each group
}

// span returns the byte offsets of group n, or -1 twice if it took no part or does not exist.
func (m *Match) span(n int) (start, end int) {
	if n < 0 || n >= len(m.spans) {
		return -1, -1
	}
	return m.spans[n][0], m.spans[n][1]
}

// Matched reports whether group n took part in the match.
func (m *Match) Matched(n int) bool {
	start, _ := m.span(n)
	return start >= 0
}

// Group returns the text of group n, or "" if it took no part.
func (m *Match) Group(n int) string {
	if start, end := m.span(n); start >= 0 {
		return m.text[start:end]
	}
	return ""
}

// named returns the text of the named group, and whether it took part.
func (m *Match) named(name string) (string, bool) {
	n := m.re.groupIndex(name)
	return m.Group(n), m.Matched(n)
}

// Expand fills in a replacement as Sub would.
func (m *Match) Expand(replacement string) (string, error) {
	t, err := m.re.parseTemplate(replacement)
	if err != nil {
		return "", err
	}
	return t.expand(m), nil
}

// scanner walks through one text. The engine counts in characters, and callers in bytes.
type scanner struct {
	re    *Regexp
	text  string
	chars []rune
	from  int // the character at which the next search starts

	// The last place converted. Matches come in order, so converting them all is one pass.
	markChar, markByte int
}

func (re *Regexp) scan(text string) *scanner {
	chars := make([]rune, 0, utf8.RuneCountInString(text))
	for i := 0; i < len(text); {
		char, size := decode(text[i:])
		chars = append(chars, char)
		i += size
	}
	return &scanner{re: re, text: text, chars: chars}
}

// decode reads one character. A byte that is not UTF-8 becomes a surrogate, which valid text never holds.
func decode(text string) (char rune, size int) {
	char, size = utf8.DecodeRuneInString(text)
	if char == utf8.RuneError && size == 1 {
		char = 0xDC00 + rune(text[0])
	}
	return char, size
}

// byteOffset converts an index of s.chars to an offset in s.text.
func (s *scanner) byteOffset(char int) int {
	// In ASCII text the two are the same.
	if len(s.chars) == len(s.text) {
		return char
	}

	// A surrogate has no length in UTF-8, and stands for one byte.
	width := func(i int) int { return max(1, utf8.RuneLen(s.chars[i])) }
	for ; s.markChar < char; s.markChar++ {
		s.markByte += width(s.markChar)
	}
	for ; s.markChar > char; s.markChar-- {
		s.markByte -= width(s.markChar - 1)
	}
	return s.markByte
}

// find returns the next match of one form of the pattern, or nil, and moves past it.
func (s *scanner) find(form engine) (*Match, error) {
	compiled, err := form()
	if err != nil {
		return nil, err
	}

	found, err := compiled.FindRunesMatchStartingAt(s.chars, s.from)
	if err != nil {
		return nil, ErrTimeout // The engine's own error quotes the text, which may be secret.
	}
	if found == nil {
		return nil, nil
	}

	s.from = found.Index + found.Length

	m := &Match{re: s.re, text: s.text, spans: make([][2]int, len(s.re.names))}
	for n := range m.spans {
		m.spans[n] = [2]int{-1, -1}
		if group := found.GroupByNumber(n); group != nil && len(group.Captures) > 0 {
			m.spans[n] = [2]int{s.byteOffset(group.Index), s.byteOffset(group.Index + group.Length)}
		}
	}
	return m, nil
}

// matches yields up to limit matches, or all of them if limit is 0. It ends after an error.
func (re *Regexp) matches(text string, limit int) iter.Seq2[*Match, error] {
	return func(yield func(*Match, error) bool) {
		s, form := re.scan(text), re.anywhere
		for n := 0; limit == 0 || n < limit; n++ {
			m, err := s.find(form)
			if err != nil {
				yield(nil, err)
				return
			}
			if m == nil || !yield(m, nil) {
				return
			}

			// After an empty match, a longer one may still start at the same place.
			form = re.anywhere
			if m.Group(0) == "" {
				form = re.advancing
			}
		}
	}
}
