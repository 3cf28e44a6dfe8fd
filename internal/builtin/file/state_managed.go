package file

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/builtin/internal/access"
	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/textedit"
	"github.com/brinemesh/brine/internal/host/winacl"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
	"github.com/brinemesh/brine/internal/sls/state"
)

func managed(c *state.Call, path string) (state.Plan, error) {
	wanted, err := WantedAt(&c.Call, path)
	if err != nil {
		return state.Plan{}, err
	}
	keepMode := keepsMode(c)
	if !keepMode {
		wanted.Perms, err = Perms(&c.Call, "mode")
	}
	if err = cmp.Or(err, checkOrigin(c, keepMode), ScreenKeywords(&c.Call)); err != nil {
		return state.Plan{}, err
	}
	if wanted.Perms.Access, err = access.Of(c, winacl.File); err != nil {
		return state.Plan{}, err
	}
	if c.Has("file_mode") {
		c.Warn("The 'file_mode' argument is ignored: use 'mode'.")
	}
	if c.Has("show_diff") && !c.Bool("show_diff") {
		wanted.HideDiff = true // the old name of show_changes
	}

	// This only asks. Whether a link may be followed shows when the file is planned.
	info, err := os.Stat(path)
	exists := err == nil
	switch {
	case !c.Bool("create") && !fileops.IsFile(path):
		return unchanged("File %s is not present and is not set for creation", path)
	case exists && info.IsDir():
		return refuse("%s is a directory", path)
	case !exists || c.Bool("replace"):
		if err := addContent(c, &wanted, path, !exists); err != nil {
			return state.Plan{}, err
		}
	}
	return planFile(c, wanted)
}

func keepsMode(c *state.Call) bool { return strings.EqualFold(value.Text(c.Value("mode")), "keep") }

// planFile plans whatever makes a file as it is wanted.
func planFile(c *state.Call, wanted Wanted) (state.Plan, error) {
	if err := requireOwners(c, wanted.Perms); err != nil {
		return state.Plan{}, err
	}
	work, err := wanted.Plan(&c.Call)
	if err != nil {
		return state.Plan{}, err
	}
	if work.Changes.Len() == 0 {
		return unchanged("File %s is in the correct state", wanted.Path)
	}
	return state.Change(fmt.Sprintf("The file %s is set to be changed", wanted.Path), work.Changes, func() (state.Report, error) {
		if work.Writes && c.Declares("check_cmd") {
			if err := vet(c, wanted); err != nil {
				return state.Report{}, err
			}
		}
		changes, err := work.Apply(&c.Call)
		return state.Done(fmt.Sprintf("File %s updated", wanted.Path), changes), err
	}), nil
}

func checkOrigin(c *state.Call, keepMode bool) error {
	inline := 0
	for _, name := range []string{"contents", "contents_pillar", "contents_grains"} {
		if c.Has(name) {
			inline++
		}
	}
	switch {
	case inline > 1 || inline == 1 && value.Truth(c.Value("source")):
		return errors.New("only one of source, contents, contents_pillar and contents_grains is permitted")
	case inline == 1 && keepMode:
		return errors.New("'mode: keep' needs a source to take the mode from")
	}
	return nil
}

// addContent adds the content, if the state gives any, and the mode that follows from its source.
func addContent(c *state.Call, wanted *Wanted, path string, isNew bool) error {
	vars := TemplateVars(&c.Call)
	if gathered := state.Shared[accumulators](c).forTemplate(path); gathered.Len() > 0 {
		vars.Set("accumulator", gathered)
	}

	var err error
	if !value.Truth(c.Value("source")) {
		wanted.Content, err = inlineContent(c, vars)
		return err
	}

	source, err := ChooseSource(&c.Call, c.Saltenv())
	if err != nil {
		return err
	}
	if !c.Bool("keep_source") {
		c.Defer(func() { source.Uncache(&c.Call) })
	}
	if wanted.Content, err = source.Content(&c.Call, path, vars); err != nil {
		return err
	}

	if value.Truth(c.Value("encoding")) && !value.Truth(c.Value("template")) {
		if wanted.Content, err = wanted.Content.Encoded(&c.Call); err != nil {
			return err
		}
	}

	// Without a mode, a new copy of a local file would be for all to read, whatever that file allows. The cache keeps
	// every file closed, which says nothing of its source.
	mayWiden := source.IsLocal() && isNew && wanted.Perms.Mode == 0 && runtime.GOOS != "windows" &&
		!fetch.IsCachedCopy(&c.Call, source.URL)
	if !keepsMode(c) && !mayWiden {
		return nil
	}
	mode, err := source.KeptMode(wanted.Content)
	closed := source.IsLocal() && mode&0o004 == 0
	switch {
	case keepsMode(c):
		wanted.Perms.Mode = mode
	case closed:
		wanted.Perms.Mode = mode &^ 0o7137
	}
	wanted.NoInherit = closed
	return err
}

// inlineContent returns nil if the state gives no content.
func inlineContent(c *state.Call, vars *value.Dict) (*Content, error) {
	contents, err := givenContents(c)
	if err != nil || value.IsNone(contents) {
		return nil, err
	}
	if !c.Bool("allow_empty") && !value.Truth(contents) {
		return nil, errors.New("the contents are empty: set allow_empty to True to permit that")
	}
	if data, ok := contents.(value.Bytes); ok {
		if !utf8.ValidString(string(data)) || !fileops.IsText(string(data)) {
			return Literal(string(data)), nil
		}
		contents = value.Str(data)
	}
	text := asLines(contents, c.Bool("contents_newline"))
	if engine := c.Value("template"); value.Truth(engine) {
		if text, err = render.Template(&c.Call, value.Text(engine), render.Source{Content: []byte(text), Saltenv: c.Saltenv(), Vars: vars}); err != nil {
			return nil, err
		}
	}
	text, err = Encode(&c.Call, text)
	return Literal(text), err
}

