package file

import (
	"fmt"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/builtin/internal/private"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/textedit"
	"github.com/brinemesh/brine/internal/lang/diff"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/textfile"
	"github.com/brinemesh/brine/internal/lang/value"
)

// The runs of parameters that a function and its state share.
const (
	ReplaceParams = "pattern:str, repl:str, count:int=0, flags=8, " + bufsizeParam + ", append_if_not_found:bool=False, prepend_if_not_found:bool=False, not_found_content:str=None, backup='.bak'"
	LineParams    = "content:str=None, match:str=None, mode:str=None, location:str=None, before:str=None, after:str=None, show_changes:bool=True, backup:bool=False"
	MarkerParams  = "marker_start:str='#-- start managed zone --', marker_end:str='#-- end managed zone --'"
	BlockParams   = "content:str='', append_if_not_found:bool=False, prepend_if_not_found:bool=False, backup='.bak'"
	PlaceParams   = "insert_before_match:str=None, insert_after_match:str=None"
	CommentParams = "regex:str, char:str='#', backup='.bak'"
)

const bufsizeParam = "~bufsize=1(it only sizes a buffer)"

var editFunctions = []function.Function{
	{Name: "file.replace", OldRun: replace, Doc: "Replace the matches of a pattern in a file, and return the diff.",
		Params: "path:str, " + ReplaceParams + ", dry_run:bool=False, search_only:bool=False, show_changes:bool=True, ignore_if_missing:bool=False, preserve_inode:bool=True, backslash_literal:bool=False"},
	{Name: "file.line", Params: "path:str, " + LineParams + ", quiet:bool=False, indent:bool=True", OldRun: line, Doc: "Insert, ensure, replace or delete a line, and return the diff."},
	{Name: "file.blockreplace", OldRun: blockreplace, Doc: "Set the text between two markers, and return the diff.",
		Params: "path:str, " + MarkerParams + ", " + BlockParams + ", dry_run:bool=False, show_changes:bool=True, append_newline:bool=False, " + PlaceParams},
	{Name: "file.comment", Params: "path:str, " + CommentParams + ", *, " + ShowParam, OldRun: comment(false), Doc: "Comment out the lines that start with a match."},
	{Name: "file.uncomment", Params: "path:str, " + CommentParams + ", *, " + ShowParam, OldRun: comment(true), Doc: "Uncomment the lines that start with a match."},
	{Name: "file.comment_line", Params: "path:str, regex:str, char:str='#', cmnt:bool=True, backup='.bak', *, " + ShowParam, OldRun: commentLine, Doc: "Comment out lines, or with cmnt=False uncomment them."},
	{Name: "file.psed", Params: "path:str, before:str, after:str, !limit='', backup='.bak', flags:str='gMS', escape_all:bool=False, !multi=False", OldRun: psed,
		Doc: "Replace the matches of a pattern, with flags written as letters."},
}

// Editor turns a file's text into its new text.
type Editor func(text string) (string, error)

// Edit is a change to a text file that has been worked out.
type Edit struct {
	Path, Before, After string
	// Backup is the suffix under which Apply keeps the old text, if any.
	Backup string
	Inode  fileops.InodeRule
	// Perms are what the caller gives the file beside its text, which may make it private.
	Perms fileops.Perms

	mark textfile.Mark
}

// PlanEdit reads a file and works out its new text. The argument backup, if there is one, names the backup.
func PlanEdit(c *function.Call, path string, editor Editor) (Edit, error) {
	before, mark, err := fileops.ReadMarked(path)
	if err != nil {
		return Edit{}, err
	}
	after, err := editor(before)
	if err != nil {
		return Edit{}, err
	}
	return Edit{Path: path, Before: before, After: after, Backup: backupSuffix(c), mark: mark}, nil
}

// backupSuffix returns what the argument backup adds to a file's name. True stands for the time.
func backupSuffix(c *function.Call) string {
	switch backup := c.Optional("backup"); {
	case !value.Truth(backup):
		return ""
	case value.Equal(backup, value.True):
		return time.Now().Format(".2006-01-02-15-04-05")
	default:
		return value.Text(backup)
	}
}

// Changed reports whether there is anything to write.
func (e Edit) Changed() bool { return e.Before != e.After }

// Shown returns the diff, or if the argument show_changes is false only whether there is one.
func (e Edit) Shown(c *function.Call) value.Value {
	switch {
	case !c.Bool("show_changes"):
		return value.Bool(e.Changed())
	case e.Changed() && private.Withholds(c, e.Path, e.Perms):
		return value.Str(private.Placeholder)
	}
	return value.Str(Legible(diff.Text(e.Before, e.After)))
}

// Apply writes the new text.
func (e Edit) Apply() error {
	if !e.Changed() {
		return nil
	}
	data, err := e.mark.Save(e.After)
	if err != nil {
		return fmt.Errorf("%s: %w", e.Path, err)
	}
	return fileops.Write{Backup: e.Backup, Inode: e.Inode}.To(e.Path, strings.NewReader(data))
}

// perform plans an edit of the file at path, and unless dry applies it.
func perform(c *function.Call, editor Editor, dry bool) (Edit, error) {
	edit, err := PlanEdit(c, Path(c, "path"), editor)
	if err == nil && !dry {
		err = edit.Apply()
	}
	return edit, err
}

