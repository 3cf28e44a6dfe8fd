package file

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/private"
	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Wanted describes a file as it should be.
type Wanted struct {
	// Path is taken as it is: resolve it first to follow a link.
	Path string
	// Content is nil to keep what is there, or else make an empty file.
	Content *Content
	Perms   fileops.Perms
	// Attrs holds the letters of its attributes. Nil or None leaves them alone.
	Attrs value.Value
	// MakeDirs allows for missing folders, whose mode is DirMode or else follows from the file's.
	MakeDirs bool
	DirMode  fileops.Mode
	// NoInherit is for a copy, whose mode comes from its source: its folder's access list must not open it further.
	NoInherit bool
	// Backup keeps the old content in the cache.
	Backup   bool
	HideDiff bool
}

// WantedAt reads those of the arguments for a managed file that the function has, but for its content and mode.
func WantedAt(c *function.Call, path string) (Wanted, error) {
	if isLink(path) && !value.Equal(c.Optional("follow_symlinks"), value.False) {
		var err error
		if path, err = fileops.Resolve(path); err != nil {
			return Wanted{}, err
		}
	}

	backup := cmp.Or(text(c, "backup"), value.Text(c.Env.Opts.At("backup_mode")))
	perms, permsErr := Perms(c, "")
	dirMode, err := fileops.ParseMode(c.Optional("dir_mode"))
	return Wanted{
		Path: path, Perms: perms, Attrs: c.Optional("attrs"), MakeDirs: value.Truth(c.Optional("makedirs")), DirMode: dirMode,
		Backup: backup == "minion" || backup == "both", HideDiff: value.Equal(c.Optional("show_changes"), value.False),
	}, cmp.Or(permsErr, err)
}

// KeptMode returns the mode that 'mode: keep' takes from the source of some content. The access list of a local source
// does not come along, so the mode grants only what that list did.
func (s Source) KeptMode(content *Content) (fileops.Mode, error) {
	if !s.IsLocal() {
		return content.Mode, nil
	}

	path, err := fetch.LocalPath(s.URL)
	if err != nil {
		return 0, err
	}
	return fileops.PlainMode(path)
}

// Encoded returns the content of a source in the encoding that the call asks for. One that is in it already stays as it is.
func (c *Content) Encoded(call *function.Call) (*Content, error) {
	data, err := c.file.Bytes()
	if err != nil {
		return nil, err
	}
	decoded, err := Decode(call, string(data))
	if err != nil {
		return nil, err
	}

	encoded, err := Encode(call, decoded)
	return &Content{text: encoded, Mode: c.Mode}, err
}

// Work is what it takes to make a file as it is wanted.
type Work struct {
	Wanted
	// Changes is what a test reports. It is empty if the file is right.
	Changes *value.Dict
	// Writes is true if the file is to be made, or its content replaced.
	Writes bool

	old fs.FileInfo
}

// Plan compares the file with what is wanted. It only reads.
func (w Wanted) Plan(c *function.Call) (*Work, error) {
	old, err := fileops.Look(w.Path)
	work := &Work{Wanted: w, Changes: value.NewDict(), old: old}
	switch {
	case err != nil:
		return nil, err
	case old == nil:
		work.Writes = true
		work.Changes.Set("newfile", value.Str(w.Path))
		return work, nil
	case w.Content != nil:
		change, err := w.contentChange(c, old)
		if err != nil {
			return nil, err
		}
		if work.Writes = change != ""; work.Writes {
			work.Changes.Set("diff", value.Str(change))
		}
	}
	work.Changes.Update(w.Perms.Changes(old))
	if old.Mode().IsRegular() {
		err = w.noteAttrs(work.Changes)
	}
	return work, err
}

func (w Wanted) contentChange(c *function.Call, old fs.FileInfo) (string, error) {
	if fileops.IsLink(old) {
		return "Replace symbolic link with regular file", nil
	}
	if !old.Mode().IsRegular() {
		return "", fmt.Errorf("%s exists and is not a regular file", w.Path)
	}
	switch same, err := w.Content.heldBy(w.Path, old); {
	case same || err != nil:
		return "", err
	case value.Truth(c.Env.Opts.At("obfuscate_templates")):
		return obfuscatedDiff, nil
	case w.HideDiff:
		return HiddenDiff, nil
	case private.Withholds(c, w.Path, w.Perms):
		return private.Placeholder, nil
	}
	before, readErr := head(fileops.Open(w.Path))
	after, err := head(w.Content.Open())
	return describeChange("", before, "", after), cmp.Or(readErr, err)
}

func (w Wanted) setsAttrs() bool { return w.Attrs != nil && !value.IsNone(w.Attrs) }

