package yaml

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// plainStyle is the style of a scalar without quotes. Each other style is the character that opens it: ' " | or >.
const plainStyle = 0

// isBreak reports whether YAML 1.1 takes r for a line break.
func isBreak(r rune) bool {
	return r == '\n' || r == '\r' || r == '\u0085' || r == '\u2028' || r == '\u2029'
}

// needsEscape reports whether r can be written only as an escape, between double quotes.
func (e *emitter) needsEscape(r rune) bool {
	if r < utf8.RuneSelf {
		return r != '\n' && (r < ' ' || r > '~')
	}
	return e.style.ASCII || r < 0xa0 || r == 0xfeff || r > 0xfffd
}

// readsAsText reports whether text is still text when written without quotes.
func readsAsText(text string) bool {
	return implicitTag(text) == "!!str" && !isTimestamp(text) && text != "<<" && text != "="
}

// canBePlain reports whether one line of printable text holds no YAML syntax.
func canBePlain(text string, inFlow bool) bool {
	padded := text + " "
	for _, start := range []string{"---", "...", "- ", "? "} {
		if strings.HasPrefix(padded, start) {
			return false
		}
	}

	switch {
	case strings.ContainsAny(padded[:1], " #,[]{}&*!|>'\"%@`"), strings.HasSuffix(text, " "):
		return false
	case strings.Contains(padded, ": "), strings.Contains(text, " #"):
		return false
	}
	return !inFlow || !strings.ContainsAny(text, ",?[]{}:")
}

// chooseStyle returns the style asked for, or the nearest that can hold the text.
func (e *emitter) chooseStyle(p *piece, at placement) byte {
	var multiline, indentedLine bool
	var previous rune
	for _, r := range p.text {
		// Only double quotes keep a space at the end of a line.
		if e.needsEscape(r) || previous == ' ' && isBreak(r) {
			return '"'
		}

		multiline = multiline || isBreak(r)
		indentedLine = indentedLine || isBreak(previous) && r == ' '
		previous = r
	}

	switch {
	case p.style == '|' || p.style == '>':
		if p.text != "" && previous != ' ' && !at.inFlow && !at.simpleKey {
			return p.style
		}
	case p.style == plainStyle && !multiline && canBePlain(p.text, at.inFlow) && (p.typed || readsAsText(p.text)):
		return plainStyle
	case p.style != '"' && !indentedLine:
		return '\''
	}
	return '"'
}

func (e *emitter) scalar(p *piece, at placement, indent int) {
	style := e.chooseStyle(p, at)

	// The tag "!" makes PyYAML work out the type as if there were no quotes.
	if p.typed && style != plainStyle {
		e.token("!")
	}

	switch style {
	case plainStyle:
		e.token("")
		e.flowText(p.text, plainStyle, indent, !at.simpleKey)
	case '|', '>':
		e.blockText(p.text, style, indent)
	default:
		e.token(string(style))
		e.flowText(p.text, style, indent, !at.simpleKey)
		e.write(string(style))
	}
}

// flowText writes the inside of a plain or quoted scalar.
func (e *emitter) flowText(text string, quote byte, indent int, mayFold bool) {
	var previous rune
	for i, r := range text {
		spaceFollows := strings.HasPrefix(text[i+1:], " ")
		foldsHere := r == ' ' && mayFold && previous != ' ' && e.pastWidth() && i > 0 && i < len(text)-1

		switch {
		case foldsHere && (!spaceFollows || quote == '"'):
			e.moveTo(indent)
			if spaceFollows { // which would otherwise read as indentation
				e.write(`\`)
			}
		case quote == '"' && (e.needsEscape(r) || isBreak(r) || r == '"' || r == '\\'):
			e.write(escape(r))
		case isBreak(r):
			if r == '\n' && !isBreak(previous) {
				e.lineBreak('\n') // a lone line break would read as a space
			}
			e.lineBreak(r)
		default:
			if e.column == 0 && isBreak(previous) {
				e.moveTo(indent)
			}
			e.write(string(r))
			if r == '\'' && quote == '\'' {
				e.write("'")
			}
		}
		previous = r
	}

	if e.column == 0 {
		e.moveTo(indent)
	}
}

// escape spells r for use between double quotes.
func escape(r rune) string {
	const named, letters = "\x00\a\b\t\n\v\f\r\x1b\"\\\u0085\u00a0\u2028\u2029", `0abtnvfre"\N_LP`

	switch i := strings.IndexRune(named, r); {
	case i >= 0:
		return `\` + string(letters[utf8.RuneCountInString(named[:i])])
	case r <= 0xff:
		return fmt.Sprintf(`\x%02X`, r)
	case r <= 0xffff:
		return fmt.Sprintf(`\u%04X`, r)
	}
	return fmt.Sprintf(`\U%08X`, r)
}

// blockText writes a literal (|) or folded (>) scalar.
func (e *emitter) blockText(text string, style byte, indent int) {
	e.token(string(style))

	// A reader takes the indentation from the first line, unless it is told.
	if first, _ := utf8.DecodeRuneInString(text); first == ' ' || isBreak(first) {
		e.write(strconv.Itoa(e.style.Indent))
	}

	// A reader keeps one final line break, unless "+" says all or "-" says none.
	body := strings.TrimRightFunc(text, isBreak)
	finalBreaks := utf8.RuneCountInString(text[len(body):])
	e.keptBlankLines = finalBreaks > 1 || body == ""
	if e.keptBlankLines {
		e.write("+")
	} else if finalBreaks == 0 {
		e.write("-")
	}

	e.lineBreak('\n')
	indentedLine := false
	for i, r := range text {
		switch {
		case isBreak(r):
			// In a folded scalar, a lone line break between two unindented lines would read as a space.
			if style == '>' && r == '\n' && e.column > 0 && !indentedLine {
				if next := strings.TrimLeftFunc(text[i:], isBreak); next != "" && next[0] != ' ' {
					e.lineBreak('\n')
				}
			}
			e.lineBreak(r)
		case e.column == 0:
			e.moveTo(indent)
			e.write(string(r))
			indentedLine = r == ' '
		case style == '>' && r == ' ' && e.pastWidth() && !strings.HasPrefix(text[i+1:], " "):
			e.moveTo(indent)
		default:
			e.write(string(r))
		}
	}
}
