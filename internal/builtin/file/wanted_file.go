package file

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/private"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

// wantedFile describes a file as it should be.
type wantedFile struct {
	// path is taken as it is: resolve it first to follow a link.
	path string
	// content is nil to keep what is there, or else make an empty file.
	content *fileContent
	perms   fileops.Perms
	// attrs holds the letters of its attributes. None leaves them alone.
	attrs function.Opt[string]
	// parents may allow for missing folders, whose mode is dirMode or else follows from the file's.
	parents makedirsArg
	dirMode fileops.Mode
	// noInherit is for a copy, whose mode comes from its source: its folder's access list must not open it further.
	noInherit bool
	// backup keeps the old content in the cache.
	backup     bool
	visibility private.Visibility
}

// resolveIfLink returns where path leads, if it is a link and follow is set, and else path itself.
func resolveIfLink(path string, follow bool) (string, error) {
	if !follow || !isLink(path) {
		return path, nil
	}
	return fileops.Resolve(path)
}

// fileWork is what it takes to make a file as it is wanted.
type fileWork struct {
	wantedFile
	// changes is what a test reports. It is empty if the file is right.
	changes *value.Dict
	// writes is true if the file is to be made, or its content replaced.
	writes bool
	// old is nil if the file is missing.
	old fs.FileInfo
}

// plan compares the file with what is wanted. It only reads.
func (w wantedFile) plan(c *function.Call) (*fileWork, error) {
	old, err := fileops.Look(w.path)
	if err != nil {
		return nil, err
	}
	if old == nil {
		return &fileWork{wantedFile: w, changes: change("newfile", w.path), writes: true}, nil
	}

	work := &fileWork{wantedFile: w, changes: value.NewDict(), old: old}
	if w.content != nil {
		difference, err := w.contentChange(c, old)
		if err != nil {
			return nil, err
		}
		if difference != "" {
			work.writes = true
			work.changes.Set("diff", value.Str(difference))
		}
	}

	work.changes.Update(w.perms.Changes(old))
	if old.Mode().IsRegular() {
		err = w.noteAttrs(work.changes)
	}
	return work, err
}

// contentChange returns the diff or what stands in for it, or "" if the content is right.
func (w wantedFile) contentChange(c *function.Call, old fs.FileInfo) (string, error) {
	if fileops.IsLink(old) {
		return "Replace symbolic link with regular file", nil
	}
	if !old.Mode().IsRegular() {
		return "", fmt.Errorf("%s exists and is not a regular file", w.path)
	}
	if same, err := w.content.matchesFile(w.path, old); same || err != nil {
		return "", err
	}

	if obfuscatesTemplates(c) {
		return obfuscatedDiff, nil
	}
	if placeholder := w.visibility.Placeholder(c, w.path, w.perms); placeholder != "" {
		return placeholder, nil
	}

	before, readErr := readForDiff(fileops.Open(w.path))
	after, err := readForDiff(w.content.open())
	return describeChange("", before, "", after), cmp.Or(readErr, err)
}

// attrChange returns the attributes that the file has, and those that must go and come.
func (w wantedFile) attrChange() (had, remove, add string, err error) {
	if !w.attrs.Set {
		return "", "", "", nil
	}

	had, err = fileops.Attrs(w.path)
	// The file system sets e, for extents, by itself.
	return had, withoutLetters(had, w.attrs.Value+"e"), withoutLetters(w.attrs.Value, had), err
}

func withoutLetters(letters, unwanted string) string {
	isUnwanted := func(r rune) bool { return strings.ContainsRune(unwanted, r) }
	return strings.Join(strings.FieldsFunc(letters, isUnwanted), "")
}

func (w wantedFile) noteAttrs(changes *value.Dict) error {
	had, remove, add, err := w.attrChange()
	if err == nil && remove+add != "" {
		changes.Set("attrs", change("old", had).Set("new", value.Str(w.attrs.Value)))
	}
	return err
}

