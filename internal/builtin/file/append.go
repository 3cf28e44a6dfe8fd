package file

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/private"
	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/textedit"
	"github.com/brinemesh/brine/internal/lang/diff"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/textfile"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var appendStates = []state.Function{
	{Name: "file.append", Plan: state.With(appendState), Doc: "Add to the end of a file each text that it lacks."},
	{Name: "file.prepend", Plan: state.With(prependState), Doc: "Add to the start of a file each text that it lacks."},
}

// textSourceArgs name files whose text goes into another file.
type textSourceArgs struct {
	Source       string      `arg:"source=None" doc:"a file that holds the text: a salt:// URL, a web address or a local path"`
	SourceHash   string      `arg:"source_hash=None" doc:"its digest, or where a list of checksums is"`
	Template     string      `arg:"template=jinja" doc:"the engine that renders each source; None takes it as it is"`
	Sources      []string    `arg:"sources=None" doc:"several such files, in place of source"`
	SourceHashes []string    `arg:"source_hashes=None" doc:"their digests, in the same order"`
	Defaults     *value.Dict `arg:"defaults=None" doc:"variables for the template, which context overrides"`
	Context      *value.Dict `arg:"context=None" doc:"variables for the template"`
}

// sourceTexts renders the argument source, or each of sources.
func (a textSourceArgs) sourceTexts(c *state.Call) ([]string, error) {
	urls, hashes := a.Sources, a.SourceHashes
	if a.Source != "" {
		if len(urls)+len(hashes) > 0 {
			return nil, errors.New("source excludes sources and source_hashes")
		}
		urls, hashes = []string{a.Source}, []string{a.SourceHash}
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
		text, err := Render(&c.Call, found, c.Saltenv(), a.Template, templateVars(a.Defaults, a.Context))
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

// additionArgs are those that file.append and file.prepend share.
type additionArgs struct {
	fileNameArg
	Text function.Opt[[]string] `arg:"text=None" doc:"the text, or a list of texts that are each looked for apart"`
	makedirsArg
	textSourceArgs
}

// addition is the lines that file.append or file.prepend would add to a file.
type addition struct {
	path, text string
	exists     bool
	lines      []string
	parents    makedirsArg
}

// missingLines collects the lines of each given text that the file lacks.
func (a additionArgs) missingLines(c *state.Call, has func(text, chunk string) bool) (*addition, error) {
	path, err := statePath(c, a.Name)
	if err != nil {
		return nil, err
	}

	chunks, err := a.sourceTexts(c)
	if err != nil {
		return nil, err
	}
	if chunks == nil {
		if !a.Text.Set {
			return nil, errors.New("give the text to add in text, source or sources")
		}
		chunks = a.Text.Value
	}

	text, err := fileops.ReadText(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	missing := &addition{path: path, text: text, exists: err == nil, parents: a.makedirsArg}
	for _, chunk := range chunks {
		if !has(text, chunk) {
			missing.lines = append(missing.lines, textedit.Split(chunk)...)
		}
	}
	return missing, nil
}

// plan returns the plan in which put adds the lines. shown is the diff, and verb starts the comment.
func (a *addition) plan(
	c *state.Call, visibility private.Visibility, verb, shown string, put func(path string, lines []string) error,
) (state.Plan, error) {
	if a.exists && len(a.lines) == 0 {
		return unchanged("File %s is in correct state", a.path)
	}

	placeholder := visibility.Placeholder(&c.Call, a.path, fileops.Perms{})
	changes := change("diff", escapeInvalidUTF8(cmp.Or(placeholder, shown)))
	adding := step{
		will: fmt.Sprintf("File %s is set to be updated", a.path), predicted: changes,
		did: fmt.Sprintf("%s %d lines", verb, len(a.lines)), made: changes,
	}
	if !a.exists {
		adding.predicted = change("new", a.path)
	}

	return adding.by(func() error {
		if err := a.parents.ensureParent(a.path, fileops.Perms{}); err != nil {
			return err
		}
		return put(a.path, a.lines)
	})
}

type appendArgs struct {
	additionArgs
	IgnoreWhitespace bool `arg:"ignore_whitespace=True" doc:"count a text as present even if its spacing differs"`

	_ function.KeywordsOnly
	private.ShowArg
}

func appendState(c *state.Call, a appendArgs) (state.Plan, error) {
	has := textedit.HasLines
	if !a.IgnoreWhitespace {
		has = hasExactly
	}
	missing, err := a.missingLines(c, has)
	if err != nil {
		return state.Plan{}, err
	}

	before := textedit.Split(missing.text)
	shown := strings.Join(diff.Lines(before, slices.Concat(before, missing.lines)), "\n")
	return missing.plan(c, a.Visibility(), "Appended", shown, fileops.AppendLines)
}

// hasExactly reports whether text holds chunk as it is or, as Salt also takes it, as a pattern.
func hasExactly(text, chunk string) bool {
	if strings.Contains(textedit.Unix(text), textedit.Unix(chunk)) {
		return true
	}

	// Plain text need not be a valid pattern.
	found, _ := textedit.Search(strings.NewReader(text), chunk, pyre.Multiline)
	return found
}

type prependArgs struct {
	additionArgs
	Header bool `arg:"header=None" doc:"count the text as present only if the file starts with it"`

	_ function.KeywordsOnly
	private.ShowArg
}

func prependState(c *state.Call, a prependArgs) (state.Plan, error) {
	has := func(text, chunk string) bool { return !a.Header && textedit.HasLines(text, chunk) }
	missing, err := a.missingLines(c, has)
	if err != nil {
		return state.Plan{}, err
	}

	// A file that starts with these very lines needs none of them.
	present := textedit.Split(missing.text)
	if slices.Equal(present[:min(len(present), len(missing.lines))], missing.lines) {
		missing.lines = nil
	}

	shown := diff.Text(missing.text, textedit.Prepend(missing.text, missing.lines...))
	return missing.plan(c, a.Visibility(), "Prepended", shown, prependLines)
}
