package syntax

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/lang/value"
)

type tokenKind uint8

const (
	tokenEOF        tokenKind = iota
	tokenText                 // literal text, outside any tag
	tokenPrintStart           // {{
	tokenPrintEnd             // }}
	tokenTagStart             // {% or the prefix of a line statement
	tokenTagEnd               // %} or the end of a line statement
	tokenName
	tokenOperator
	tokenString
	tokenNumber
)

type token struct {
	kind   tokenKind
	line   int
	offset int
	text   string
	// value is set for strings and numbers.
	value value.Value
}

// describe names a token for an error. It quotes no literal, since that may be a secret.
func (t token) describe() string {
	switch t.kind {
	case tokenEOF:
		return "the end of the template"
	case tokenPrintEnd, tokenTagEnd:
		return "the end of the tag"
	case tokenText:
		return "text"
	case tokenString:
		return "a string"
	case tokenNumber:
		return "a number"
	}

	return "'" + t.text + "'"
}

// opener is what ends a run of literal text.
type opener uint8

const (
	openNone opener = iota
	openPrint
	openTag
	openComment
	openLineStatement
	openLineComment
)

// A scanner cuts a template into tokens. It applies all white space control, and drops comments and the tags of raw
// blocks, so the parser meets none of those.
type scanner struct {
	Options
	src    string
	pos    int
	line   int
	tokens []token
}

// normalize makes every line end "\n". As Jinja does by default, it drops the last.
func normalize(src string, keepTrailingNewline bool) string {
	src = strings.ReplaceAll(strings.ReplaceAll(src, "\r\n", "\n"), "\r", "\n")
	if keepTrailingNewline {
		return src
	}
	return strings.TrimSuffix(src, "\n")
}

// lineEnds returns the end of each line of src, before normalize made it "\n".
func lineEnds(src string) []string {
	var ends []string
	for {
		at := strings.IndexAny(src, "\r\n")
		if at < 0 {
			return ends
		}

		end := src[at : at+1]
		if strings.HasPrefix(src[at:], "\r\n") {
			end = "\r\n"
		}

		ends = append(ends, end)
		src = src[at+len(end):]
	}
}

// scan returns the tokens of src, of which the last is tokenEOF.
func scan(src string, options Options) []token {
	s := scanner{Options: options, src: src, line: 1}
	for s.pos < len(src) {
		// The text goes out only once the next opener's sign has said what to strip from it.
		at, end, what := s.findOpener()
		sign := s.signAt(end)
		s.literal(at, sign, what != openPrint && what != openNone)
		s.moveTo(end + len(sign))

		switch what {
		case openPrint:
			s.code(tokenPrintStart, tokenPrintEnd, s.VariableEnd)
		case openTag:
			if !s.raw() {
				s.code(tokenTagStart, tokenTagEnd, s.BlockEnd)
			}
		case openLineStatement:
			s.code(tokenTagStart, tokenTagEnd, "")
		case openComment:
			s.comment()
		case openLineComment:
			rest, _, _ := strings.Cut(src[s.pos:], "\n")
			s.moveTo(s.pos + len(rest))
		}
	}

	s.emit(tokenEOF, 0, nil)
	return s.tokens
}

func (s *scanner) moveTo(pos int) {
	s.line += strings.Count(s.src[s.pos:pos], "\n")
	s.pos = pos
}

// emit makes a token of the next size bytes.
func (s *scanner) emit(k tokenKind, size int, v value.Value) {
	s.tokens = append(s.tokens, token{k, s.line, s.pos, s.src[s.pos : s.pos+size], v})
	s.moveTo(s.pos + size)
}

// isSpace reports whether Python takes r as white space.
func isSpace(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f }

// afterSpace returns the position of the first character from pos on that is not white space.
func (s *scanner) afterSpace(pos int) int {
	return len(s.src) - len(strings.TrimLeftFunc(s.src[pos:], isSpace))
}

