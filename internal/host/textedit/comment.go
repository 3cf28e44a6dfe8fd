package textedit

import (
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/lang/pyre"
)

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
