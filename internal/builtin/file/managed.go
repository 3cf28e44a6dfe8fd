package file

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/builtin/internal/access"
	"github.com/brinemesh/brine/internal/builtin/internal/private"
	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/textedit"
	"github.com/brinemesh/brine/internal/host/winacl"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
	"github.com/brinemesh/brine/internal/sls/state"
)

var managedStates = []state.Function{{
	Name: "file.managed", Plan: state.With(managed),
	Doc: "Keep a file's content, owners and mode.\n\n" +
		"The content comes from source, which may be a template, or from contents, contents_pillar or contents_grains.",
}}

type managedArgs struct {
	fileNameArg
	Source         value.Value `arg:"source=None" doc:"a salt:// URL, a web address or a local path; of a list, the first that exists"`
	SourceHash     string      `arg:"source_hash=" doc:"the source's digest, or where a list of checksums is"`
	SourceHashName string      `arg:"source_hash_name=None" doc:"the source's name in that list"`
	KeepSource     bool        `arg:"keep_source=True" doc:"leave the source's copy in the cache"`
	Owners
	Mode     value.Value          `arg:"mode=None" doc:"the mode in octal, or keep for that of the source"`
	Attrs    function.Opt[string] `arg:"attrs=None" doc:"the attributes that it should have, as chattr's letters"`
	Template value.Value          `arg:"template=None" doc:"the engine that renders the content, such as jinja"`
	makedirsArg
	DirMode  value.Value `arg:"dir_mode=None" doc:"the mode of the folders that makedirs makes; else it follows from the file's"`
	Context  *value.Dict `arg:"context=None" doc:"variables for the template"`
	Replace  bool        `arg:"replace=True" doc:"replace the content of a file that exists"`
	Defaults *value.Dict `arg:"defaults=None" doc:"variables for the template, which context overrides"`
	cacheBackupArg
	private.ShowArg
	createArg
	Contents          value.Value `arg:"contents=None" doc:"the text, or a list of lines"`
	TmpDir            string      `arg:"tmp_dir=" doc:"the folder of the copy that check_cmd gets"`
	TmpExt            string      `arg:"tmp_ext=" doc:"the end of that copy's name"`
	ContentsPillar    value.Value `arg:"contents_pillar=None" doc:"the pillar key that holds the text, or a list of keys"`
	ContentsGrains    value.Value `arg:"contents_grains=None" doc:"the grain that holds the text, or a list of grains"`
	ContentsNewline   bool        `arg:"contents_newline=True" doc:"end such text with a line break"`
	ContentsDelimiter string      `arg:"contents_delimiter=:" doc:"what separates the parts of a nested pillar key or grain"`
	encodingArgs
	AllowEmpty     bool               `arg:"allow_empty=True" doc:"accept empty text from contents, the pillar or a grain"`
	FollowSymlinks function.Opt[bool] `arg:"follow_symlinks=True" doc:"keep the file that a link leads to; False replaces the link"`
	CheckCmd       []value.Value      `arg:"check_cmd=None" doc:"commands that must accept the new content, whose path is added as their last word"`
	SkipVerify     bool               `arg:"skip_verify=False" doc:"take the source without checking its digest"`
	_              function.Refused   `arg:"selinux=None"`
	access.Args
	VerifySSL function.Opt[bool] `arg:"verify_ssl=True" doc:"check the certificate of an https source"`
	UseETag   bool               `arg:"use_etag=False" doc:"go by the server's ETag, so that a download needs no source_hash"`

	_ function.KeywordsOnly
	ownerAlias
	ShowDiff function.Opt[bool] `arg:"show_diff=True" doc:"the old name of show_changes"`
	FileMode value.Value        `arg:"file_mode=None" doc:"only draws a warning to use mode"`
	beaconArgs
	templateKeywords
}

type createArg struct {
	Create bool `arg:"create=True" doc:"make the file if it is missing"`
}

