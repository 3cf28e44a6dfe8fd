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
	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/value"
)

// rpmStore edits the .repo files of dnf, yum and zypper.
type rpmStore struct{ request }

// repoFile is a file, with the section in it that is being looked at.
type repoFile struct {
	path     string
	sections []*section
	*section
}

func (r rpmStore) isZypper() bool { return r.manager.Kind == pkgmgr.Zypper }

func (r rpmStore) folders() []string {
	if given := commaSeparated(r.Strings("basedir")...); len(given) > 0 {
		return given
	} else if r.isZypper() {
		return []string{"/etc/zypp/repos.d"}
	}
	return []string{"/etc/yum.repos.d", "/etc/yum/repos.d", "/etc/distro.repos.d"}
}

func (r rpmStore) all() (all []repoFile, err error) {
	for _, folder := range r.folders() {
		for _, path := range fileops.Glob(folder + "/*.repo") {
			lines, err := linefile.Lines(path)
			if err != nil {
				return nil, err
			}
			sections := splitSections(lines)
			for _, s := range sections[1:] {
				all = append(all, repoFile{path, sections, s})
			}
		}
	}
	return all, nil
}

// find returns a repoFile without a section if there is no such repository.
func (r rpmStore) find(name string) (repoFile, error) {
	all, err := r.all()
	if at := slices.IndexFunc(all, func(f repoFile) bool { return f.name == name }); at >= 0 {
		return all[at], nil
	}
	return repoFile{}, err
}

func (r rpmStore) describe(f repoFile) *value.Dict {
	described := f.describe()
	if !r.isZypper() {
		return described.Set("file", value.Str(f.path))
	}
	for key, v := range described.All() {
		if v == value.Str("0") || v == value.Str("1") {
			described.Set(value.Text(key), value.Bool(isTrue(v)))
		}
	}
	return described.Set("alias", value.Str(f.name))
}

func (r rpmStore) List() (*value.Dict, error) {
	all, err := r.all()
	listed := value.NewDict()
	for _, f := range all {
		listed.Set(f.name, r.describe(f))
	}
	return listed, err
}

func (r rpmStore) Get(name string) (*value.Dict, error) {
	f, err := r.find(name)
	if f.section == nil {
		return value.NewDict(), err
	}
	return r.describe(f), nil
}

// create adds an empty section to the file that is named after it.
func (r rpmStore) create(name string) (repoFile, error) {
	if err := r.checkName(name); err != nil {
		return repoFile{}, err
	}
	folders := r.folders()
	f := repoFile{path: filepath.Join(folders[max(0, slices.IndexFunc(folders, fileops.IsDir))], name+".repo")}
	lines, err := linefile.Lines(f.path)
	f.sections = splitSections(append(lines, "["+name+"]", ""))
	f.section = f.sections[len(f.sections)-1]
	return f, err
}

// wanted returns the settings that the arguments ask for. An empty one is to be removed.
func (r rpmStore) wanted(name string) (*value.Dict, error) {
	settings := value.NewDict()
	for key, v := range r.Extra.All() {
		key := value.Text(key)
		if r.isZypper() {
			key = cmp.Or(map[string]string{"url": "baseurl", "cache": "keeppackages"}[key], key)
		}
		if !strings.HasPrefix(key, "__") {
			settings.Set(key, v)
		}
	}
	if value.Truth(settings.At("baseurl")) && value.Truth(settings.At("mirrorlist")) {
		return nil, function.BadArgument("only one of 'baseurl' and 'mirrorlist' may be given")
	}
	for given, other := range map[string]string{"baseurl": "mirrorlist", "mirrorlist": "baseurl"} {
		if value.Truth(settings.At(given)) {
			settings.Set(other, value.None)
		}
	}
	if r.Has("type") {
		settings.Set("type", r.Value("type"))
	}
	if r.Has("humanname") || r.Complete {
		settings.Set("name", value.Str(cmp.Or(r.Str("humanname"), name)))
	}
	if r.Has("enabled") || r.Has("disabled") || r.Complete {
		settings.Set("enabled", value.Bool(r.enabled(true)))
	}
	if r.isZypper() && r.Has("refresh") && !settings.Has("autorefresh") {
		settings.Set("autorefresh", value.Bool(isTrue(r.Value("refresh"))))
	}

	for key, v := range settings.All() {
		if err := checkSetting(value.Text(key), v); err != nil {
			return nil, err
		}
	}
	r.warnOf(append([]string{"key_url", "key_text", "keyid", "keyserver"}, aptOnly...)...)
	return settings, nil
}

