package file

import (
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/private"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/textedit"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var lineFunctions = []function.Function{{
	Name: "file.line", Run: function.With(line),
	Doc: "Insert, ensure, replace or delete a line, and return the diff.",
}}

var lineStates = []state.Function{
	{Name: "file.line", Plan: state.With(lineState), Doc: "Insert, ensure, replace or delete a line."},
}

// lineEditArgs are those that the function and the state share.
type lineEditArgs struct {
	Content  function.Opt[string] `arg:"content=None" doc:"the line"`
	Match    string               `arg:"match=None" doc:"text or a pattern that finds the lines to replace or delete, if not content"`
	Mode     string               `arg:"mode=None" doc:"insert, ensure, replace or delete"`
	Location string               `arg:"location=None" doc:"start or end: where in the file to insert"`
	Before   string               `arg:"before=None" doc:"text or a pattern that finds the line which must follow it"`
	After    string               `arg:"after=None" doc:"text or a pattern that finds the line which it must follow"`
	private.ShowArg
	Backup bool `arg:"backup=False" doc:"keep the old text beside the file, with the time as a suffix"`
}

type indentArg struct {
	Indent bool `arg:"indent=True" doc:"indent the line as the one that it replaces or stands beside"`
}

// editor returns the edit that the arguments describe. For allMatches, see [textedit.Line].
func (a lineEditArgs) editor(indent indentArg, allMatches bool) editor {
	return func(text string) (string, error) {
		mode := strings.ToLower(a.Mode)
		if mode != "delete" && mode != "" && !a.Content.Set {
			return "", function.BadArgument("content may be left out only if mode is delete")
		}

		return textedit.Line{
			Mode: mode, Content: a.Content.Value, Match: a.Match, Before: a.Before, After: a.After,
			Location: a.Location, Indent: indent.Indent, AllMatches: allMatches,
		}.Apply(text)
	}
}

type lineArgs struct {
	fileArg
	lineEditArgs
	Quiet bool `arg:"quiet=False" doc:"return False if the file is missing, and do not fail"`
	indentArg
}

func line(c *function.Call, a lineArgs) (value.Value, error) {
	path := expand(c, a.Path)
	if a.Quiet {
		if found, err := isRegular(path); !found {
			return value.False, err
		}
	}

	edit, err := planEdit(path, backupSuffix(value.Bool(a.Backup)), a.editor(a.indentArg, false))
	if err != nil || !edit.changed() {
		return value.False, err
	}

	if !isTest(c) {
		if err := edit.apply(); err != nil {
			return nil, err
		}
	}
	return edit.shown(c, a.Visibility()), nil
}

type lineStateArgs struct {
	fileNameArg
	lineEditArgs
	_ function.NoEffect `arg:"quiet=False" doc:"a missing file fails the state either way"`
	indentArg
	Create bool `arg:"create=False" doc:"make the file if it is missing"`
	Owners
	FileMode value.Value `arg:"file_mode=None" doc:"the file's mode, in octal"`
}

func lineState(c *state.Call, a lineStateArgs) (state.Plan, error) {
	path, err := unixArgs{group: a.Group, fileMode: a.FileMode}.statePath(c, a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	work, err := a.planFile(c, path)
	if err != nil {
		return state.Plan{}, err
	}

	// A file that is still to be made is edited as an empty one.
	edit, changes := textEdit{path: path}, value.NewDict()
	editLine := a.editor(a.indentArg, true)
	if work.writes && a.Create {
		edit.after, err = editLine("")
	} else {
		edit, err = planEdit(path, backupSuffix(value.Bool(a.Backup)), editLine)
		changes.Update(work.changes)
	}
	if err != nil {
		return state.Plan{}, err
	}

	switch {
	case edit.changed():
		edit.perms = work.perms
		changes.Set("diff", edit.shown(&c.Call, a.Visibility()))
	case work.changes.Len() == 0:
		return unchanged(nothingToEdit)
	case work.writes:
		changes.Set("new", value.Str(path))
	}

	return editStep(changes).by(func() error {
		if _, err := work.apply(&c.Call); err != nil {
			return err
		}
		return edit.apply()
	})
}

// planFile works out what it takes for the file to exist, with its owners and mode.
func (a lineStateArgs) planFile(c *state.Call, path string) (*fileWork, error) {
	perms, err := statePerms(c, a.Owners, a.FileMode)
	if err != nil {
		return nil, err
	}

	resolved, err := fileops.Resolve(path)
	if err != nil {
		return nil, err
	}
	return wantedFile{path: resolved, perms: perms}.plan(&c.Call)
}