// attrChange returns the attributes that the file has, and those that must go and come.
func (w Wanted) attrChange() (had, remove, add string, err error) {
	if !w.setsAttrs() {
		return "", "", "", nil
	}
	without := func(letters, unwanted string) string {
		return strings.Join(strings.FieldsFunc(letters, func(r rune) bool { return strings.ContainsRune(unwanted, r) }), "")
	}
	had, err = fileops.Attrs(w.Path)
	// The file system sets e, for extents, by itself.
	return had, without(had, value.Text(w.Attrs)+"e"), without(value.Text(w.Attrs), had), err
}

func (w Wanted) noteAttrs(changes *value.Dict) error {
	had, remove, add, err := w.attrChange()
	if err == nil && remove+add != "" {
		changes.Set("attrs", value.NewDict().Set("old", value.Str(had)).Set("new", w.Attrs))
	}
	return err
}

// Apply does the work, and returns the changes that were made.
func (w *Work) Apply(c *function.Call) (*value.Dict, error) {
	change := func() error {
		if w.Writes {
			return w.write(c)
		}
		return w.Perms.Apply(w.Path)
	}

	// Only a state that keeps the attributes may lift those that forbid a change.
	var err error
	if w.setsAttrs() && w.old != nil && w.old.Mode().IsRegular() {
		err = fileops.Unlocked(w.Path, change)
	} else {
		err = change()
	}
	if err != nil {
		return nil, err
	}

	changes := w.Changes
	if w.old == nil {
		changes = w.creation()
		err = w.noteAttrs(changes)
	}
	if err == nil && (w.Writes || changes.Has("attrs")) { // new content is a new file, without the old one's attributes
		err = w.applyAttrs()
	}
	if err != nil {
		changes.Delete(value.Str("attrs"))
	}
	return changes, err
}

func (w Wanted) applyAttrs() error {
	_, remove, add, err := w.attrChange()
	if err != nil || remove+add == "" {
		return err
	}
	return fileops.ChangeAttrs(w.Path, remove, add)
}

func (w *Work) write(c *function.Call) error {
	if dir := filepath.Dir(w.Path); w.old == nil && !fileops.IsDir(dir) {
		if !w.MakeDirs {
			return fmt.Errorf("the parent directory %s is not present: set makedirs to True", dir)
		}
		if err := fileops.MakeDirs(dir, w.Perms.WithMode(cmp.Or(w.DirMode, w.Perms.Mode.ForFolder()))); err != nil {
			return err
		}
	}

	// A link that is replaced need not be one that may be followed.
	behind, err := fileops.LookBehind(w.Path)
	if err != nil && !errors.Is(err, fileops.ErrUsersLink) {
		return err
	}

	perms := w.Perms
	if behind != nil && behind.Mode().IsRegular() {
		// A file in a link's place is no more open than the one that the link led to.
		if fileops.IsLink(w.old) && perms.Mode == 0 {
			w.NoInherit = true
			if perms.Mode, err = fileops.PlainMode(w.Path); err != nil {
				return err
			}
			perms.Mode &^= 0o7000
		}
		if w.Backup {
			if err := backups(c).Save(w.Path); err != nil {
				return fmt.Errorf("keep a backup: %w", err)
			}
		}
	}
	content, err := cmp.Or(w.Content, Literal("")).Open()
	if err != nil {
		return err
	}
	defer content.Close()

	write := fileops.Write{Perms: perms, Inode: fileops.NewInode, NoFollow: true, NoInherit: w.NoInherit, Relabel: true}
	return write.To(w.Path, content)
}

// creation returns the changes for a new file. As in Salt, they name the owners
// and mode that differ from those of a private file of this process's.
func (w *Work) creation() *value.Dict {
	changes := value.NewDict()
	if w.Content == nil {
		changes.Set("new", value.Str("file "+w.Path+" created"))
	} else {
		changes.Set("diff", value.Str("New file"))
	}
	perms := w.Perms
	if info, err := fileops.Stat(w.Path); err == nil && w.Content != nil && w.Content.Mode != 0 {
		perms.Mode = fileops.ModeOf(info.Mode())
	}
	return changes.Update(perms.ChangesFromOurs(fileops.UnixMode(0o600)))
}

// carryOut does the work unless the job is a test, and reports as a state does.
// It adds to the argument ret, if that is a report already.
func (w *Work) carryOut(c *function.Call, comment string) (*value.Dict, error) {
	changes, result := w.Changes, value.True
	if changes.Len() > 0 && dryRun(c) {
		result = value.None
	} else if changes.Len() > 0 {
		var err error
		if changes, err = w.Apply(c); err != nil {
			return nil, err
		}
	}
	earlier, _ := c.Value("ret").(*value.Dict)
	earlierChanges, _ := earlier.At("changes").(*value.Dict)
	report := value.NewDict().Set("name", value.Str(Path(c, "name"))).Update(outcome(result, comment)).Update(earlier)
	if value.IsNone(result) {
		report.Set("result", result)
	}
	return report.Set("changes", earlierChanges.Copy().Update(changes)), nil
}
