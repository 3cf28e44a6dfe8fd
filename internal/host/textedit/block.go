package textedit

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/lang/pyre"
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
	b.Start, b.End, b.Content = Unix(b.Start), chomp(b.End), Unix(b.Content)
	if err := b.check(); err != nil {
		return "", err
	}

	edited, err := b.set(Unix(text))
	return KeepLineEnds(text, edited), err
}

func (b Block) check() error {
	places := 0
	for _, given := range []bool{b.Append, b.Prepend, b.Before != "", b.After != ""} {
		if given {
			places++
		}
	}
	if places > 1 {
		return errors.New("only one of append_if_not_found, prepend_if_not_found, " +
			"insert_before_match and insert_after_match is permitted")
	}

	if chomp(b.Start) == "" || b.End == "" || hasLineBreak(chomp(b.Start)+b.End) {
		return errors.New("marker_start and marker_end must each be one line, and not empty")
	}

	// The next run would take the marker for the block's end, and add the rest again.
	if strings.Index(b.Content+b.End, b.End) < len(b.Content) {
		return errors.New("the content holds marker_end: leave the markers out of it")
	}
	return nil
}

// set fills every marked block of a text with LF line ends, or adds one if there is none.
func (b Block) set(text string) (string, error) {
	var out strings.Builder
	inside, found := false, false
	for line := range strings.Lines(text) {
		if !inside {
			out.WriteString(line)
			inside = strings.Contains(line, b.Start)
		} else if at := strings.Index(line, b.End); at >= 0 {
			out.WriteString(b.Content + line[at:])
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
	newline := Newline(text)
	return insert(all, at, join([]string{chomp(b.Start), b.Content + b.End}, newline), newline), nil
}

// place returns the index of the line before which a missing block goes.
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
		match, err := re.Search(line)
		switch {
		case err != nil:
			return 0, err
		case match != nil && b.After != "":
			return i + 1, nil
		case match != nil:
			return i, nil
		}
	}
	return 0, errNoMarkers
}
