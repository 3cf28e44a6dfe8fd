package pyre

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
)

const (
	// pieceSize is how much of a stream the engine gets at once. It needs four bytes for each character.
	pieceSize = 1 << 20
	// maxWhole bounds a stream, or a line, that must be searched in one piece.
	maxWhole = 256 << 20
)

var errTooLarge = fmt.Errorf("the pattern needs more than %d MiB of text at once", maxWhole>>20)

// OccursIn reports whether the pattern matches anywhere in a stream, as Search
// would in all of its text. It needs little memory, unless the pattern can span
// lines and also needs backtracking, as a look-around or a back reference does.
func (re *Regexp) OccursIn(stream io.Reader) (bool, error) {
	// Most streams are short enough to search whole.
	start, err := io.ReadAll(io.LimitReader(stream, pieceSize))
	if err != nil {
		return false, err
	}
	if len(start) < pieceSize {
		return re.occursInText(string(start))
	}
	stream = io.MultiReader(bytes.NewReader(start), stream)

	// A pattern that never looks past a line's end can take the stream in pieces.
	standard := standardSpelling(re.body)
	if staysInLine(standard) {
		return re.occursInLines(stream)
	}

	// Go's own engine reads a stream without holding it, but cannot backtrack.
	if automaton, err := regexp.Compile(standard); err == nil {
		source := &errorRecorder{Reader: stream}
		found := automaton.MatchReader(bufio.NewReader(source))
		return found && source.err == nil, source.err
	}

	// Any other pattern needs all the text at once.
	var whole strings.Builder
	if _, err := io.Copy(&whole, io.LimitReader(stream, maxWhole+1)); err != nil {
		return false, err
	}
	if whole.Len() > maxWhole {
		return false, errTooLarge
	}
	return re.occursInText(whole.String())
}

func (re *Regexp) occursInText(text string) (bool, error) {
	match, err := re.Search(text)
	return match != nil, err
}

// occursInLines searches many whole lines at a time.
func (re *Regexp) occursInLines(stream io.Reader) (bool, error) {
	pieces := bufio.NewScanner(stream)
	pieces.Buffer(make([]byte, pieceSize), maxWhole)
	pieces.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if atEOF {
			return len(data), data, bufio.ErrFinalToken
		}

		// Without its last line end, a piece shows no empty line that the text lacks.
		if end := bytes.LastIndexByte(data, '\n'); end >= 0 {
			return end + 1, data[:end], nil
		}
		return 0, nil, nil
	})

	for pieces.Scan() {
		if found, err := re.occursInText(pieces.Text()); found || err != nil {
			return found, err
		}
	}
	if errors.Is(pieces.Err(), bufio.ErrTooLong) {
		return false, errTooLarge
	}
	return false, pieces.Err()
}

// An errorRecorder remembers a read's error, which package regexp would take for the end of the text.
type errorRecorder struct {
	io.Reader
	err error
}

func (r *errorRecorder) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

var (
	// codePoint matches the \uXXXX that spell writes.
	codePoint = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\u([0-9a-f]{4})`) })
	// backtracking matches what opens a look-around, an atomic group or a back reference.
	backtracking = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\(\?(?:<?[=!]|>|i?:\\k<\d+>)`) })
)

// standardSpelling rewrites a translated pattern for package regexp, which refuses it if it needs backtracking.
func standardSpelling(body string) string {
	body = strings.ReplaceAll(body, wordBoundary(ASCII), `\b`)
	return codePoint().ReplaceAllString(body, `\x{$1}`)
}

// staysInLine reports whether a pattern gives the same answer for each line as it does within a longer text.
func staysInLine(standard string) bool {
	// Only what a group may read matters here, and not what kind of group it is.
	tree, err := syntax.Parse(backtracking().ReplaceAllString(standard, "(?:"), syntax.Perl)
	return err == nil && !leavesLine(tree)
}

// leavesLine reports whether any part of a pattern can match a line end, or asks for an end of the whole text.
func leavesLine(node *syntax.Regexp) bool {
	switch node.Op {
	case syntax.OpAnyChar, syntax.OpBeginText, syntax.OpEndText:
		return true
	case syntax.OpLiteral:
		return slices.Contains(node.Rune, '\n')
	case syntax.OpCharClass:
		for span := range slices.Chunk(node.Rune, 2) {
			if span[0] <= '\n' && '\n' <= span[1] {
				return true
			}
		}
		return false
	default:
		return slices.ContainsFunc(node.Sub, leavesLine)
	}
}
