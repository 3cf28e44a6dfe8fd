package file

import (
	"fmt"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/builtin/internal/private"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/diff"
	"github.com/brinemesh/brine/internal/lang/textfile"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// An editor turns a file's text into its new text.
type editor func(text string) (string, error)

// textEdit is a change to a text file that has been worked out.
type textEdit struct {
	path, before, after string
	mark                textfile.Mark
	// backup is the suffix under which apply keeps the old text, if any.
	backup string
	inode  fileops.InodeRule
	// perms are what the caller gives the file beside its text, which may make it private.
	perms fileops.Perms
}

// planEdit reads a file and works out its new text. backup is the suffix under which the old text will be kept.
func planEdit(path, backup string, edit editor) (textEdit, error) {
	before, mark, err := fileops.ReadMarked(path)
	if err != nil {
		return textEdit{}, err
	}

	after, err := edit(before)
	if err != nil {
		return textEdit{}, err
	}
	return textEdit{path: path, before: before, after: after, mark: mark, backup: backup}, nil
}

// backupArg is the argument backup of an edit.
type backupArg struct {
	Backup value.Value `arg:"backup=.bak" doc:"keep the old text beside the file, under this suffix; True stands for the time, and False keeps none"`
}

// backupSuffix returns what the argument backup adds to a file's name.
func backupSuffix(backup value.Value) string {
	if value.Equal(backup, value.True) {
		return time.Now().Format(".2006-01-02-15-04-05")
	}
	return textOf(backup)
}

// notFoundArgs say where text goes that has no place in the file yet.
type notFoundArgs struct {
	Append  bool `arg:"append_if_not_found=False" doc:"if it is not found, add it at the end of the file"`
	Prepend bool `arg:"prepend_if_not_found=False" doc:"if it is not found, add it at the start of the file"`
}

type dryRunArg struct {
	DryRun bool `arg:"dry_run=False" doc:"only report what would change"`
}

func (e textEdit) changed() bool { return e.before != e.after }

// shown returns the diff or what stands in for it. Under show_changes=False, it says only whether there is one.
func (e textEdit) shown(c *function.Call, visibility private.Visibility) value.Value {
	if visibility == private.Never {
		return value.Bool(e.changed())
	}
	if e.changed() && visibility.Placeholder(c, e.path, e.perms) != "" {
		return value.Str(private.Withheld)
	}
	return value.Str(escapeInvalidUTF8(diff.Text(e.before, e.after)))
}

// apply writes the new text.
func (e textEdit) apply() error {
	if !e.changed() {
		return nil
	}

	data, err := e.mark.Save(e.after)
	if err != nil {
		return fmt.Errorf("%s: %w", e.path, err)
	}
	return fileops.Write{Backup: e.backup, Inode: e.inode}.To(e.path, strings.NewReader(data))
}

const nothingToEdit = "No changes needed to be made"

func editStep(changes *value.Dict) step {
	return step{will: "Changes would be made", predicted: changes, did: "Changes were made", made: changes}
}

// plan returns the plan of a state that makes only this edit.
func (e textEdit) plan(c *state.Call, visibility private.Visibility) (state.Plan, error) {
	if !e.changed() {
		return unchanged(nothingToEdit)
	}
	return editStep(value.NewDict().Set("diff", e.shown(&c.Call, visibility))).by(e.apply)
}