func (s *scanner) startsLine(pos int) bool { return pos == 0 || s.src[pos-1] == '\n' }

// signAt returns the whitespace control sign at pos, if there is one.
func (s *scanner) signAt(pos int) string {
	if pos < len(s.src) && (s.src[pos] == '-' || s.src[pos] == '+') {
		return s.src[pos : pos+1]
	}
	return ""
}

// findOpener finds the next opening delimiter, which is src[at:end]. Of two at one place, the longer wins.
func (s *scanner) findOpener() (at, end int, what opener) {
	delimiters := [...]string{
		openPrint: s.VariableStart, openTag: s.BlockStart, openComment: s.CommentStart,
		openLineStatement: s.LineStatementPrefix, openLineComment: s.LineCommentPrefix,
	}

	// Most bytes start no delimiter, and this table lets the search pass them quickly.
	var first [256]bool
	for _, delimiter := range delimiters {
		if delimiter != "" {
			first[delimiter[0]] = true
		}
	}

	for i := s.pos; i < len(s.src); i++ {
		if !first[s.src[i]] {
			continue
		}

		for index, delimiter := range delimiters {
			if len(delimiter) <= len(delimiters[what]) || !strings.HasPrefix(s.src[i:], delimiter) {
				continue
			}

			// A line prefix takes the blanks before it, and that of a statement must then start its line.
			candidate, start := opener(index), i
			if candidate == openLineStatement || candidate == openLineComment {
				start = s.pos + len(strings.TrimRight(s.src[s.pos:i], " \t\v"))
			}
			if candidate != openLineStatement || s.startsLine(start) {
				at, end, what = start, i+len(delimiter), candidate
			}
		}

		if what != openNone {
			return at, end, what
		}
	}

	return len(s.src), len(s.src), openNone
}

// literal emits the text up to end, less the space that the next tag strips.
func (s *scanner) literal(end int, sign string, beforeBlock bool) {
	text := s.src[s.pos:end]
	if sign == "-" {
		text = strings.TrimRightFunc(text, isSpace)
	} else if sign == "" && beforeBlock && s.LstripBlocks {
		// lstrip_blocks strips an indent only if nothing else stands before the tag on its line.
		lastLine := strings.LastIndexByte(text, '\n') + 1
		if s.startsLine(s.pos+lastLine) && strings.TrimLeftFunc(text[lastLine:], isSpace) == "" {
			text = text[:lastLine]
		}
	}

	if text != "" {
		s.emit(tokenText, len(text), nil)
	}
}

// closerAt returns where text resumes if the closing delimiter stands at pos.
func (s *scanner) closerAt(pos int, closer string, isBlock bool) (int, bool) {
	sign := s.signAt(pos)
	if sign != "" && strings.HasPrefix(s.src[pos+1:], closer) {
		end := pos + 1 + len(closer)
		if sign == "-" {
			return s.afterSpace(end), true
		}
		return end, isBlock // "+" turns off trim_blocks, and so closes only a block
	}

	if !strings.HasPrefix(s.src[pos:], closer) {
		return 0, false
	}

	end := pos + len(closer)
	if isBlock && s.TrimBlocks && strings.HasPrefix(s.src[end:], "\n") {
		end++
	}
	return end, true
}

// comment skips the rest of a comment.
func (s *scanner) comment() {
	for i := s.pos; i < len(s.src); i++ {
		if end, ok := s.closerAt(i, s.CommentEnd, true); ok {
			s.moveTo(end)
			return
		}
	}
	fail(s.line, "the comment is never closed")
}

// loneWord returns where text resumes if the tag at pos holds only word.
func (s *scanner) loneWord(pos int, word string, trims bool) (int, bool) {
	pos = s.afterSpace(pos)
	if !strings.HasPrefix(s.src[pos:], word) {
		return 0, false
	}
	return s.closerAt(s.afterSpace(pos+len(word)), s.BlockEnd, trims)
}

