// Package diff writes unified diffs with the hunks that Python's difflib chooses.
package diff

import (
	"slices"
	"strconv"
	"strings"
)

// context is how many unchanged lines stand on each side of a change.
const context = 3

// Text returns the diff of two texts, with no file names, or "" if they are equal.
func Text(before, after string) string { return Files("", before, "", after) }

// Files is Text with a name for each side. A last line without a newline is
// marked as diff(1) marks it.
func Files(beforeName, before, afterName, after string) string {
	if before == after {
		return ""
	}

	beforeLines := slices.Collect(strings.Lines(before))
	afterLines := slices.Collect(strings.Lines(after))

	var out strings.Builder
	for _, line := range unified(beforeName, beforeLines, afterName, afterLines) {
		out.WriteString(line)
		if !strings.HasSuffix(line, "\n") {
			out.WriteString("\n\\ No newline at end of file\n")
		}
	}
	return out.String()
}

// Lines returns the lines of the diff of two lists. Only its headings end in a newline.
func Lines(before, after []string) []string { return unified("", before, "", after) }

// Origins returns, for each line of after, the index of the line of before that
// it keeps or takes the place of, or -1 if it was added.
func Origins(before, after []string) []int {
	// An empty edit at the end brings in the lines after the last real one.
	end := span{len(before), len(before), len(after), len(after)}
	edits := append(changes(before, after), end)

	origins := make([]int, 0, len(after))
	next := 0 // the first line of before that is not yet accounted for
	for _, edit := range edits {
		for ; next < edit.a0; next++ {
			origins = append(origins, next)
		}

		// The edit's new lines pair off with its old ones, while those last.
		for ; len(origins) < edit.b1; next++ {
			if next < edit.a1 {
				origins = append(origins, next)
			} else {
				origins = append(origins, -1)
			}
		}
		next = edit.a1
	}

	return origins
}

// span is the same stretch of both sides: a[a0:a1] and b[b0:b1].
type span struct{ a0, a1, b0, b1 int }

// unified returns the lines of a diff, or nil if a and b are equal.
func unified(aName string, a []string, bName string, b []string) []string {
	edits := changes(a, b)
	if len(edits) == 0 {
		return nil
	}

	out := []string{"--- " + aName + "\n", "+++ " + bName + "\n"}
	emit := func(mark string, lines []string) {
		for _, line := range lines {
			out = append(out, mark+line)
		}
	}

	for len(edits) > 0 {
		// Edits whose context would touch share a hunk.
		n := 1
		for n < len(edits) && edits[n].a0-edits[n-1].a1 <= 2*context {
			n++
		}

		first, last := edits[0], edits[n-1]
		lead, trail := min(context, first.a0), min(context, len(a)-last.a1)
		aRange := lineRange(first.a0-lead, last.a1+trail)
		bRange := lineRange(first.b0-lead, last.b1+trail)
		out = append(out, "@@ -"+aRange+" +"+bRange+" @@\n")

		at := first.a0 - lead
		for _, edit := range edits[:n] {
			emit(" ", a[at:edit.a0])
			emit("-", a[edit.a0:edit.a1])
			emit("+", b[edit.b0:edit.b1])
			at = edit.a1
		}
		emit(" ", a[at:at+trail])

		edits = edits[n:]
	}

	return out
}

// lineRange spells lines[start:end] for a hunk's heading. An empty range names the line before it.
func lineRange(start, end int) string {
	switch end - start {
	case 0:
		return strconv.Itoa(start) + ",0"
	case 1:
		return strconv.Itoa(end)
	}
	return strconv.Itoa(start+1) + "," + strconv.Itoa(end-start)
}
