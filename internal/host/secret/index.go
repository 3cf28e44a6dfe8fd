package secret

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/brinemesh/brine/internal/lang/value"
)

// The shorter a secret is, the more often it is there by chance, so the more it must stand apart to be masked.
const (
	// minAnywhere is the length from which a secret is masked inside a word too.
	minAnywhere = 6
	// minWord is the length from which it is masked as a word. A shorter one must be a whole line.
	minWord = 3
)

// generationBytes bounds the memory of a controller, which sees the secrets of a whole fleet for months.
// Each compilation notes its secrets anew, so only those that are out of use are forgotten.
const generationBytes = 64 << 20

// known holds the secrets of this process.
var known generations

type generations struct {
	mu sync.RWMutex
	// Both are nil until they have a secret.
	current, previous *index
	// forgotten counts the secrets of the generations before those.
	forgotten int
}

func (g *generations) add(text string) {
	g.mu.Lock()
	defer g.mu.Unlock()

	if g.current == nil || g.current.size > generationBytes {
		if g.previous != nil {
			g.forgotten += len(g.previous.noted)
		}
		g.current, g.previous = newIndex(), g.current
	}

	before := g.current.size
	g.current.add(text)
	if g.current.size > before {
		g.current.noted = append(g.current.noted, text)
	}
}

// Since returns the secrets that the process has learnt after a mark, for another process to Note, and the mark for
// the next call. The first mark is 0.
func Since(mark int) (texts []string, next int) {
	known.mu.RLock()
	defer known.mu.RUnlock()

	next = known.forgotten
	for _, x := range slices.Backward(known.indexesLocked()) {
		seen := min(max(mark-next, 0), len(x.noted))
		texts = append(texts, x.noted[seen:]...)
		next += len(x.noted)
	}
	return texts, next
}

func (g *generations) indexesLocked() []*index {
	switch {
	case g.current == nil:
		return nil
	case g.previous == nil:
		return []*index{g.current}
	}
	return []*index{g.current, g.previous}
}

func (g *generations) find(text string) []span {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return find(text, g.indexesLocked())
}

func (g *generations) empty() bool {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.current == nil
}

// An index finds secrets in a time that grows with the text, and not with their number.
type index struct {
	texts map[string]bool
	// lengths has the lengths of the texts that begin with the same minWord bytes, in rising order.
	lengths map[string][]int
	// openings holds the beginnings of the texts that are shorter than that.
	openings map[string]bool
	// lines are masked only where they are a whole line.
	lines map[string]bool
	size  int
	// noted holds the secrets themselves, in order. Only a generation keeps them.
	noted []string
}

func newIndex() *index {
	return &index{
		texts: map[string]bool{}, lengths: map[string][]int{}, openings: map[string]bool{}, lines: map[string]bool{},
	}
}

// add takes a secret in each form in which a result is likely to show it.
func (x *index) add(secret string) {
	if x.texts[secret] {
		return
	}
	if len(secret) < minWord {
		x.addLine(secret)
		return
	}

	for _, spelling := range spellings(secret) {
		x.addText(spelling)
	}
	if len(secret) >= minAnywhere {
		x.addText(base64.StdEncoding.EncodeToString([]byte(secret)))
	}
	if !strings.Contains(secret, "\n") {
		return
	}

	// A diff or an indenting template takes the lines apart.
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		switch {
		case !strings.ContainsFunc(line, isAlphanumeric):
		case len(line) < minAnywhere:
			x.addLine(line)
		default:
			for _, spelling := range spellings(line) {
				x.addText(spelling)
			}
		}
	}
}

// spellings returns text as it is, and as it stands between quotes or in a URL.
func spellings(text string) []string {
	unquoted := func(quoted string) string { return quoted[1 : len(quoted)-1] }

	all := []string{
		text,
		unquoted(strconv.Quote(text)),
		unquoted(value.Repr(value.Str(text))),
		strings.ReplaceAll(text, "'", "''"),
		strings.ReplaceAll(text, "'", `\'`),
		strings.ReplaceAll(text, "'", `'\''`),
		strings.ReplaceAll(text, "'", `'"'"'`),
	}
	if encoded, err := value.EncodeJSON(value.Str(text), value.JSONStyle{}); err == nil {
		all = append(all, unquoted(string(encoded)))
	}
	if !strings.Contains(text, "\n") {
		inQuery := url.QueryEscape(text)
		inPath := strings.NewReplacer("+", "%20", "%2F", "/").Replace(inQuery)
		all = append(all, inQuery, inPath)
	}
	return all
}

func (x *index) addLine(line string) {
	if !x.lines[line] {
		x.lines[line] = true
		x.size += len(line)
	}
}

func (x *index) addText(text string) {
	if x.texts[text] {
		return
	}
	x.texts[text] = true
	x.size += len(text)

	for length := 1; length < minWord; length++ {
		x.openings[text[:length]] = true
	}
	start := text[:minWord]
	if at, listed := slices.BinarySearch(x.lengths[start], len(text)); !listed {
		x.lengths[start] = slices.Insert(x.lengths[start], at, len(text))
	}
}

// A span is where a secret stands in a text.
type span struct{ start, end int }

// find returns the places of the secrets in text, in the order of their starts. They may overlap.
func find(text string, indexes []*index) []span {
	var spans []span
	for _, x := range indexes {
		spans = x.findLines(text, x.findTexts(text, spans))
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	return spans
}

func (x *index) findTexts(text string, spans []span) []span {
	for start := 0; start+minWord <= len(text); start++ {
		if strings.HasPrefix(text[start:], Mask) {
			start += len(Mask) - 1
			continue
		}

		for _, length := range slices.Backward(x.lengths[text[start:start+minWord]]) {
			end := start + length
			if end > len(text) || !x.texts[text[start:end]] {
				continue
			}
			if length >= minAnywhere || !inWord(text, start) && !inWord(text, end) {
				spans = append(spans, span{start, end})
				break
			}
		}
	}

	return spans
}

func (x *index) findLines(text string, spans []span) []span {
	if len(x.lines) == 0 {
		return spans
	}

	offset := 0
	for line := range strings.Lines(text) {
		content := strings.TrimSpace(line)
		if !x.lines[content] && (line[0] == '+' || line[0] == '-') { // a line of a diff
			content = strings.TrimSpace(line[1:])
		}
		if x.lines[content] {
			start := offset + strings.LastIndex(line, content)
			spans = append(spans, span{start, start + len(content)})
		}
		offset += len(line)
	}
	return spans
}

// inWord reports whether a letter or digit is on both sides of an offset.
func inWord(text string, at int) bool {
	return at > 0 && at < len(text) && isAlphanumeric(rune(text[at-1])) && isAlphanumeric(rune(text[at]))
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