// raw scans a raw block as literal text, and reports whether the tag that was opened starts one.
func (s *scanner) raw() bool {
	start, ok := s.loneWord(s.pos, "raw", false)
	if !ok {
		return false
	}

	s.moveTo(start)
	if start == len(s.src) {
		return true // Jinja lets an empty raw block end with the template
	}

	// Try each tag opener in turn, until one holds "endraw".
	for at := start; ; at++ {
		distance := strings.Index(s.src[at:], s.BlockStart)
		if distance < 0 {
			fail(s.line, "the raw block is never closed")
		}

		at += distance
		inside := at + len(s.BlockStart)
		sign := s.signAt(inside)
		if end, ok := s.loneWord(inside+len(sign), "endraw", true); ok {
			s.literal(at, sign, true)
			s.moveTo(end)
			return true
		}
	}
}

// lineEnd returns where text resumes if only space is left of a line statement.
func (s *scanner) lineEnd() (int, bool) {
	end := s.afterSpace(s.pos)
	if end == len(s.src) {
		return end, true
	}

	newline := strings.LastIndexByte(s.src[s.pos:end], '\n')
	return s.pos + newline + 1, newline >= 0
}

// code scans the inside of a tag. A line statement has no closer.
func (s *scanner) code(opening, closing tokenKind, closer string) {
	s.emit(opening, 0, nil)
	line := s.line

	// Between brackets nothing closes the tag, so {{ {'a': {}} }} is one tag and a line statement can span lines.
	var open []byte
	for {
		var end int
		var closed bool
		if closer == "" {
			end, closed = s.lineEnd()
			if !closed || len(open) > 0 {
				s.moveTo(s.afterSpace(s.pos))
			}
		} else {
			s.moveTo(s.afterSpace(s.pos))
			end, closed = s.closerAt(s.pos, closer, closing == tokenTagEnd)
		}

		if closed && len(open) == 0 {
			s.emit(closing, end-s.pos, nil)
			return
		}
		if s.pos == len(s.src) {
			fail(line, "the tag is never closed")
		}
		open = s.word(open)
	}
}

// word scans one token of code. It takes and returns the closing brackets that are still to come, the next one last.
func (s *scanner) word(open []byte) []byte {
	rest := s.src[s.pos:]
	switch r, _ := utf8.DecodeRuneInString(rest); {
	case r == '\'' || r == '"':
		text, size := readString(rest, s.line, s.NewlineSequence)
		s.emit(tokenString, size, value.Str(text))
	case r >= '0' && r <= '9':
		// In "a.0.1", the digits are two indexes.
		number, size := readNumber(rest, s.line, s.src[s.pos-1] != '.')
		s.emit(tokenNumber, size, number)
	case r == '_' || unicode.IsLetter(r):
		size := len(rest) - len(strings.TrimLeftFunc(rest, continuesName))
		s.emit(tokenName, size, nil)
	case strings.ContainsRune("([{", r):
		open = append(open, ")]}"[strings.IndexRune("([{", r)])
		s.emit(tokenOperator, 1, nil)
	case strings.ContainsRune(")]}", r):
		if len(open) == 0 {
			fail(s.line, "unexpected '%c'", r)
		}
		if wanted := open[len(open)-1]; wanted != rest[0] {
			fail(s.line, "unexpected '%c', expected '%c'", r, wanted)
		}
		open = open[:len(open)-1]
		s.emit(tokenOperator, 1, nil)
	default:
		s.emit(tokenOperator, operatorSize(rest, r, s.line), nil)
	}

	return open
}

func continuesName(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// operatorSize returns the length of the operator that rest starts with.
func operatorSize(rest string, first rune, line int) int {
	switch rest[:min(2, len(rest))] {
	case "//", "**", "==", "!=", "<=", ">=":
		return 2
	}

	if !strings.ContainsRune("+-*/%~<>=.:|,;", first) {
		fail(line, "unexpected character %q", first)
	}
	return 1
}