func givenContents(c *state.Call) (value.Value, error) {
	switch {
	case c.Has("contents_pillar"):
		pillar, err := c.Pillar()
		if err != nil {
			return nil, err
		}
		return lookUp(pillar, "pillar", c.Value("contents_pillar"), c.Str("contents_delimiter"))
	case c.Has("contents_grains"):
		return lookUp(c.Grains(), "grain", c.Value("contents_grains"), c.Str("contents_delimiter"))
	}
	return c.Value("contents"), nil
}

// lookUp returns what a key leads to in data, or for a list of keys their texts, one a line.
func lookUp(data *value.Dict, kind string, keys value.Value, delimiter string) (value.Value, error) {
	list, isList := value.Sequence(keys)
	if !isList {
		found, ok := value.Traverse(data, value.Text(keys), delimiter)
		if !ok {
			return nil, fmt.Errorf("the %s %s does not exist", kind, value.Text(keys))
		}
		return found, nil
	}
	texts := make([]string, len(list))
	for i, key := range list {
		found, err := lookUp(data, kind, key, delimiter)
		if err != nil {
			return nil, err
		}
		texts[i] = value.Text(found)
	}
	return value.Str(strings.Join(texts, "\n")), nil
}

// asLines writes a value, or each item of a list, as lines with the system's ends.
func asLines(contents value.Value, finalNewline bool) string {
	parts, isList := value.Sequence(contents)
	if !isList {
		parts = []value.Value{contents}
	}
	var lines []string
	for _, part := range parts {
		lines = append(lines, textedit.Split(value.Text(part))...)
	}
	text := textedit.Append("", lines...)
	if !finalNewline {
		return strings.TrimRight(text, "\r\n")
	}
	return text
}

// vet runs check_cmd on a private copy of the new content.
func vet(c *state.Call, wanted Wanted) error {
	if !value.Truth(c.Value("check_cmd")) {
		return nil
	}
	draft, err := spool(c, cmp.Or(wanted.Content, Literal("")), c.Str("tmp_dir"), c.Str("tmp_ext"))
	if err == nil {
		err = wanted.Perms.WithMode(wanted.Perms.Mode &^ 0o7077).Apply(draft)
	}
	if err != nil {
		return err
	}
	for _, command := range c.List("check_cmd") {
		words, err := Words(command)
		if err != nil || len(words) == 0 {
			return cmp.Or(err, errors.New("check_cmd holds an empty command"))
		}
		result, err := RunTool(&c.Call, append(words, draft), nil)
		if err != nil {
			return fmt.Errorf("check_cmd: %w", err)
		}
		if ToolFailed(result) {
			return errors.New("check_cmd execution failed" + toolOutput(result))
		}
	}
	return nil
}

// spool saves content in a private file that lasts as long as the state.
func spool(c *state.Call, content *Content, dir, suffix string) (string, error) {
	stream, err := content.Open()
	if err != nil {
		return "", err
	}
	defer stream.Close()
	path, err := fileops.Spool(dir, suffix, stream)
	if err == nil {
		c.Defer(func() { _ = fileops.Remove(path) })
	}
	return path, err
}

func toolOutput(result *value.Dict) (output string) {
	for _, stream := range []string{"stdout", "stderr"} {
		if printed := result.At(stream); value.Truth(printed) {
			output += "\n" + value.Text(printed)
		}
	}
	return output
}

func decode(c *state.Call, path string) (state.Plan, error) {
	encoded := c.Value("encoded_data")
	if value.Truth(encoded) == (c.Str("contents_pillar") != "") {
		return refuse("give exactly one of encoded_data and contents_pillar")
	}
	if !value.Truth(encoded) {
		pillar, err := c.Pillar()
		if err == nil {
			encoded, err = lookUp(pillar, "pillar", c.Value("contents_pillar"), ":")
		}
		if err != nil {
			return state.Plan{}, err
		}
	}
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.Join(strings.Fields(value.Text(encoded)), ""), "="))
	if err != nil {
		return refuse("the data is not base64: %w", err)
	}
	changes, err := hashChange(path, c.Str("checksum"), func() (string, error) { return fetch.Sum(c.Str("checksum"), bytes.NewReader(data)) })
	if err != nil || changes == nil {
		return state.Unchanged("File is in the correct state."), err
	}
	decoding := step{will: "File is set to be updated.", did: "File was updated.", made: changes}
	if value.Truth(changes.At("old")) {
		decoding.predicted = changes
	}
	return decoding.by(func() error { return fileops.WriteText(path, string(data), "") })
}

// hashChange returns a file's old digest and the new one, or nil if they are the same. It asks for the new one last.
func hashChange(path, hashType string, newSum func() (string, error)) (*value.Dict, error) {
	info, err := fileops.LookBehind(path)
	if err != nil {
		return nil, err
	}

	old := value.None
	if info != nil && info.Mode().IsRegular() {
		sum, err := HashFile(path, hashType)
		if err != nil {
			return nil, err
		}
		old = value.Str(sum)
	}
	sum, err := newSum()
	if err != nil || value.Equal(old, value.Str(sum)) {
		return nil, err
	}
	return value.NewDict().Set("old", old).Set("new", value.Str(sum)), nil
}
