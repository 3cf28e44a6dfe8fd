package pkgrepo

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	aptSources       = "/etc/apt/sources.list"
	aptSourcesFolder = aptSources + ".d"
)

// aptStore edits the .list and .sources files of apt, and its keys.
type aptStore struct{ store }

func sourceFiles() []string {
	lists, stanzas := fileops.Glob(aptSourcesFolder+"/*.list"), fileops.Glob(aptSourcesFolder+"/*.sources")
	return slices.Concat([]string{aptSources}, lists, stanzas)
}

// sources returns the sources that apt reads, and those of the file that the request names.
func (a aptStore) sources() ([]source, error) {
	files := sourceFiles()
	if own := filepath.Clean(a.Apt.File); filepath.IsAbs(own) && !slices.Contains(files, own) {
		files = append(files, own)
	}

	var all []source
	for _, file := range files {
		lines, err := linefile.Lines(file)
		if err != nil {
			return nil, err
		}
		for _, s := range parseSources(file, lines) {
			s.file = file
			all = append(all, s)
		}
	}
	return all, nil
}

func parseSources(file string, lines []string) (all []source) {
	if strings.HasSuffix(file, ".sources") {
		return stanzaSources(lines)
	}

	for _, line := range lines {
		if s, ok := parseSource(line); ok {
			all = append(all, s)
		}
	}
	return all
}

func (a aptStore) List() (*value.Dict, error) {
	all, err := a.sources()

	byURI := value.NewDict()
	for _, s := range all {
		others, _ := value.Sequence(byURI.At(s.uri))
		byURI.Set(s.uri, value.NewList(append(others, s.describe())...))
	}
	return byURI, err
}

// identity returns the line that identifies the repository.
func (a aptStore) identity() (source, error) {
	s, ok := parseSource(a.Name)
	if !ok {
		return s, errors.New("the repository must be a line such as 'deb https://example.com/debian stable main'")
	}

	s.uri, s.dist = cmp.Or(a.Apt.URI, s.uri), cmp.Or(a.Apt.Dist, s.dist)
	if comps := commaSeparated(a.Apt.Components...); len(comps) > 0 {
		s.comps = comps
	}
	return s, s.checkOneLine()
}

// wanted returns the line as the whole request describes it.
func (a aptStore) wanted() (source, error) {
	s, err := a.identity()
	if err != nil {
		return s, err
	}

	s.kind = cmp.Or(a.Apt.Type, s.kind)
	s.disabled = !a.enabled(!s.disabled)
	s.file = filepath.Clean(cmp.Or(a.Apt.File, aptSources))
	if len(a.Apt.Architectures) > 0 {
		s.setOption("arch", strings.Join(a.Apt.Architectures, ","))
	}
	if a.Apt.SignedBy != "" {
		s.setOption("signed-by", a.Apt.SignedBy)
	}
	if a.Comments != nil {
		words := strings.Fields(strings.Join(value.Texts(a.Comments), " "))
		s.comment = strings.Join(words, " ")
	}
	return s, cmp.Or(s.checkWords(), s.checkOneLine(), s.checkComponents())
}

// matches returns the lines that overlap a wanted one, the closest first.
func (a aptStore) matches(wanted source) ([]source, error) {
	found, err := a.sources()
	found = slices.DeleteFunc(found, func(s source) bool { return !s.overlaps(wanted) })

	// An enabled line is closer than any disabled one.
	distance := func(s source) (d int) {
		if s.disabled {
			d = 2
		}
		if !s.sameAs(wanted) {
			d++
		}
		return d
	}
	slices.SortStableFunc(found, func(x, y source) int { return distance(x) - distance(y) })
	return found, err
}

func (a aptStore) Get() (*value.Dict, error) {
	if a.Apt.PPA != "" {
		return a.findPPA()
	}

	wanted, err := a.identity()
	if err != nil {
		return value.NewDict(), err
	}
	found, err := a.matches(wanted)
	if len(found) == 0 {
		return value.NewDict(), err
	}
	return found[0].describe(), err
}

