package state

import (
	"slices"
	"sync"

	"github.com/brinemesh/brine/internal/lang/value"
)

// warnings collects those of one state, each once. It is safe for concurrent use.
type warnings struct {
	mu    sync.Mutex
	texts []string
}

func (w *warnings) add(text string) {
	w.mu.Lock()
	defer w.mu.Unlock()

	if !slices.Contains(w.texts, text) {
		w.texts = append(w.texts, text)
	}
}

// addTo returns the report with the warnings after those that it has.
func (w *warnings) addTo(report Report) Report {
	w.mu.Lock()
	defer w.mu.Unlock()

	if len(w.texts) > 0 {
		all := slices.Concat(value.Items(report.Extra.At("warnings")), value.StrList(w.texts).Items)
		report.Extra = report.Extra.Copy().Set("warnings", value.NewList(all...))
	}
	return report
}
