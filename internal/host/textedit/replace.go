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

// Comment puts a mark before each line that starts with a match, or takes it away.
type Comment struct {
	Regex, Mark string
	Undo        bool
}

// bare splits the pattern into any leading flags, such as (?i), and the rest as a group without its leading anchor.
func (c Comment) bare() (flags, pattern string) {
	pattern = c.Regex

	letters, opens := strings.CutPrefix(pattern, "(?")
	rest, closes := strings.CutPrefix(strings.TrimLeft(letters, "aiLmsux"), ")")
	if opens && closes {
		flags, pattern = strings.TrimSuffix(pattern, rest), rest
	}
	return flags, "(?:" + strings.TrimLeft(pattern, "^") + ")"
}

// Apply returns the edited text. No line is commented out twice.
func (c Comment) Apply(text string) (string, error) {
	if c.Mark == "" || hasLineBreak(c.Mark) {
		return "", errors.New("char must be one line, and not empty")
	}

	pattern := c.Regex
	if c.Undo {
		flags, bare := c.bare()
		pattern = flags + pyre.Escape(c.Mark) + `\s*` + bare
	}
	re, err := pyre.Compile(pattern, 0)
	if err != nil {
		return "", fmt.Errorf("regex: %w", err)
	}
	all := lines(text)
	for i, line := range all {
		match, err := re.Match(unixLine(line))
		switch {
		case err != nil:
			return "", err
		case match != nil && c.Undo:
			for strings.HasPrefix(all[i], c.Mark) {
				all[i] = all[i][len(c.Mark):]
			}
		case match != nil && !c.marks(line):
			all[i] = c.Mark + line
		}
	}
	return strings.Join(all, ""), nil
}

func (c Comment) marks(line string) bool {
	return strings.HasPrefix(line, c.Mark) || strings.HasPrefix(strings.TrimLeft(line, " \t"), c.Mark)
}

// Done reports whether text holds a line such as Apply would have left.
func (c Comment) Done(text string) (bool, error) {
	flags, bare := c.bare()
	start := pyre.Escape(c.Mark)
	if c.Undo {
		start = "^"
	}
	return Search(strings.NewReader(text), flags+start+`[ \t]*`+bare, pyre.Multiline|pyre.Unicode)
}