func (a aptStore) Configure() (Edit, error) {
	if a.Apt.PPA != "" {
		return a.planPPA(a.enabled(true))
	}

	wanted, err := a.wanted()
	if err != nil {
		return Edit{}, err
	}
	key, err := a.keyOf(wanted)
	if err != nil {
		return Edit{}, err
	}
	found, err := a.matches(wanted)
	if err != nil {
		return Edit{}, err
	}
	if len(found) == 0 {
		return a.planLine(nil, wanted, key), nil
	}

	// What the request leaves open stays as the old line has it.
	old := found[0]
	wanted.disabled = !a.enabled(!old.disabled)
	wanted.comment = cmp.Or(wanted.comment, old.comment)

	inPlace := wanted
	if old.stanza != nil {
		inPlace = wanted.inStanzaOf(old)
	}
	inPlace.file = old.file

	// A line moves to the requested file only if it has to change anyway.
	switch {
	case old.sameAs(inPlace) && old.disabled == inPlace.disabled && old.comment == inPlace.comment:
		return a.planKey(old, key), nil
	case a.Apt.File == "":
		return a.planLine(&old, inPlace, key), nil
	}
	return a.planLine(&old, wanted, key), nil
}

// planKey returns the edit for a line that is right, and may lack its key.
func (a aptStore) planKey(s source, key signingKey) Edit {
	edit := Edit{Before: s.describe(), After: s.describe(), File: s.file}
	if !key.missing() {
		return edit
	}

	edit.After.Set("key", value.Str(key.path))
	edit.Apply = func() error {
		if err := a.installKey(key); err != nil {
			return err
		}
		return a.afterEdit()
	}
	return edit
}

// planLine returns the edit that writes a line. old is nil for a new repository.
func (a aptStore) planLine(old *source, wanted source, key signingKey) Edit {
	wanted.line = wanted.String()
	edit := Edit{After: wanted.describe(), File: wanted.file}
	if old != nil {
		edit.Before = old.describe()
	}

	edit.Apply = func() error {
		// The key comes first, so that a failure to get it leaves no line that apt cannot verify.
		if err := a.installKey(key); err != nil {
			return err
		}
		if err := a.write(old, wanted); err != nil {
			return err
		}
		return a.afterEdit()
	}
	return edit
}

// write puts the wanted line in the place of the old one, which may be nil or in another file.
func (a aptStore) write(old *source, wanted source) error {
	inPlace := old != nil && old.file == wanted.file
	err := a.editLines(wanted.file, func(lines []string) []string {
		switch {
		case a.Apt.CleanFile:
			return []string{wanted.line}
		case inPlace:
			return old.replaceIn(lines, &wanted)
		}
		return append(lines, wanted.line)
	})

	if err != nil || old == nil || inPlace {
		return err
	}
	return a.dropComponents(*old, nil)
}

// dropComponents takes components off a line, or all if none are named. A line
// that has none left goes, and so does a file of the folder that has no lines left.
func (a aptStore) dropComponents(s source, comps []string) error {
	isDropped := func(comp string) bool { return len(comps) == 0 || slices.Contains(comps, comp) }
	var remainder *source
	if left := slices.DeleteFunc(slices.Clone(s.comps), isDropped); len(left) > 0 {
		remainder = new(s)
		remainder.comps = left
	}

	empty := false
	err := a.editLines(s.file, func(lines []string) []string {
		lines = s.replaceIn(lines, remainder)
		empty = strings.TrimSpace(strings.Join(lines, "")) == ""
		return lines
	})
	if err == nil && empty && filepath.Dir(s.file) == aptSourcesFolder {
		return removeFile(s.file)
	}
	return err
}

func (a aptStore) Remove() (Edit, error) {
	if a.Apt.PPA != "" {
		return a.planPPA(false)
	}

	wanted, err := a.identity()
	if err != nil {
		return Edit{}, err
	}
	found, err := a.matches(wanted)
	if err != nil || len(found) == 0 {
		return Edit{}, err
	}
	ids, err := a.Apt.Key.canonicalIDs()
	if err != nil {
		return Edit{}, err
	}

	return Edit{Before: found[0].describe(), File: found[0].file, Apply: func() error {
		for _, s := range found {
			if err := a.dropComponents(s, wanted.comps); err != nil {
				return err
			}
		}

		if err := a.removeKeys(ids); err != nil {
			return err
		}
		return a.afterEdit()
	}}, nil
}
