package textedit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/pyre"
)

// Line inserts, ensures, replaces or deletes one line.
type Line struct {
	// Mode is insert, ensure, replace or delete.
	Mode    string
	Content string
	// Match, Before and After select the lines that hold them, as a pattern or as plain text.
	Match, Before, After string
	// Location is start or end. It is for insert, and outranks Before and After.
	Location string
	// Indent gives the line the indentation of its neighbour.
	Indent bool
	// AllMatches makes delete and replace go on past the first match, until a second edit would change nothing.
	AllMatches bool
}

// Apply returns the edited text. A line that is already in its place is not added again.
func (l Line) Apply(text string) (string, error) {
	all := lines(text)
	switch l.Mode {
	case "delete", "replace":
		return l.change(all)
	case "insert", "ensure":
		return l.add(all)
	}
	return "", errors.New("mode must be insert, ensure, replace or delete")
}

// change deletes or replaces the lines that match.
func (l Line) change(all []string) (string, error) {
	selector := l.Match
	if selector == "" && l.Before == "" && l.After == "" {
		selector = l.Content
		if _, err := pyre.Compile(selector, pyre.DotAll); err != nil {
			selector = pyre.Escape(selector) // the content was never meant as a pattern
		}
	}

	found, err := matching(all, selector)
	if err != nil {
		return "", fmt.Errorf("match: %w", err)
	}
	if len(found) == 0 {
		return strings.Join(all, ""), nil
	}

	if !l.AllMatches {
		found = found[:1]
	}
	if l.Mode == "delete" {
		return without(all, found), nil
	}
	return l.replace(all, found, selector)
}

// without returns the text without the lines that were found, and their duplicates.
func without(all []string, found []int) string {
	unwanted := map[string]bool{}
	for _, i := range found {
		unwanted[chomp(all[i])] = true
	}
	return strings.Join(slices.DeleteFunc(all, func(line string) bool { return unwanted[chomp(line)] }), "")
}

// replace puts the content in the place of each line that was found. If the selector matches the content too, only the
// first line is replaced, because every later edit would find that one first.
func (l Line) replace(all []string, found []int, selector string) (string, error) {
	for _, i := range found {
		if l.lineCount() > 1 && l.covers(all, i) {
			break // the match is a line of the content, which is there already
		}

		end := all[i][len(chomp(all[i])):]
		all[i] = withLineEnds(l.indentedLike(all[i]), Newline(cmp.Or(end, all[0]))) + end

		again, err := matching(lines(all[i]), selector)
		if err != nil {
			return "", fmt.Errorf("match: %w", err)
		}
		if len(again) > 0 {
			break
		}
	}

	return strings.Join(all, ""), nil
}

// add inserts or ensures the content.
func (l Line) add(all []string) (string, error) {
	if l.Mode == "insert" && l.Location != "" {
		return l.addAtLocation(all)
	}

	before, err := onlyMatch(all, l.Before, "before")
	if err != nil {
		return "", err
	}
	after, err := onlyMatch(all, l.After, "after")
	if err != nil {
		return "", err
	}

	switch {
	case l.Before == "" && l.After == "":
		return "", errors.New("the line needs a place: give before or after, or with insert a location")
	case before < 0 && after < 0:
		return "", errors.New("neither before nor after was found in the file")
	case before < 0:
		return l.put(all, position{at: after + 1, neighbour: after + 1, indentLike: after}), nil
	case l.Mode == "insert":
		return l.put(all, position{at: before, neighbour: before - 1, indentLike: before}), nil
	case after < 0 || before == after+1:
		return l.put(all, position{at: before, neighbour: before - 1, indentLike: before - 1}), nil
	case before == after+2:
		// The one line between the two is replaced.
		newline := Newline(all[after+1])
		all[after+1] = withLineEnds(l.indentedLike(all[after]), newline) + newline
	case !l.isIn(all, 0, len(all)):
		return "", errors.New("found more than one line between after and before")
	}
	return strings.Join(all, ""), nil
}

func (l Line) addAtLocation(all []string) (string, error) {
	switch l.Location {
	case "start":
		return l.put(all, position{at: 0, neighbour: 0, indentLike: noLine}), nil
	case "end":
		return l.put(all, position{at: len(all), neighbour: len(all) - 1, indentLike: noLine}), nil
	}
	return "", errors.New("location must be start or end")
}

// noLine is the index of a line that does not exist.
const noLine = -1

// position says, by the indexes of lines, where the content is inserted.
type position struct {
	// at is the line that will follow it.
	at int
	// neighbour is where the content would be if an earlier edit had inserted it.
	neighbour int
	// indentLike is the line whose indentation it takes, or noLine.
	indentLike int
}

// put inserts the content, unless it is at that position already.
func (l Line) put(all []string, where position) string {
	text := strings.Join(all, "")
	if l.covers(all, where.neighbour) {
		return text
	}

	line := strings.TrimRight(l.Content, " \t\r\n")
	if where.indentLike != noLine {
		line = l.indentedLike(all[where.indentLike])
	}

	newline := Newline(text)
	return insert(all, where.at, join([]string{line}, newline), newline)
}

// lineCount returns how many lines the content has.
func (l Line) lineCount() int { return 1 + strings.Count(l.indentedLike(""), "\n") }

// withLineEnds returns content with each of its line ends as newline.
func withLineEnds(content, newline string) string {
	return strings.ReplaceAll(Unix(content), "\n", newline)
}

// covers reports whether all[i] is the content, or one of its lines.
func (l Line) covers(all []string, i int) bool {
	return l.isIn(all, i-l.lineCount()+1, i+l.lineCount())
}

// isIn reports whether the content stands within all[from:to], as far as those lines exist.
func (l Line) isIn(all []string, from, to int) bool {
	lineCount, wanted := l.lineCount(), Unix(l.indentedLike(""))
	for i := max(from, 0); i+lineCount <= min(to, len(all)); i++ {
		held := Line{Content: Unix(strings.Join(all[i:i+lineCount], "")), Indent: l.Indent}
		if held.indentedLike("") == wanted {
			return true
		}
	}
	return false
}

// indentedLike returns the content, without a line end, indented as model is.
func (l Line) indentedLike(model string) string {
	if !l.Indent {
		return strings.TrimRight(l.Content, " \t\r\n")
	}

	indentWidth := len(model) - len(strings.TrimLeft(model, " \t"))
	return model[:indentWidth] + strings.TrimSpace(l.Content)
}

// onlyMatch returns the index of the one line that selector selects, or noLine. name is the argument that gave it.
func onlyMatch(all []string, selector, name string) (int, error) {
	found, err := matching(all, selector)
	switch {
	case err != nil:
		return 0, fmt.Errorf("%s: %w", name, err)
	case len(found) > 1:
		return 0, fmt.Errorf("%s matches %d lines, and must match only one", name, len(found))
	case len(found) == 1:
		return found[0], nil
	}
	return noLine, nil
}

// matching returns the indexes of the lines that hold selector, as a pattern or as plain text.
func matching(all []string, selector string) ([]int, error) {
	if selector == "" {
		return nil, nil
	}

	re, err := pyre.Compile(selector, pyre.DotAll)
	if err != nil {
		return nil, err
	}

	var found []int
	for i, line := range all {
		match, err := re.Search(unixLine(line))
		if err != nil {
			return nil, err
		}
		if match != nil || strings.Contains(line, selector) {
			found = append(found, i)
		}
	}
	return found, nil
}