// spell returns a value as a file holds it.
func spell(v value.Value) string {
	if items, isList := value.Sequence(v); isList {
		texts := make([]string, len(items))
		for i, item := range items {
			texts[i] = spell(item)
		}
		return strings.Join(texts, "\n")
	}
	switch v {
	case value.None:
		return ""
	case value.True:
		return "1"
	case value.False:
		return "0"
	}
	var lines []string
	for line := range strings.Lines(strings.ReplaceAll(value.Text(v), "\r", "\n")) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

// update gives a section the wanted settings. It leaves alone those that only differ in spelling.
func (r rpmStore) update(s *section, settings *value.Dict, isNew bool) error {
	for name, v := range settings.All() {
		key := value.Text(name)
		now := s.get(key)
		if now == "" && key == "enabled" && !isNew {
			now = "1"
		}
		if wanted, isSwitch := v.(value.Bool); now != spell(v) && (!isSwitch || now == "" || isTrue(value.Str(now)) != bool(wanted)) {
			s.set(key, spell(v))
		}
	}
	if s.get("baseurl")+s.get("mirrorlist")+s.get("metalink") == "" {
		return errors.New("the repository needs one of baseurl, mirrorlist and metalink")
	}
	if !r.Has("comments") {
		return nil
	}
	var comments []string
	for line := range strings.Lines(spell(r.Value("comments"))) {
		comments = append(comments, strings.TrimSpace(strings.TrimPrefix(line, "#")))
	}
	if !slices.Equal(comments, s.comments()) {
		s.setComments(comments)
	}
	return nil
}

func (r rpmStore) Configure(name string) (edit Edit, err error) {
	settings, err := r.wanted(name)
	if err != nil {
		return edit, err
	}
	f, err := r.find(name)
	if f.section != nil {
		edit.Before = r.describe(f)
	} else if err == nil {
		f, err = r.create(name)
	}
	if err == nil {
		err = r.update(f.section, settings, edit.Before == nil)
	}
	if err != nil {
		return edit, err
	}
	if edit.After, edit.File = r.describe(f), f.path; edit.Before != nil && value.Equal(edit.Before, edit.After) {
		return edit, nil
	}
	edit.Apply = func() error {
		r.manager.RepositoriesChanged()
		if err := f.write(); err != nil || !r.isZypper() || !r.Bool("gpgautoimport") || edit.After.At("enabled") == value.False {
			return err
		}
		return r.manager.Run("zypper", "--non-interactive", "--gpg-auto-import-keys", "refresh", "--", name)
	}
	return edit, nil
}

func (r rpmStore) Remove(name string) (Edit, error) {
	f, err := r.find(name)
	if f.section == nil {
		return Edit{}, err
	}
	return Edit{Before: r.describe(f), File: f.path, Apply: func() error {
		r.manager.RepositoriesChanged()
		return r.removeAll(name)
	}}, nil
}

// removeAll takes a repository out of every file that has it: the tools fall back on a second section of its name.
func (r rpmStore) removeAll(name string) error {
	all, err := r.all()
	if err != nil {
		return err
	}

	for _, f := range all {
		if f.name != name {
			continue
		}
		f.sections = slices.DeleteFunc(slices.Clone(f.sections), func(s *section) bool { return s.name == name })
		if len(f.sections) == 1 { // only what came before the first heading
			err = removeFile(f.path)
		} else {
			err = f.write()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// write keeps the file's kind of line end.
func (f repoFile) write() error {
	var lines []string
	for _, s := range f.sections {
		lines = append(lines, s.lines...)
	}
	return editLines(f.path, func([]string) []string { return lines })
}
