package secret

import (
	"io"
	"strings"
)

// A Writer masks output that comes in pieces, which may cut a secret in two.
type Writer struct {
	out  io.Writer
	held string
}

// NewWriter returns a Writer, which must be flushed at the end.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out} }

// Write passes on all but an end that could be the beginning of a secret.
func (w *Writer) Write(piece []byte) (int, error) {
	text := w.held + string(piece)

	// No cut is needed before the last line, since each line of a secret is known by itself.
	cut := known.unfinished(text, strings.LastIndexByte(text, '\n')+1)
	w.held = text[cut:]
	if cut == 0 {
		return len(piece), nil
	}

	_, err := io.WriteString(w.out, Text(text[:cut]))
	return len(piece), err
}

// Flush passes on what was kept back.
func (w *Writer) Flush() {
	if w.held != "" {
		_, _ = io.WriteString(w.out, Text(w.held)) // there is no more to write
	}
	w.held = ""
}

// unfinished returns the offset, from first on, after which text may hold the beginning of a secret.
func (g *generations) unfinished(text string, first int) int {
	g.mu.RLock()
	defer g.mu.RUnlock()

	indexes := g.indexesLocked()
	if len(indexes) == 0 {
		return len(text)
	}

	cut := len(text)
	for _, x := range indexes {
		for start := first; start < cut; start++ {
			if x.mayBegin(text[start:]) {
				cut = start
			}
		}
	}

	// The cut must not go through a secret that is whole.
	spans := find(text[first:], indexes)
	for i := len(spans) - 1; i >= 0; i-- {
		if first+spans[i].start < cut && cut < first+spans[i].end {
			cut = first + spans[i].start
		}
	}
	return cut
}

// mayBegin reports whether a secret is longer than end, and starts as that does.
func (x *index) mayBegin(end string) bool {
	if len(end) < minWord {
		return x.openings[end]
	}
	lengths := x.lengths[end[:minWord]]
	return len(lengths) > 0 && lengths[len(lengths)-1] > len(end)
}
