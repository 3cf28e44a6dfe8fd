package textedit

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/lang/pyre"
)

// Replace substitutes the matches of a pattern.
type Replace struct {
	Pattern, Repl string
	Flags         pyre.Flags
	// Count limits the substitutions. Zero means all.
	Count int
	// Literal takes the backslashes in Repl as they are.
	Literal bool
	// Append or Prepend adds NotFound, or else Repl, if nothing matches and it is not there yet.
	Append, Prepend bool
	NotFound        string
}

// Apply returns the edited text. CRLF reads as LF and is kept, unless the pattern or the replacement names a CR.
func (r Replace) Apply(text string) (string, error) {
	if r.Append && r.Prepend {
		return "", errors.New("only one of append_if_not_found and prepend_if_not_found is permitted")
	}

	repl := r.Repl
	if r.Literal {
		repl = strings.ReplaceAll(repl, `\`, `\\`)
	}

	if hasCR(r.Pattern) || hasCR(repl) {
		return r.substitute(text, repl)
	}

	if strings.Contains(text, "\r\n") {
		r.NotFound = Unix(r.NotFound)
	}
	edited, err := r.substitute(Unix(text), repl)
	return KeepLineEnds(text, edited), err
}

func (r Replace) substitute(text, repl string) (string, error) {
	re, err := compile(r.Pattern, r.Flags)
	if err != nil {
		return "", fmt.Errorf("pattern: %w", err)
	}
	edited, matches, err := re.Sub(repl, text, r.Count)
	addsIfMissing := r.Append || r.Prepend
	if err != nil || matches > 0 || !addsIfMissing {
		return edited, err
	}

	// The pattern need not match what is added, so an earlier run's addition is looked for as plain text.
	addition := cmp.Or(r.NotFound, r.Repl)
	wholeLines := "^" + pyre.Escape(chomp(Unix(addition))) + "$"
	present, err := Search(strings.NewReader(text), wholeLines, r.Flags|pyre.Multiline)
	switch {
	case present || err != nil:
		return text, err
	case r.Prepend:
		return Prepend(text, addition), nil
	}
	return Append(text, addition), nil
}
