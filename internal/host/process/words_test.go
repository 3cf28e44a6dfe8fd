//go:build unix

package process

import (
	"slices"
	"testing"

	"al.essio.dev/pkg/shellescape"
)

func TestSplitWords(t *testing.T) {
	for line, want := range map[string][]string{
		" a \t b\n":     {"a", "b"},
		`a\ b 'c\' ""`:  {"a b", `c\`, ""},
		`"a\"b\n" $x *`: {`a"b\n`, "$x", "*"},
	} {
		if got, err := SplitWords(line); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gave %q, %v", line, got, err)
		}
	}

	if got, err := SplitWords(`a 'b`); err == nil {
		t.Errorf("an open quotation gave %q", got)
	}
}

func TestSplitWordsUndoesQuoting(t *testing.T) {
	words := []string{"plain", "", "it's", `"\`, "two\nlines", "$(x)"}
	if got, err := SplitWords(shellescape.QuoteCommand(words)); err != nil || !slices.Equal(got, words) {
		t.Errorf("got %q, %v", got, err)
	}
}
