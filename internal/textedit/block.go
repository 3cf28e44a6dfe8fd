package textedit

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/pyre"
)

// Block sets the text between two markers.
type Block struct {
	Start, End string
	// Content is followed directly by End, so it should end in a newline.
	Content string
	// At most one of these says where a missing block goes. Before and After are patterns.
	Append, Prepend bool
	Before, After   string
}

var errNoMarkers = errors.New("cannot edit the marked block: its markers were not found in the file")

// Apply returns the edited text.
func (b Block) Apply(text string) (string, error) {
	places := 0
	for _, given := range []bool{b.Append, b.Prepend, b.Before != "", b.After != ""} {
		if given {
			places++
		}
	}
	if places > 1 {
		return "", errors.New("only one of append_if_not_found, prepend_if_not_found, insert_before_match and insert_after_match is permitted")
	}
	newline := Newline(text)
	content := strings.ReplaceAll(strings.ReplaceAll(b.Content, "\r\n", "\n"), "\n", newline)
	var out strings.Builder
	inside, found := false, false
	for line := range strings.Lines(text) {
		if !inside {
			out.WriteString(line)
			inside = strings.Contains(line, b.Start)
		} else if at := strings.Index(line, b.End); at >= 0 {
			out.WriteString(content + chomp(line[at:]) + newline)
			inside, found = false, true
		}
	}
	switch {
	case inside:
		return "", errors.New("the marked block is unterminated: the file ends before marker_end")
	case found:
		return out.String(), nil
	}
	all := lines(text)
	at, err := b.place(all)
	if err != nil {
		return "", err
	}
	return insert(all, at, b.Start+newline+content+chomp(b.End)+newline, newline), nil
}

func (b Block) place(all []string) (int, error) {
	pattern := cmp.Or(b.Before, b.After)
	switch {
	case b.Prepend:
		return 0, nil
	case b.Append:
		return len(all), nil
	case pattern == "":
		return 0, errNoMarkers
	}
	re, err := pyre.Compile(pattern, 0)
	if err != nil {
		return 0, fmt.Errorf("the pattern that places the block: %w", err)
	}
	for i, line := range all {
		if match, err := re.Search(unixLine(line)); match != nil || err != nil {
			if b.After != "" {
				i++
			}
			return i, err
		}
	}
	return 0, errNoMarkers
}
