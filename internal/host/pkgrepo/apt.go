package pkgrepo

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	aptSources       = "/etc/apt/sources.list"
	aptSourcesFolder = aptSources + ".d"
)

type aptStore struct{ request }

func sourceFiles() []string {
	return slices.Concat([]string{aptSources}, fileops.Glob(aptSourcesFolder+"/*.list"), fileops.Glob(aptSourcesFolder+"/*.sources"))
}

// sources returns the sources that apt reads, and those of the file that the call names.
func (a aptStore) sources() ([]source, error) {
	files := sourceFiles()
	if own := filepath.Clean(a.Str("file")); filepath.IsAbs(own) && !slices.Contains(files, own) {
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

// named returns the line that a name and the arguments that identify a repository describe.
func (a aptStore) named(name string) (source, error) {
	s, ok := parseSource(name)
	if !ok {
		return s, errors.New("the repository must be a line such as 'deb https://example.com/debian stable main'")
	}
	s.uri, s.dist = cmp.Or(a.Str("uri"), s.uri), cmp.Or(a.Str("dist"), s.dist)
	if comps := commaSeparated(a.Strings("comps")...); len(comps) > 0 {
		s.comps = comps
	}
	return s, s.checkOneLine()
}

// wanted is named, with the other arguments of Configure.
func (a aptStore) wanted(name string) (source, error) {
	s, err := a.named(name)
	if err != nil {
		return s, err
	}

	s.kind = cmp.Or(a.Str("type"), s.kind)
	var architectures []string
	for item := range strings.SplitSeq(strings.Join(a.Strings("architectures"), ","), ",") {
		if item = strings.TrimSpace(item); item != "" {
			architectures = append(architectures, item)
		}
	}
	if len(architectures) > 0 {
		s.setOption("arch", strings.Join(architectures, ","))
	}
	if a.Str("signedby") != "" {
		s.setOption("signed-by", a.Str("signedby"))
	}
	if a.Has("comments") {
		s.comment = strings.Join(strings.Fields(strings.Join(a.Strings("comments"), " ")), " ")
	}

	a.warnOf("basedir", "gpgautoimport")
	return s, cmp.Or(s.checkWords(), s.checkOneLine(), a.IgnoreExtra())
}

// matches returns the lines that overlap a wanted one, the likeliest first.
func (a aptStore) matches(wanted source) ([]source, error) {
	found, err := a.sources()
	found = slices.DeleteFunc(found, func(s source) bool { return !s.overlaps(wanted) })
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

func (a aptStore) Get(name string) (*value.Dict, error) {
	if archive := a.archive(name); archive != "" {
		return a.findArchive(archive)
	}
	wanted, err := a.named(name)
	if err != nil {
		return value.NewDict(), err
	}
	found, err := a.matches(wanted)
	if len(found) == 0 {
		return value.NewDict(), err
	}
	return found[0].describe(), err
}

func (a aptStore) Configure(name string) (edit Edit, err error) {
	if archive := a.archive(name); archive != "" {
		return a.editArchive(archive, a.enabled(true))
	}
	wanted, err := a.wanted(name)
	if err != nil {
		return edit, err
	}
	found, err := a.matches(wanted)
	if err != nil {
		return edit, err
	}
	key, err := a.key(wanted)
	if err = cmp.Or(err, a.checkFile(wanted)); err != nil {
		return edit, err
	}
	wanted.disabled, wanted.file = !a.enabled(!wanted.disabled), filepath.Clean(cmp.Or(a.Str("file"), aptSources))
	var old *source
	unchanged := false
	if len(found) > 0 {
		old = &found[0]
		wanted.disabled, wanted.comment = !a.enabled(!old.disabled), cmp.Or(wanted.comment, old.comment)
		inPlace := wanted
		if old.stanza != nil {
			inPlace = wanted.within(*old)
		}
		unchanged = old.sameAs(inPlace) && old.disabled == inPlace.disabled && old.comment == inPlace.comment
		if edit.Before = old.describe(); a.Str("file") == "" {
			wanted = inPlace
			wanted.file = old.file
		}
	}
	if unchanged {
		edit.After, edit.File = old.describe(), old.file
		if key.missing() {
			edit.After.Set("key", value.Str(key.path))
			edit.Apply = func() error { return a.refreshUnless(key.install()) }
		}
		return edit, nil
	}
	wanted.line = wanted.String()
	edit.After, edit.File = wanted.describe(), wanted.file
	edit.Apply = func() error {
		if err := key.install(); err != nil {
			return err
		}
		return a.refreshUnless(a.write(old, wanted))
	}
	return edit, nil
}

// checkFile refuses what would make apt fail on every later run.
func (a aptStore) checkFile(wanted source) error {
	switch file := a.Str("file"); {
	case file == "" && a.Bool("clean_file"):
		return function.BadArgument("'clean_file' needs 'file'")
	case file != "" && (!filepath.IsAbs(file) || strings.HasSuffix(file, ".sources")):
		return function.BadArgument("'file' must be the absolute path of a .list file")
	case strings.HasSuffix(wanted.dist, "/") != (len(wanted.comps) == 0):
		return errors.New("apt needs either components, or a distribution that ends in a slash")
	}
	return nil
}

// write puts the wanted line in the place of the old one, which may be nil or in another file.
func (a aptStore) write(old *source, wanted source) error {
	inPlace := old != nil && old.file == wanted.file
	err := editLines(wanted.file, func(lines []string) []string {
		if a.Bool("clean_file") {
			return []string{wanted.line}
		} else if inPlace {
			return old.replaceIn(lines, &wanted)
		}
		return append(lines, wanted.line)
	})
	if err != nil || old == nil || inPlace {
		return err
	}
	return dropComponents(*old, nil)
}

// dropComponents takes components off a line, or all if none are named. A line
// that has none left goes, and so does a file of the folder that has no lines left.
func dropComponents(s source, comps []string) error {
	var remainder *source
	if left := slices.DeleteFunc(slices.Clone(s.comps), func(comp string) bool { return len(comps) == 0 || slices.Contains(comps, comp) }); len(left) > 0 {
		remainder = new(s)
		remainder.comps = left
	}
	empty := false
	err := editLines(s.file, func(lines []string) []string {
		lines = s.replaceIn(lines, remainder)
		empty = strings.TrimSpace(strings.Join(lines, "")) == ""
		return lines
	})
	if err == nil && empty && filepath.Dir(s.file) == aptSourcesFolder {
		return removeFile(s.file)
	}
	return err
}

func (a aptStore) Remove(name string) (Edit, error) {
	if archive := a.archive(name); archive != "" {
		return a.editArchive(archive, false)
	}
	wanted, err := a.named(name)
	if err != nil {
		return Edit{}, err
	}
	found, err := a.matches(wanted)
	if err != nil || len(found) == 0 {
		return Edit{}, err
	}
	ids, err := a.keyIDs()
	return Edit{Before: found[0].describe(), File: found[0].file, Apply: func() error {
		for _, s := range found {
			if err := dropComponents(s, wanted.comps); err != nil {
				return err
			}
		}
		return a.refreshUnless(a.removeKeys(ids))
	}}, err
}
