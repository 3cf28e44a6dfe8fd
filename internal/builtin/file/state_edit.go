package file

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/textedit"
	"github.com/brinemesh/brine/internal/lang/diff"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/textfile"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

const nothingToEdit = "No changes needed to be made"

func editing(changes *value.Dict) step {
	return step{"Changes would be made", "Changes were made", changes, changes}
}

// planOf takes the results of file.PlanEdit.
func planOf(c *state.Call, edit Edit, err error) (state.Plan, error) {
	if err != nil || !edit.Changed() {
		return state.Unchanged(nothingToEdit), err
	}
	return editing(value.NewDict().Set("diff", edit.Shown(&c.Call))).by(edit.Apply)
}

func replaceState(c *state.Call, path string) (state.Plan, error) {
	edit, err := PlanReplace(&c.Call, path)
	return planOf(c, edit, UnlessIgnored(&c.Call, err))
}

func blockreplaceState(c *state.Call, path string) (state.Plan, error) {
	pieces := state.Shared[accumulators](c).forBlock(path, c.ID())
	if c.Str("content") != "" {
		pieces = slices.Insert(pieces, 0, c.Str("content"))
	}
	texts, err := sourceTexts(c)
	if err != nil {
		return state.Plan{}, err
	}

	content := strings.Join(pieces, "\n") + strings.Join(texts, "")
	edit, err := PlanEdit(&c.Call, path, BlockEditor(&c.Call, content))
	return planOf(c, edit, err)
}

func lineState(c *state.Call, path string) (state.Plan, error) {
	perms, err := Perms(&c.Call, "file_mode")
	if err = cmp.Or(err, requireOwners(c, perms)); err != nil {
		return state.Plan{}, err
	}
	resolved, err := fileops.Resolve(path)
	if err != nil {
		return state.Plan{}, err
	}
	work, err := Wanted{Path: resolved, Perms: perms}.Plan(&c.Call)
	if err != nil {
		return state.Plan{}, err
	}
	edit, changes := Edit{Path: path}, value.NewDict()
	if editor := LineEditor(&c.Call, true); work.Writes && c.Bool("create") {
		edit.After, err = editor("")
	} else {
		edit, err = PlanEdit(&c.Call, path, editor)
		changes.Update(work.Changes)
	}
	switch {
	case err != nil || !edit.Changed() && work.Changes.Len() == 0:
		return state.Unchanged(nothingToEdit), err
	case edit.Changed():
		edit.Perms = perms
		changes.Set("diff", edit.Shown(&c.Call))
	case work.Writes:
		changes.Set("new", value.Str(path))
	}
	return editing(changes).by(func() error {
		if _, err := work.Apply(&c.Call); err != nil {
			return err
		}
		return edit.Apply()
	})
}

func commentState(undo bool) pathPlanner {
	return func(c *state.Call, path string) (state.Plan, error) {
		editor := textedit.Comment{Regex: c.Str("regex"), Mark: c.Str("char"), Undo: undo}
		edit, err := PlanEdit(&c.Call, path, editor.Apply)
		if err != nil {
			return state.Plan{}, err
		}
		if edit.Changed() {
			commenting := editing(value.NewDict().Set("diff", edit.Shown(&c.Call)))
			commenting.predicted = change(path, "updated")
			return commenting.by(edit.Apply)
		}
		if done, err := editor.Done(edit.Before); done || err != nil || !undo && c.Bool("ignore_missing") {
			return state.Unchanged(nothingToEdit), err
		}
		return refuse("no line of %s starts with a match of the regex", path)
	}
}

func keyvalue(c *state.Call, path string) (state.Plan, error) {
	pairs := c.Dict("key_values")
	if single := c.Has("key") && c.Has("value"); single == (pairs.Len() > 0) {
		return refuse("give either key and value, or key_values")
	} else if single {
		pairs = value.NewDict().Set(c.Str("key"), c.Value("value"))
	}

	editor := textedit.KeyValue{
		Separator: c.Str("separator"), Count: c.Int("count"), Uncomment: c.Str("uncomment"),
		IgnoreKeyCase: c.Bool("key_ignore_case"), IgnoreValCase: c.Bool("value_ignore_case"),
		Append: c.Bool("append_if_not_found"), Prepend: c.Bool("prepend_if_not_found"),
	}
	for key, v := range pairs.All() {
		setting := textedit.Setting{Key: value.Text(key), Value: strings.TrimRight(value.Text(v), "\r\n")}
		if _, isText := v.(value.Str); !isText {
			setting.Note = " (from " + v.TypeName() + " type)" // YAML's yes becomes True, which may surprise
		}
		editor.Settings = append(editor.Settings, setting)
	}
	var report string
	edit, err := PlanEdit(&c.Call, path, func(text string) (edited string, err error) {
		edited, report, err = editor.Apply(text)
		return edited, err
	})
	if err != nil || !edit.Changed() {
		return state.Unchanged(nothingToEdit), UnlessIgnored(&c.Call, err)
	}
	report = cmp.Or(StandIn(&c.Call, path, fileops.Perms{}), report)
	return editing(change("diff", Legible(report))).by(edit.Apply)
}