func managed(c *state.Call, a managedArgs) (state.Plan, error) {
	path, err := statePath(c, a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	wanted, err := a.withoutContent(c, path)
	if err != nil {
		return state.Plan{}, err
	}

	plan, err := a.plan(c, path, wanted)
	if err != nil {
		return state.Plan{}, err
	}
	return access.Add(plan, wanted.perms.Access, path, fileops.Exists(path))
}

// withoutContent checks the arguments, and returns all that they say of the file but its content.
func (a managedArgs) withoutContent(c *state.Call, path string) (wantedFile, error) {
	unixOnly := unixArgs{
		mode: a.Mode, attrs: textOrNone(a.Attrs), group: a.Group, dirMode: a.DirMode, fileMode: a.FileMode,
	}
	if err := unixOnly.check(c); err != nil {
		return wantedFile{}, err
	}
	target, err := resolveIfLink(path, a.FollowSymlinks.Or(true))
	if err != nil {
		return wantedFile{}, err
	}

	mode := a.Mode
	if a.keepsMode() {
		mode = value.None
	}
	// On Windows, the user stands in for win_owner.
	user := a.Or(a.Owner).User
	perms, permsErr := Owners{exceptOnWindows(user), a.Group}.Perms(c.Ctx, mode)
	dirMode, dirModeErr := fileops.ParseMode(a.DirMode)
	if err := cmp.Or(dirModeErr, permsErr, a.checkOrigin()); err != nil {
		return wantedFile{}, err
	}
	if err := screenKeywords(&c.Call, textOf(a.Template), a.Source); err != nil {
		return wantedFile{}, err
	}
	perms.Access, err = a.Wanted(winacl.File, user)
	if err != nil {
		return wantedFile{}, err
	}

	if !value.IsNone(a.FileMode) {
		c.Warn("The 'file_mode' argument is ignored: use 'mode'.")
	}
	return wantedFile{
		path: target, perms: perms, attrs: a.Attrs, parents: a.makedirsArg, dirMode: dirMode,
		backup: keepsBackup(&c.Call, a.Backup), visibility: diffVisibility(a.ShowChanges, a.ShowDiff),
	}, nil
}

func (a managedArgs) keepsMode() bool { return strings.EqualFold(value.Text(a.Mode), "keep") }

// checkOrigin fails if the content would come from more than one place.
func (a managedArgs) checkOrigin() error {
	inline := len(slices.DeleteFunc([]value.Value{a.Contents, a.ContentsPillar, a.ContentsGrains}, value.IsNone))
	switch {
	case inline > 1 || inline == 1 && value.Truth(a.Source):
		return errors.New("only one of source, contents, contents_pillar and contents_grains is permitted")
	case inline == 1 && a.keepsMode():
		return errors.New("'mode: keep' needs a source to take the mode from")
	}
	return nil
}

func (a managedArgs) plan(c *state.Call, path string, wanted wantedFile) (state.Plan, error) {
	// This only asks. Whether a link may be followed shows when the file is planned.
	info, err := os.Stat(path)
	exists := err == nil

	switch {
	case !a.Create && !fileops.IsFile(path):
		return unchanged("File %s is not present and is not set for creation", path)
	case exists && info.IsDir():
		return refuse("%s is a directory", path)
	case !exists || a.Replace:
		if err := a.addContent(c, &wanted, path, !exists); err != nil {
			return state.Plan{}, err
		}
	}
	return planFile(c, wanted, contentCheck{commands: a.CheckCmd, dir: a.TmpDir, suffix: a.TmpExt})
}

// addContent adds the content, if the state gives any, and the mode that follows from its source.
func (a managedArgs) addContent(c *state.Call, wanted *wantedFile, path string, isNew bool) error {
	t := template{
		engine: textOf(a.Template), encoding: a.encodingArgs,
		arguments: argumentVars(a.Extra, a.Owners, a.Mode, textOrNone(a.Attrs)),
		vars:      templateVars(a.Defaults, a.Context),
	}
	if gathered := state.Shared[accumulators](c).forTemplate(path); gathered.Len() > 0 {
		t.vars.Set("accumulator", gathered)
	}

	if !value.Truth(a.Source) {
		content, err := a.inlineContent(c, t)
		wanted.content = content
		return err
	}

	source, err := Source{
		Saltenv: c.Saltenv(), Hash: a.SourceHash, HashName: a.SourceHashName,
		SkipVerify: a.SkipVerify, UseETag: a.UseETag, Insecure: !a.VerifySSL.Or(true),
	}.Choose(&c.Call, a.Source)
	if err != nil {
		return err
	}
	if !a.KeepSource {
		c.Defer(func() { source.Uncache(&c.Call) })
	}

	wanted.content, err = source.content(&c.Call, path, t)
	if err == nil && a.Encoding != "" && t.engine == "" {
		wanted.content, err = wanted.content.encoded(a.encodingArgs)
	}
	if err != nil {
		return err
	}
	return a.addSourceMode(c, wanted, source, isNew)
}

func (a managedArgs) addSourceMode(c *state.Call, wanted *wantedFile, source Source, isNew bool) error {
	// Without a mode, a new copy of a local file would be for all to read, whatever that file allows. The cache keeps
	// every file closed, which says nothing of its source.
	mayWiden := source.IsLocal() && isNew && wanted.perms.Mode == 0 && runtime.GOOS != "windows" &&
		!fetch.IsCachedCopy(&c.Call, source.URL)
	if !a.keepsMode() && !mayWiden {
		return nil
	}

	mode, err := source.keptMode(wanted.content)
	if err != nil {
		return err
	}
	closed := source.IsLocal() && mode&0o004 == 0
	switch {
	case a.keepsMode():
		wanted.perms.Mode = mode
	case closed:
		wanted.perms.Mode = mode &^ 0o7137 // at most 0640
	}
	wanted.noInherit = closed
	return nil
}

// inlineContent returns nil if the state gives no content.
func (a managedArgs) inlineContent(c *state.Call, t template) (*fileContent, error) {
	contents, err := a.givenContents(c)
	if err != nil || value.IsNone(contents) {
		return nil, err
	}
	if !a.AllowEmpty && !value.Truth(contents) {
		return nil, errors.New("the contents are empty: set allow_empty to True to permit that")
	}

	// Binary data is written as it is.
	if data, ok := contents.(value.Bytes); ok {
		if !utf8.ValidString(string(data)) || !fileops.IsText(string(data)) {
			return literal(string(data)), nil
		}
		contents = value.Str(data)
	}

	text := asLines(contents, a.ContentsNewline)
	if t.engine != "" {
		source := render.Source{Content: []byte(text), Saltenv: c.Saltenv(), Vars: t.vars}
		text, err = render.Template(&c.Call, t.engine, source)
		if err != nil {
			return nil, err
		}
	}

	text, err = t.encoding.encode(text)
	return literal(text), err
}

func (a managedArgs) givenContents(c *state.Call) (value.Value, error) {
	switch {
	case !value.IsNone(a.ContentsPillar):
		return lookUpPillar(c, a.ContentsPillar, a.ContentsDelimiter)
	case !value.IsNone(a.ContentsGrains):
		return lookUp(c.Grains(), "grain", a.ContentsGrains, a.ContentsDelimiter)
	}
	return a.Contents, nil
}

func lookUpPillar(c *state.Call, keys value.Value, delimiter string) (value.Value, error) {
	pillar, err := c.Pillar()
	if err != nil {
		return nil, err
	}
	return lookUp(pillar, "pillar", keys, delimiter)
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
	var lines []string
	for _, part := range value.Texts(contents) {
		lines = append(lines, textedit.Split(part)...)
	}

	text := textedit.Append("", lines...)
	if !finalNewline {
		return strings.TrimRight(text, "\r\n")
	}
	return text
}

// planFile plans whatever makes a file as it is wanted. New content must first pass check.
func planFile(c *state.Call, wanted wantedFile, check contentCheck) (state.Plan, error) {
	if err := requireOwners(c, wanted.perms); err != nil {
		return state.Plan{}, err
	}
	work, err := wanted.plan(&c.Call)
	if err != nil {
		return state.Plan{}, err
	}
	if work.changes.Len() == 0 {
		return unchanged("File %s is in the correct state", wanted.path)
	}

	comment := fmt.Sprintf("The file %s is set to be changed", wanted.path)
	return state.Change(comment, work.changes, func() (state.Report, error) {
		if work.writes {
			if err := check.run(c, wanted); err != nil {
				return state.Report{}, err
			}
		}

		changes, err := work.apply(&c.Call)
		return state.Done(fmt.Sprintf("File %s updated", wanted.path), changes), err
	}), nil
}

// contentCheck is the argument check_cmd, with the place of the copy that it gets. The zero value accepts anything.
type contentCheck struct {
	commands    []value.Value
	dir, suffix string
}

// run runs the commands on a private copy of the new content.
func (check contentCheck) run(c *state.Call, wanted wantedFile) error {
	if len(check.commands) == 0 {
		return nil
	}

	draft, err := cmp.Or(wanted.content, literal("")).spool(c, check.dir, check.suffix)
	if err != nil {
		return err
	}
	ownerOnly := wanted.perms.WithMode(wanted.perms.Mode &^ 0o7077)
	if err := ownerOnly.Apply(draft); err != nil {
		return err
	}

	for _, command := range check.commands {
		words, err := Words(command)
		if err != nil || len(words) == 0 {
			return cmp.Or(err, errors.New("check_cmd holds an empty command"))
		}

		result, err := runTool(&c.Call, append(words, draft), nil)
		if err != nil {
			return fmt.Errorf("check_cmd: %w", err)
		}
		if toolFailed(result) {
			return errors.New("check_cmd execution failed" + toolOutput(result))
		}
	}
	return nil
}