func (w wantedFile) applyAttrs() error {
	_, remove, add, err := w.attrChange()
	if err != nil || remove+add == "" {
		return err
	}
	return fileops.ChangeAttrs(w.path, remove, add)
}

// apply does the work, and returns the changes that were made.
func (w *fileWork) apply(c *function.Call) (*value.Dict, error) {
	update := func() error {
		if w.writes {
			return w.write(c)
		}
		return w.perms.Apply(w.path)
	}

	// Only a state that keeps the attributes may lift those that forbid a change.
	var err error
	if w.attrs.Set && w.old != nil && w.old.Mode().IsRegular() {
		err = fileops.Unlocked(w.path, update)
	} else {
		err = update()
	}
	if err != nil {
		return nil, err
	}

	changes := w.changes
	if w.old == nil {
		changes = w.creation()
		err = w.noteAttrs(changes)
	}

	// New content is a new file, without the old one's attributes.
	if err == nil && (w.writes || changes.Has("attrs")) {
		err = w.applyAttrs()
	}
	if err != nil {
		changes.Delete(value.Str("attrs"))
	}
	return changes, err
}

func (w *fileWork) write(c *function.Call) error {
	if w.old == nil && !fileops.IsDir(filepath.Dir(w.path)) {
		dirPerms := w.perms.WithMode(cmp.Or(w.dirMode, w.perms.Mode.ForFolder()))
		if err := w.parents.ensureParent(w.path, dirPerms); err != nil {
			return err
		}
	}

	// A link that is replaced need not be one that may be followed.
	behind, err := fileops.LookBehind(w.path)
	if err != nil && !errors.Is(err, fileops.ErrUsersLink) {
		return err
	}
	replacesFile := behind != nil && behind.Mode().IsRegular()

	write := fileops.Write{
		Perms: w.perms, Inode: fileops.NewInode, NoFollow: true, NoInherit: w.noInherit, Relabel: true,
	}
	// A file in a link's place is no more open than the one that the link led to.
	if replacesFile && fileops.IsLink(w.old) && w.perms.Mode == 0 {
		mode, err := fileops.PlainMode(w.path)
		if err != nil {
			return err
		}
		write.Perms.Mode, write.NoInherit = mode&^0o7000, true
	}

	if replacesFile && w.backup {
		if err := backups(c).Save(w.path); err != nil {
			return fmt.Errorf("keep a backup: %w", err)
		}
	}

	content, err := cmp.Or(w.content, literal("")).open()
	if err != nil {
		return err
	}
	defer content.Close()
	return write.To(w.path, content)
}

// creation returns the changes for a new file. As in Salt, they name the owners
// and mode that differ from those of a private file of this process's.
func (w *fileWork) creation() *value.Dict {
	changes := change("diff", "New file")
	if w.content == nil {
		changes = change("new", "file "+w.path+" created")
	}

	perms := w.perms
	if info, err := fileops.Stat(w.path); err == nil && w.content != nil && w.content.mode != 0 {
		perms.Mode = fileops.ModeOf(info.Mode())
	}
	return changes.Update(perms.ChangesFromOurs(fileops.UnixMode(0o600)))
}

// applyAndReport does the work unless the job is a test, and reports as a state does.
// It adds to ret, if that is a report.
func (w *fileWork) applyAndReport(c *function.Call, name, comment string, ret value.Value) (*value.Dict, error) {
	changes, result := w.changes, value.True
	switch {
	case changes.Len() == 0:
	case isTest(c):
		result = value.None
	default:
		made, err := w.apply(c)
		if err != nil {
			return nil, err
		}
		changes = made
	}

	earlier, _ := ret.(*value.Dict)
	earlierChanges, _ := earlier.At("changes").(*value.Dict)
	report := value.NewDict().Set("name", value.Str(name)).Update(outcome(result, comment)).Update(earlier)
	if value.IsNone(result) {
		report.Set("result", result)
	}
	return report.Set("changes", earlierChanges.Copy().Update(changes)), nil
}
