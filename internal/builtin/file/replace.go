package file

import (
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/private"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/textedit"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var replaceFunctions = []function.Function{
	{
		Name: "file.replace", Run: function.With(replace),
		Doc: "Replace the matches of a pattern in a file, and return the diff.",
	},
	{
		Name: "file.psed", Run: function.With(psed),
		Doc: "Replace the matches of a pattern, with flags written as letters.",
	},
}

var replaceStates = []state.Function{
	{Name: "file.replace", Plan: state.With(replaceState), Doc: "Replace the matches of a pattern in a file."},
}

// replacementArgs are those that the function and the state share.
type replacementArgs struct {
	patternArg
	Repl  string `arg:"repl" doc:"what replaces each match; it may refer to the match's groups"`
	Count int    `arg:"count=0" doc:"replace at most this many matches; 0 replaces all"`
	flagsArgs
	notFoundArgs
	NotFoundContent string `arg:"not_found_content=None" doc:"the text to add then, if not repl"`
	backupArg
}

type backslashArg struct {
	BackslashLiteral bool `arg:"backslash_literal=False" doc:"take the backslashes in repl as they are"`
}

// edit works out the edit. It is written into the file itself, so that a bind mount of the file shows it.
func (a replacementArgs) edit(path string, backslashLiteral bool) (textEdit, error) {
	flags, err := regexFlags(a.Flags)
	if err != nil {
		return textEdit{}, err
	}

	replacement := textedit.Replace{
		Pattern: a.Pattern, Repl: a.Repl, Flags: flags, Count: a.Count, Literal: backslashLiteral,
		NotFound: a.NotFoundContent, Append: a.Append, Prepend: a.Prepend,
	}
	edit, err := planEdit(path, backupSuffix(a.Backup), replacement.Apply)
	edit.inode = fileops.KeepInode
	return edit, err
}

type replaceArgs struct {
	fileArg
	replacementArgs
	dryRunArg
	SearchOnly bool `arg:"search_only=False" doc:"only report whether the pattern occurs"`
	private.ShowArg
	ignoreMissingArg
	PreserveInode bool `arg:"preserve_inode=True" doc:"write into the file itself; False puts a new file in its place"`
	backslashArg
}

func replace(c *function.Call, a replaceArgs) (value.Value, error) {
	if a.SearchOnly {
		if a.Append || a.Prepend {
			return nil, function.BadArgument("search_only excludes append_if_not_found and prepend_if_not_found")
		}
		return search(c, searchArgs{
			fileArg: a.fileArg, patternArg: a.patternArg, flagsArgs: a.flagsArgs, ignoreMissingArg: a.ignoreMissingArg,
		})
	}

	edit, err := a.edit(expand(c, a.Path), a.BackslashLiteral)
	if err != nil {
		return value.False, a.unlessIgnored(err)
	}
	if !a.PreserveInode {
		edit.inode = fileops.NewInode
	}

	if !a.DryRun {
		if err := edit.apply(); err != nil {
			return value.False, a.unlessIgnored(err)
		}
	}
	return edit.shown(c, a.Visibility()), nil
}

type replaceStateArgs struct {
	fileNameArg
	replacementArgs
	private.ShowArg
	ignoreMissingArg
	backslashArg
}

func replaceState(c *state.Call, a replaceStateArgs) (state.Plan, error) {
	path, err := statePath(c, a.Name)
	if err != nil {
		return state.Plan{}, err
	}

	edit, err := a.edit(path, a.BackslashLiteral)
	if err != nil {
		return state.Unchanged(nothingToEdit), a.unlessIgnored(err)
	}
	return edit.plan(c, a.Visibility())
}

type psedArgs struct {
	fileArg
	Before string           `arg:"before" doc:"a regular expression, as Python writes them"`
	After  string           `arg:"after" doc:"what replaces each match"`
	_      function.Refused `arg:"limit="`
	backupArg
	Flags     string           `arg:"flags=gMS" doc:"g replaces every match; the other letters are the pattern's flags, such as I"`
	EscapeAll bool             `arg:"escape_all=False" doc:"take before as plain text"`
	_         function.Refused `arg:"multi=False"`
}

func psed(c *function.Call, a psedArgs) (value.Value, error) {
	letters := strings.ReplaceAll(a.Flags, "g", "")
	flags, err := regexFlags(value.StrList(strings.Split(letters, "")))
	if err != nil {
		return nil, err
	}

	replacement := textedit.Replace{Pattern: a.Before, Repl: a.After, Flags: flags}
	if !strings.Contains(a.Flags, "g") {
		replacement.Count = 1
	}
	if a.EscapeAll {
		replacement.Pattern = pyre.Escape(a.Before)
	}

	edit, err := planEdit(expand(c, a.Path), backupSuffix(a.Backup), replacement.Apply)
	if err != nil {
		return nil, err
	}
	return value.None, edit.apply()
}