func regexFlags(v value.Value) (pyre.Flags, error) {
	if number, ok := v.(value.Int); ok {
		return pyre.Flags(number), nil
	}
	names, isList := value.Sequence(v)
	if !isList {
		names = []value.Value{v}
	}
	var flags pyre.Flags
	for _, name := range names {
		flag, ok := pyre.ParseFlag(value.Text(name))
		if !ok {
			return 0, function.BadArgument("flags must be a number, or names such as IGNORECASE and MULTILINE")
		}
		flags |= flag
	}
	return flags, nil
}

// PlanReplace works out the edit that ReplaceParams describe. It is written into
// the file itself, so that a bind mount of the file shows it.
func PlanReplace(c *function.Call, path string) (Edit, error) {
	flags, err := regexFlags(c.Value("flags"))
	if err != nil {
		return Edit{}, err
	}

	edit, err := PlanEdit(c, path, textedit.Replace{
		Pattern: c.Str("pattern"), Repl: c.Str("repl"), NotFound: c.Str("not_found_content"),
		Flags: flags, Count: c.Int("count"), Literal: c.Bool("backslash_literal"),
		Append: c.Bool("append_if_not_found"), Prepend: c.Bool("prepend_if_not_found"),
	}.Apply)
	edit.Inode = fileops.KeepInode
	return edit, err
}

func replace(c *function.Call) (value.Value, error) {
	if c.Bool("search_only") {
		if c.Bool("append_if_not_found") || c.Bool("prepend_if_not_found") {
			return nil, function.BadArgument("search_only excludes append_if_not_found and prepend_if_not_found")
		}
		return search(c)
	}

	edit, err := PlanReplace(c, Path(c, "path"))
	if !c.Bool("preserve_inode") {
		edit.Inode = fileops.NewInode
	}
	if err == nil && !c.Bool("dry_run") {
		err = edit.Apply()
	}
	if err != nil {
		return value.False, UnlessIgnored(c, err)
	}
	return edit.Shown(c), nil
}

// LineEditor returns the edit that LineParams describe. For settle, see textedit.Line.
func LineEditor(c *function.Call, settle bool) Editor {
	return func(text string) (string, error) {
		mode := strings.ToLower(c.Str("mode"))
		if mode != "delete" && mode != "" && !c.Has("content") {
			return "", function.BadArgument("content may be left out only if mode is delete")
		}
		return textedit.Line{
			Mode: mode, Content: c.Str("content"), Match: c.Str("match"), Before: c.Str("before"), After: c.Str("after"),
			Location: c.Str("location"), Indent: c.Bool("indent"), Settle: settle,
		}.Apply(text)
	}
}

func line(c *function.Call) (value.Value, error) {
	if c.Bool("quiet") {
		if found, err := isRegular(Path(c, "path")); !found {
			return value.False, err
		}
	}
	edit, err := perform(c, LineEditor(c, false), dryRun(c))
	if !edit.Changed() {
		return value.False, err
	}
	return edit.Shown(c), err
}

// BlockEditor returns the edit that puts content in the block that the arguments describe.
func BlockEditor(c *function.Call, content string) Editor {
	if c.Bool("append_newline") || !c.Has("append_newline") && !strings.HasSuffix(content, "\n") {
		content += "\n"
	}
	return textedit.Block{
		Start: c.Str("marker_start"), End: c.Str("marker_end"), Content: content,
		Append: c.Bool("append_if_not_found"), Prepend: c.Bool("prepend_if_not_found"),
		Before: c.Str("insert_before_match"), After: c.Str("insert_after_match"),
	}.Apply
}

func blockreplace(c *function.Call) (value.Value, error) {
	edit, err := perform(c, BlockEditor(c, c.Str("content")), c.Bool("dry_run"))
	return edit.Shown(c), err
}

func comment(undo bool) runner {
	return func(c *function.Call) (value.Value, error) {
		edit, err := perform(c, textedit.Comment{Regex: c.Str("regex"), Mark: c.Str("char"), Undo: undo}.Apply, false)
		if err != nil || !edit.Changed() {
			return value.False, err
		}
		// Salt's diff here is of the changed lines alone.
		var was, now string
		after := strings.SplitAfter(edit.After, "\n")
		for i, old := range strings.SplitAfter(edit.Before, "\n") {
			if old != after[i] {
				was, now = was+old, now+after[i]
			}
		}
		return Edit{Path: edit.Path, Before: was, After: now}.Shown(c), nil
	}
}

func commentLine(c *function.Call) (value.Value, error) { return comment(!c.Bool("cmnt"))(c) }

func psed(c *function.Call) (value.Value, error) {
	letters := strings.ReplaceAll(c.Str("flags"), "g", "")
	flags, err := regexFlags(value.StrList(strings.Split(letters, "")))
	if err != nil {
		return nil, err
	}
	edit := textedit.Replace{Pattern: c.Str("before"), Repl: c.Str("after"), Flags: flags}
	if letters == c.Str("flags") {
		edit.Count = 1
	}
	if c.Bool("escape_all") {
		edit.Pattern = pyre.Escape(edit.Pattern)
	}
	_, err = perform(c, edit.Apply, false)
	return value.None, err
}
