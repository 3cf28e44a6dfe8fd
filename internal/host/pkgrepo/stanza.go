package pkgrepo

import (
	"cmp"
	"slices"
	"strings"
)

// stanza is a paragraph of a .sources file, as its lines. It stands for one
// source for each combination of its Types, URIs and Suites.
type stanza []string

// optionFields maps the options of a line to the fields that have other names.
var optionFields = map[string]string{
	"arch": "Architectures", "lang": "Languages", "target": "Targets", "signed-by": "Signed-By",
}

// stanzaSources returns the sources in the lines of a .sources file.
func stanzaSources(lines []string) (all []source) {
	for _, at := range stanzaSpans(lines) {
		all = append(all, stanza(slices.Clone(lines[at.start:at.end])).sources()...)
	}
	return all
}

// span is the lines from start up to end.
type span struct{ start, end int }

// stanzaSpans returns where each stanza starts and ends.
func stanzaSpans(lines []string) (spans []span) {
	start := 0
	for end := range len(lines) + 1 {
		if end == len(lines) || strings.TrimSpace(lines[end]) == "" {
			if end > start {
				spans = append(spans, span{start, end})
			}
			start = end + 1
		}
	}
	return spans
}

func (st stanza) fields() (all []setting) {
	for i, line := range st {
		key, text, found := strings.Cut(line, ":")
		last := len(all) - 1

		switch {
		case line[0] == '#':
		case last >= 0 && (line[0] == ' ' || line[0] == '\t'):
			all[last].text += line
			all[last].end = i + 1
		case found:
			all = append(all, setting{strings.TrimSpace(key), text, i, i + 1})
		}
	}

	return all
}

func (st stanza) words(key string) (words []string) {
	for _, field := range st.fields() {
		if strings.EqualFold(field.key, key) {
			words = strings.Fields(field.text)
		}
	}
	return words
}

// with returns a copy in which a field has these words. Without any, the field goes.
func (st stanza) with(key string, words ...string) stanza {
	if slices.Equal(st.words(key), words) {
		return st
	}

	changed, at := slices.Clone(st), len(st)
	for _, field := range slices.Backward(st.fields()) {
		if strings.EqualFold(field.key, key) {
			changed = slices.Delete(changed, field.start, field.end)
			at = field.start
		}
	}

	if len(words) == 0 {
		return changed
	}
	return slices.Insert(changed, at, key+": "+strings.Join(words, " "))
}

// options returns the fields that a line would have as options. It skips an embedded key, which fits on no line.
func (st stanza) options() (options []string) {
	for _, field := range st.fields() {
		name := strings.ToLower(field.key)
		isOption := !slices.Contains([]string{"types", "uris", "suites", "components", "enabled"}, name)
		if !isOption || strings.HasPrefix(name, "x-") || strings.Contains(field.text, armorStart) {
			continue
		}

		// Architectures-Add is arch+= on a line.
		base, sign := name, ""
		if before, found := strings.CutSuffix(name, "-add"); found {
			base, sign = before, "+"
		} else if before, found := strings.CutSuffix(name, "-remove"); found {
			base, sign = before, "-"
		}
		for option, key := range optionFields {
			if strings.EqualFold(key, base) {
				base = option
			}
		}
		options = append(options, base+sign+"="+strings.Join(commaSeparated(strings.Fields(field.text)...), ","))
	}

	return options
}

func (st stanza) withOption(option string) stanza {
	name, text, _ := strings.Cut(option, "=")
	base := strings.TrimRight(name, "+-")
	suffix := map[string]string{"+": "-Add", "-": "-Remove"}[name[len(base):]]
	return st.with(cmp.Or(optionFields[base], base)+suffix, commaSeparated(text)...)
}

func (st stanza) sources() (all []source) {
	enabled := strings.ToLower(strings.Join(st.words("Enabled"), ""))
	disabled := slices.Contains([]string{"no", "false", "off", "0", "without", "disable"}, enabled)

	for _, kind := range st.words("Types") {
		for _, uri := range st.words("URIs") {
			for _, dist := range st.words("Suites") {
				s := source{
					disabled: disabled, kind: kind, uri: uri, dist: dist,
					options: st.options(), comps: st.words("Components"), stanza: st,
				}
				s.line = s.String()
				all = append(all, s)
			}
		}
	}
	return all
}

// split returns a stanza for one of its sources alone, and stanzas for all the others.
func (st stanza) split(s source) (own stanza, others []stanza) {
	own = st
	for _, field := range [][2]string{{"Types", s.kind}, {"URIs", s.uri}, {"Suites", s.dist}} {
		key, word := field[0], field[1]
		rest := slices.DeleteFunc(own.words(key), func(other string) bool { return other == word })
		if len(rest) > 0 {
			others = append(others, own.with(key, rest...))
		}
		own = own.with(key, word)
	}
	return own, others
}

// replaceInStanza is replaceIn for a source from a .sources file.
func (s source) replaceInStanza(lines []string, with *source) []string {
	spans := stanzaSpans(lines)
	at := slices.IndexFunc(spans, func(each span) bool { return slices.Equal(lines[each.start:each.end], s.stanza) })
	if at < 0 {
		return lines
	}

	own, pieces := s.stanza.split(s)
	if with != nil {
		pieces = append(pieces, own.changed(s, *with))
	}

	// The comments stay, once: in the first piece, or else alone.
	isComment := func(line string) bool { return line[0] == '#' }
	text := slices.DeleteFunc(slices.Clone(s.stanza), func(line string) bool { return !isComment(line) })
	for i, piece := range pieces {
		if i == 0 {
			text = slices.Clone(piece)
		} else {
			text = slices.Concat(text, []string{""}, slices.DeleteFunc(slices.Clone(piece), isComment))
		}
	}

	start, end := spans[at].start, spans[at].end
	if len(text) == 0 && end < len(lines) {
		end++ // the blank line after it
	}
	return slices.Replace(lines, start, end, text...)
}

// changed turns the stanza of one source into that of another with the same type, address and suite.
func (st stanza) changed(from, to source) stanza {
	st = st.with("Components", to.comps...)
	switch {
	case to.disabled && !from.disabled:
		st = st.with("Enabled", "no")
	case !to.disabled && from.disabled:
		st = st.with("Enabled", "yes")
	}

	for _, option := range to.options {
		if !slices.Contains(from.options, option) {
			st = st.withOption(option)
		}
	}
	return st
}
