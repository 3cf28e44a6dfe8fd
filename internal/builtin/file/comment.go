package file

import (
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/private"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/textedit"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var commentFunctions = []function.Function{
	{Name: "file.comment", Run: function.With(comment), Doc: "Comment out the lines that start with a match."},
	{Name: "file.uncomment", Run: function.With(uncomment), Doc: "Uncomment the lines that start with a match."},
	{
		Name: "file.comment_line", Run: function.With(commentLine, positional("path regex char cmnt backup")),
		Doc: "Comment out lines, or uncomment them.",
	},
}

var commentStates = []state.Function{
	{
		Name: "file.comment", Plan: state.With(commentState, positional("name regex char backup ignore_missing")),
		Doc: "Comment out the lines that start with a match.",
	},
	{Name: "file.uncomment", Plan: state.With(uncommentState), Doc: "Uncomment the lines that start with a match."},
}

// commentingArgs are those that the functions and the states share.
type commentingArgs struct {
	Regex string `arg:"regex" doc:"a pattern for the start of the lines, without the comment's mark"`
	Char  string `arg:"char=#" doc:"the mark that starts a comment"`
	backupArg

	_ function.KeywordsOnly
	private.ShowArg
}

func (a commentingArgs) commenter(undo bool) textedit.Comment {
	return textedit.Comment{Regex: a.Regex, Mark: a.Char, Undo: undo}
}

type commentArgs struct {
	fileArg
	commentingArgs
}

type commentLineArgs struct {
	commentArgs
	Comment bool `arg:"cmnt=True" doc:"comment the lines out; False uncomments them"`
}

func comment(c *function.Call, a commentArgs) (value.Value, error) {
	return commentLine(c, commentLineArgs{a, true})
}

func uncomment(c *function.Call, a commentArgs) (value.Value, error) {
	return commentLine(c, commentLineArgs{a, false})
}

func commentLine(c *function.Call, a commentLineArgs) (value.Value, error) {
	edit, err := planEdit(expand(c, a.Path), backupSuffix(a.Backup), a.commenter(!a.Comment).Apply)
	if err != nil || !edit.changed() {
		return value.False, err
	}
	if err := edit.apply(); err != nil {
		return nil, err
	}

	// Salt's diff here is of the changed lines alone.
	changedLines := textEdit{path: edit.path}
	after := strings.SplitAfter(edit.after, "\n")
	for i, old := range strings.SplitAfter(edit.before, "\n") {
		if old != after[i] {
			changedLines.before += old
			changedLines.after += after[i]
		}
	}
	return changedLines.shown(c, a.Visibility()), nil
}

type uncommentStateArgs struct {
	fileNameArg
	commentingArgs
}

type commentStateArgs struct {
	uncommentStateArgs
	IgnoreMissing bool `arg:"ignore_missing=False" doc:"do not fail if no line matches"`
}

func commentState(c *state.Call, a commentStateArgs) (state.Plan, error) {
	return a.plan(c, a.commenter(false), a.IgnoreMissing)
}

func uncommentState(c *state.Call, a uncommentStateArgs) (state.Plan, error) {
	return a.plan(c, a.commenter(true), false)
}

func (a uncommentStateArgs) plan(c *state.Call, commenter textedit.Comment, ignoreMissing bool) (state.Plan, error) {
	path, err := statePath(c, a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	edit, err := planEdit(path, backupSuffix(a.Backup), commenter.Apply)
	if err != nil {
		return state.Plan{}, err
	}

	if edit.changed() {
		commenting := editStep(value.NewDict().Set("diff", edit.shown(&c.Call, a.Visibility())))
		commenting.predicted = change(path, "updated")
		return commenting.by(edit.apply)
	}

	// With nothing to change, the lines are either right already or missing.
	done, err := commenter.Done(edit.before)
	if err != nil {
		return state.Plan{}, err
	}
	if !done && !ignoreMissing {
		return refuse("no line of %s starts with a match of the regex", path)
	}
	return unchanged(nothingToEdit)
}
