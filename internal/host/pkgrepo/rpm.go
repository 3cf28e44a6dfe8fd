package pkgrepo

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/value"
)

// rpmStore edits the .repo files of dnf, yum and zypper.
type rpmStore struct{ store }

// rpmRepo is one repository's section, with the file that holds it.
type rpmRepo struct {
	path string
	*section
}

func (r rpmStore) isZypper() bool { return r.manager.Kind == pkgmgr.Zypper }

func (r rpmStore) folders() []string {
	if given := commaSeparated(r.RPM.Folders...); len(given) > 0 {
		return given
	}
	if r.isZypper() {
		return []string{"/etc/zypp/repos.d"}
	}
	return []string{"/etc/yum.repos.d", "/etc/yum/repos.d", "/etc/distro.repos.d"}
}

func (r rpmStore) all() (all []rpmRepo, err error) {
	for _, folder := range r.folders() {
		for _, path := range fileops.Glob(folder + "/*.repo") {
			lines, err := linefile.Lines(path)
			if err != nil {
				return nil, err
			}
			for _, s := range splitSections(lines)[1:] {
				all = append(all, rpmRepo{path, s})
			}
		}
	}
	return all, nil
}

// find returns a rpmRepo without a section if there is no such repository.
func (r rpmStore) find() (rpmRepo, error) {
	all, err := r.all()
	if at := slices.IndexFunc(all, func(f rpmRepo) bool { return f.name == r.Name }); at >= 0 {
		return all[at], nil
	}
	return rpmRepo{}, err
}

func (r rpmStore) describe(f rpmRepo) *value.Dict {
	described := f.describe()
	if !r.isZypper() {
		return described.Set("file", value.Str(f.path))
	}

	// Salt gives zypper's switches as booleans, and dnf's as text.
	for key, v := range described.All() {
		if v == value.Str("0") || v == value.Str("1") {
			described.Set(value.Text(key), value.Bool(IsTrue(v)))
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

func (r rpmStore) Get() (*value.Dict, error) {
	f, err := r.find()
	if f.section == nil {
		return value.NewDict(), err
	}
	return r.describe(f), nil
}

// create returns an empty section, for the file that is named after it.
func (r rpmStore) create() (rpmRepo, error) {
	if err := r.checkName(r.Name); err != nil {
		return rpmRepo{}, err
	}

	folders := r.folders()
	folder := folders[max(0, slices.IndexFunc(folders, fileops.IsDir))] // the first that exists, or else the first
	return rpmRepo{filepath.Join(folder, r.Name+".repo"), newSection(r.Name)}, nil
}

// settingText returns a value as a .repo file holds it. A list has one item on each line.
func settingText(v value.Value) string {
	if items, isList := value.Sequence(v); isList {
		texts := make([]string, len(items))
		for i, item := range items {
			texts[i] = settingText(item)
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
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

// sameSetting reports whether a file's text means the same as a wanted value. A switch has several spellings.
func sameSetting(text string, wanted value.Value) bool {
	if on, isSwitch := wanted.(value.Bool); isSwitch {
		return text != "" && IsTrue(value.Str(text)) == bool(on)
	}
	return text == settingText(wanted)
}

// update gives a section the wanted settings and comments.
func (r rpmStore) update(s *section, isNew bool) error {
	for name, v := range r.RPM.Settings.All() {
		key := value.Text(name)
		now := s.get(key)
		if now == "" && key == "enabled" && !isNew {
			now = "1" // the tools' default
		}
		if !sameSetting(now, v) {
			s.set(key, settingText(v))
		}
	}
	if s.get("baseurl")+s.get("mirrorlist")+s.get("metalink") == "" {
		return errors.New("the repository needs one of baseurl, mirrorlist and metalink")
	}

	if r.Comments == nil {
		return nil
	}
	var comments []string
	for line := range strings.Lines(settingText(r.Comments)) {
		comments = append(comments, strings.TrimSpace(strings.TrimPrefix(line, "#")))
	}
	if !slices.Equal(comments, s.comments()) {
		s.setComments(comments)
	}
	return nil
}

func (r rpmStore) Configure() (Edit, error) {
	for key, v := range r.RPM.Settings.All() {
		if err := checkSetting(value.Text(key), v); err != nil {
			return Edit{}, err
		}
	}

	f, err := r.find()
	if err != nil {
		return Edit{}, err
	}

	var before *value.Dict
	if f.section != nil {
		before = r.describe(f)
	} else {
		f, err = r.create()
	}
	if err != nil {
		return Edit{}, err
	}

	if err := r.update(f.section, before == nil); err != nil {
		return Edit{}, err
	}
	edit := Edit{Before: before, After: r.describe(f), File: f.path}
	if before != nil && value.Equal(before, edit.After) {
		return edit, nil
	}

	importKeys := r.isZypper() && r.RPM.ImportKeys && edit.After.At("enabled") != value.False
	edit.Apply = func() error {
		r.manager.RepositoriesChanged()
		if err := r.write(f.path); err != nil || !importKeys {
			return err
		}
		return r.manager.Run("zypper", "--non-interactive", "--gpg-auto-import-keys", "refresh", "--", r.Name)
	}
	return edit, nil
}

func (r rpmStore) Remove() (Edit, error) {
	f, err := r.find()
	if f.section == nil {
		return Edit{}, err
	}
	return Edit{Before: r.describe(f), File: f.path, Apply: func() error {
		r.manager.RepositoriesChanged()
		return r.removeAll()
	}}, nil
}

// removeAll takes the repository out of every file that has it: the tools fall back on a second section of its name.
func (r rpmStore) removeAll() error {
	all, err := r.all()
	if err != nil {
		return err
	}

	var paths []string
	for _, f := range all {
		if f.name == r.Name {
			paths = append(paths, f.path)
		}
	}

	for _, path := range slices.Compact(paths) {
		if err := r.removeFrom(path); err != nil {
			return err
		}
	}
	return nil
}

// removeFrom takes the repository out of a file, or removes the file if it has no other.
func (r rpmStore) removeFrom(path string) error {
	hasOthers := false
	err := r.editLines(path, func(lines []string) []string {
		left := slices.DeleteFunc(splitSections(lines), r.isRequested)
		hasOthers = len(left) > 1 // the first is what comes before any heading
		if !hasOthers {
			return lines
		}
		return joinSections(left)
	})

	if err != nil || hasOthers {
		return err
	}
	return removeFile(path)
}

func (r rpmStore) isRequested(s *section) bool { return s.name == r.Name }

// write applies the request to a file as it is now. Another job may have changed it since the edit was planned.
func (r rpmStore) write(path string) error {
	var updateErr error
	err := r.editLines(path, func(lines []string) []string {
		sections := splitSections(lines)
		isNew := !slices.ContainsFunc(sections, r.isRequested)
		if isNew {
			sections = append(sections, newSection(r.Name))
		}

		updateErr = r.update(sections[slices.IndexFunc(sections, r.isRequested)], isNew)
		if updateErr != nil {
			return lines
		}
		return joinSections(sections)
	})

	return cmp.Or(err, updateErr)
}
