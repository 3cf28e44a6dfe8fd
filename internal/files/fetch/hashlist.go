package fetch

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// HashList is a list of checksums, in the GNU, the BSD or the reversed form.
type HashList []listedHash

type listedHash struct {
	Hash
	// name is the rest of the line, which may hold more than the name. It is empty if the digest stands alone.
	name string
}

// ParseHashList reads the first digest of each line. An empty hashType admits any.
func ParseHashList(text, hashType string) HashList {
	isBoundary := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

	var list HashList
	for line := range strings.Lines(text) {
		for word := range strings.FieldsFuncSeq(line, isBoundary) {
			hash := hashOfDigits(word)
			if hash.Type == "" || hashType != "" && hash.Type != hashType {
				continue
			}

			before, after, _ := strings.Cut(line, word)
			list = append(list, listedHash{hash, listedName(before, after)})
			break
		}
	}
	return list
}

// listedName returns the name on a line, given what stands before and after its digest.
func listedName(before, after string) string {
	// GNU: "DIGEST  name", with a star before the name of a binary file.
	name := strings.TrimPrefix(strings.TrimSpace(after), "*")
	if name != "" && strings.TrimSpace(before) == "" {
		return name
	}

	// BSD: "MD5 (name) = DIGEST".
	start, end := strings.Index(before, "("), strings.LastIndex(before, ")")
	if 0 <= start && start < end && strings.TrimSpace(before[end+1:]) == "=" {
		return before[start+1 : end]
	}

	// Reversed: "name DIGEST".
	return strings.Trim(before+strings.TrimSpace(after), " \t:=")
}

// Wanted names a file to look for in a list. Each name may be empty, and the first that the list has counts.
type Wanted struct {
	// Name is as the list has it, but may lack leading folders.
	Name string
	// Destination is a path, and Source a path or URL. Their last parts are looked for.
	Destination, Source string
}

// Find returns the digest of a file, or the zero Hash. Of several lines with one name in different folders,
// it takes that which has most folders in common with the source.
func (l HashList) Find(wanted Wanted) Hash {
	// A list may have a URL's file name in either spelling.
	escaped := wanted.Source
	if strings.Contains(escaped, "://") {
		escaped = escaped[:strings.IndexAny(escaped+"?", "?#")]
	}
	plain, err := url.PathUnescape(escaped)
	if err != nil {
		plain = escaped
	}
	name, destination, source := parts(wanted.Name), parts(wanted.Destination), parts(plain)

	return cmp.Or(
		l.best(name, len(name), name),
		l.best(destination, 1, source, destination),
		l.best(source, 1, source),
		l.best(parts(escaped), 1, parts(escaped)),
	)
}

// best returns, of the lines whose names end in the last count parts of path, the one that fits the guides best.
func (l HashList) best(path []string, count int, guides ...[]string) Hash {
	var best Hash
	var bestFits []int
	for _, line := range l {
		listed := parts(line.name)
		matches := len(path) > 0 && (commonEnd(listed, path) >= count || line.startsWith(path[len(path)-count:]))
		if !matches {
			continue
		}

		fits := make([]int, len(guides))
		for i, guide := range guides {
			fits[i] = fit(listed, guide)
		}
		if slices.Compare(fits, bestFits) > 0 {
			best, bestFits = line.Hash, fits
		}
	}

	return best
}

// startsWith is for lines with further columns, such as a size, after the name.
func (h listedHash) startsWith(path []string) bool {
	words := strings.Fields(h.name)
	return len(words) > 1 && words[0] == strings.Join(path, "/")
}

// fit is higher for a listed name that is all of a path's end, than for one that only shares some of it.
func fit(listed, path []string) int {
	common := commonEnd(listed, path)
	if len(listed) <= len(path) && slices.Equal(listed, path[len(path)-len(listed):]) {
		return len(path) + common
	}
	return common
}

// commonEnd counts the last parts that a listed name shares with a path. Other columns may stand before the name.
func commonEnd(listed, path []string) int {
	count := 0
	for count < min(len(listed), len(path)) {
		have, want := listed[len(listed)-1-count], path[len(path)-1-count]
		if have != want {
			before, endsSo := strings.CutSuffix(have, want)
			if endsSo && strings.TrimRight(before, " \t*") != before {
				count++
			}
			break
		}
		count++
	}
	return count
}

// parts splits a path at either kind of slash, and drops empty and "." steps.
func parts(path string) []string {
	all := strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' })
	return slices.DeleteFunc(all, func(part string) bool { return part == "." })
}

// First returns the first digest, or the zero Hash.
func (l HashList) First() Hash {
	if len(l) == 0 {
		return Hash{}
	}
	return l[0].Hash
}

// CoversSeveralFiles reports whether the first digest is only one of several of its type, for different names.
func (l HashList) CoversSeveralFiles() bool {
	return slices.ContainsFunc(l, func(line listedHash) bool {
		return line.Type == l[0].Type && line.Sum != l[0].Sum && line.name != l[0].name
	})
}
