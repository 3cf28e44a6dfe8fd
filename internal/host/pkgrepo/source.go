package pkgrepo

import (
	"slices"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/lang/value"
)

// source is one line of an apt sources file:
//
//	[#] deb [option=value ...] uri dist [component ...] [#comment]
type source struct {
	disabled        bool
	kind, uri, dist string
	options, comps  []string
	comment         string

	// line is its text as it was read from file.
	file, line string
	// stanza is nil unless it comes from a .sources file. line is then what would mean the same.
	stanza stanza
}

func parseSource(line string) (s source, ok bool) {
	s.line = strings.TrimSpace(line)
	rest, disabled := strings.CutPrefix(s.line, "#")
	rest, comment, _ := strings.Cut(strings.TrimLeft(rest, "#"), "#")
	s.disabled, s.comment = disabled, strings.TrimSpace(comment)

	// A space within brackets ends no word. The options and a cdrom: address may have some.
	bracketed := false
	words := strings.FieldsFunc(rest, func(r rune) bool {
		bracketed = r == '[' || bracketed && r != ']'
		return !bracketed && unicode.IsSpace(r)
	})

	if len(words) > 1 && words[1][0] == '[' {
		options, after, _ := strings.Cut(words[1][1:], "]")
		if after != "" {
			return s, false
		}
		s.options = strings.Fields(options)
		words = slices.Delete(words, 1, 2)
	}

	if len(words) < 3 || words[0] != "deb" && words[0] != "deb-src" || !isAddress(words[1]) {
		return s, false
	}
	if strings.Contains(line, "\n") {
		return s, false
	}
	s.kind, s.uri, s.dist, s.comps = words[0], words[1], words[2], words[3:]
	return s, true
}

func isAddress(word string) bool { return strings.Contains(word, ":") && word[0] != '[' }

func (s source) String() string {
	words := []string{s.kind}
	if s.disabled {
		words = []string{"#", s.kind}
	}
	if len(s.options) > 0 {
		words = append(words, "["+strings.Join(s.options, " ")+"]")
	}

	words = slices.Concat(words, []string{s.uri, s.dist}, s.comps)
	if s.comment != "" {
		words = append(words, "#"+s.comment)
	}
	return strings.Join(words, " ")
}

// replaceIn replaces the source among the lines of its file. If with is nil, it removes it.
func (s source) replaceIn(lines []string, with *source) []string {
	if s.stanza != nil {
		return s.replaceInStanza(lines, with)
	}

	at := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) == s.line })
	switch {
	case at < 0:
		return lines
	case with == nil:
		return slices.Delete(lines, at, at+1)
	}
	lines[at] = with.String()
	return lines
}

// inStanzaOf returns the source as the stanza of an older one would hold it: with
// the options that it does not set itself, and without a comment.
func (s source) inStanzaOf(old source) source {
	own := s.options
	s.options, s.comment = slices.Clone(old.options), ""
	for _, option := range own {
		name, setting, _ := strings.Cut(option, "=")
		s.setOption(name, setting)
	}
	return s
}

func (s source) option(name string) string {
	for _, option := range s.options {
		if setting, found := strings.CutPrefix(option, name+"="); found {
			return setting
		}
	}
	return ""
}

func (s *source) setOption(name, setting string) {
	at := slices.IndexFunc(s.options, func(option string) bool { return strings.HasPrefix(option, name+"=") })
	if at >= 0 {
		s.options[at] = name + "=" + setting
	} else {
		s.options = append(s.options, name+"="+setting)
	}
}

// overlaps reports whether two lines name the same repository, at least in part.
func (s source) overlaps(other source) bool {
	sameURI := strings.TrimRight(s.uri, "/") == strings.TrimRight(other.uri, "/")
	if s.kind != other.kind || !sameURI || s.dist != other.dist {
		return false
	}

	isShared := func(comp string) bool { return slices.Contains(other.comps, comp) }
	return len(s.comps) == 0 || len(other.comps) == 0 || slices.ContainsFunc(s.comps, isShared)
}

// sameAs reports whether two lines mean the same to apt, if both are enabled.
func (s source) sameAs(other source) bool {
	same := func(a, b []string) bool {
		return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
	}
	return s.overlaps(other) && same(s.comps, other.comps) && same(s.options, other.options)
}

func (s source) describe() *value.Dict {
	return value.NewDict().
		Set("file", value.Str(s.file)).
		Set("comps", value.StrList(s.comps)).
		Set("disabled", value.Bool(s.disabled)).
		Set("enabled", value.Bool(!s.disabled)).
		Set("dist", value.Str(s.dist)).
		Set("type", value.Str(s.kind)).
		Set("uri", value.Str(s.uri)).
		Set("line", value.Str(s.line)).
		Set("architectures", value.StrList(commaSeparated(s.option("arch")))).
		Set("signedby", value.Str(s.option("signed-by")))
}

func commaSeparated(items ...string) []string {
	return strings.FieldsFunc(strings.Join(items, ","), func(r rune) bool { return r == ',' || r == ' ' })
}
