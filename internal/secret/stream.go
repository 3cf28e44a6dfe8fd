package secret

import (
	"strings"
)

// A Stream masks output that comes in pieces, which may cut a secret in two. Its zero value is ready.
type Stream struct {
	held string
}

// Next returns what can be shown now that piece has come. It keeps back an end that could begin a secret.
func (s *Stream) Next(piece []byte) string {
	text := s.held + string(piece)

	// No cut is needed before the last line, since each line of a secret is known by itself.
	cut := known.unfinished(text, strings.LastIndexByte(text, '\n')+1)
	s.held = text[cut:]
	return Text(text[:cut])
}

// Rest returns what was kept back, when the output has ended.
func (s *Stream) Rest() string {
	text := s.held
	s.held = ""
	return Text(text)
}

// unfinished returns the offset, from first on, after which text may hold the beginning of a secret.
func (g *generations) unfinished(text string, first int) int {
	g.mu.RLock()
	defer g.mu.RUnlock()

	indexes := g.indexesLocked()
	if len(indexes) == 0 {
		return len(text)
	}

	cut := max(first, len(text)-minAnywhere)
	for _, x := range indexes {
		for start := first; start < cut && start+minWord <= len(text); start++ {
			lengths := x.lengths[text[start:start+minWord]]
			if len(lengths) > 0 && start+lengths[len(lengths)-1] > len(text) {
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