// sourceTexts renders the argument source, or each of sources.
func sourceTexts(c *state.Call) ([]string, error) {
	urls, hashes := c.Strings("sources"), c.Strings("source_hashes")
	if c.Str("source") != "" {
		if len(urls)+len(hashes) > 0 {
			return nil, errors.New("source excludes sources and source_hashes")
		}
		urls, hashes = []string{c.Str("source")}, []string{c.Str("source_hash")}
	}

	var texts []string
	for i, url := range urls {
		source := Source{URL: url, Saltenv: c.Saltenv()}
		if i < len(hashes) && !strings.HasPrefix(url, "salt://") {
			source.Hash = hashes[i]
		}
		found, err := source.Fetch(&c.Call)
		if err != nil {
			return nil, err
		}
		text, err := Render(&c.Call, found, c.Saltenv(), c.Str("template"), TemplateVars(&c.Call))
		if err != nil {
			return nil, err
		}

		// The text goes into another file, and takes that one's encoding.
		text, _, err = textfile.Open(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", fetch.Redact(url), err)
		}
		texts = append(texts, text)
	}
	return texts, nil
}

// addition is the lines that file.append or file.prepend would add to a file.
type addition struct {
	c          *state.Call
	path, text string
	exists     bool
	lines      []string
}

// planAddition collects the lines of each given text that the file lacks.
func planAddition(c *state.Call, path string, has func(text, chunk string) bool) (*addition, error) {
	chunks, err := sourceTexts(c)
	if err != nil {
		return nil, err
	}
	if chunks == nil && !c.Has("text") {
		return nil, errors.New("give the text to add in text, source or sources")
	} else if chunks == nil {
		chunks = c.Strings("text")
	}

	text, err := fileops.ReadText(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	a := &addition{c: c, path: path, text: text, exists: err == nil}
	for _, chunk := range chunks {
		if !has(a.text, chunk) {
			a.lines = append(a.lines, textedit.Split(chunk)...)
		}
	}
	return a, nil
}

func (a *addition) plan(verb, shown string, write func() error) (state.Plan, error) {
	if a.exists && len(a.lines) == 0 {
		return unchanged("File %s is in correct state", a.path)
	}
	shown = cmp.Or(StandIn(&a.c.Call, a.path, fileops.Perms{}), shown)
	changes := change("diff", Legible(shown))
	adding := step{fmt.Sprintf("File %s is set to be updated", a.path), fmt.Sprintf("%s %d lines", verb, len(a.lines)), changes, changes}
	if !a.exists {
		adding.predicted = change("new", a.path)
	}
	return adding.by(func() error {
		if err := ensureParent(a.c, a.path, fileops.Perms{}); err != nil {
			return err
		}
		return write()
	})
}

// hasExactly reports whether text holds chunk as it is or, as Salt also takes it, as a pattern.
func hasExactly(text, chunk string) bool {
	if strings.Contains(textedit.Unix(text), textedit.Unix(chunk)) {
		return true
	}
	found, _ := textedit.Search(strings.NewReader(text), chunk, pyre.Multiline) // plain text need not be a valid pattern
	return found
}

func appendText(c *state.Call, path string) (state.Plan, error) {
	has := textedit.HasLines
	if !c.Bool("ignore_whitespace") {
		has = hasExactly
	}
	a, err := planAddition(c, path, has)
	if err != nil {
		return state.Plan{}, err
	}
	before := textedit.Split(a.text)
	shown := strings.Join(diff.Lines(before, slices.Concat(before, a.lines)), "\n")
	return a.plan("Appended", shown, func() error { return fileops.AppendLines(path, a.lines) })
}

func prependText(c *state.Call, path string) (state.Plan, error) {
	a, err := planAddition(c, path, func(text, chunk string) bool { return !c.Bool("header") && textedit.HasLines(text, chunk) })
	if err != nil {
		return state.Plan{}, err
	}
	if start := textedit.Split(a.text); slices.Equal(start[:min(len(start), len(a.lines))], a.lines) {
		a.lines = nil
	}
	after := textedit.Prepend(a.text, a.lines...)
	return a.plan("Prepended", diff.Text(a.text, after), func() error { return Prepend(path, a.lines) })
}
