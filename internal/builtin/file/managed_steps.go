package file

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/private"
	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
)

// These are the steps of the file.managed state, which Salt also offers one by one.
var managedStepFunctions = []function.Function{
	{
		Name: "file.source_list", Run: function.With(sourceList),
		Doc: "Return the first of some sources that exists, and its hash.",
	},
	{Name: "file.apply_template_on_contents", Run: function.With(applyTemplate), Doc: "Render text as a template."},
	{
		Name: "file.get_diff", Run: function.With(getDiff),
		Doc: "Return the diff of two files, which may be any kind of source.",
	},
	{
		Name: "file.get_managed",
		Doc:  "Fetch and render a source, and return a local copy's path, its digest and any error.",
		Run: function.With(getManaged, function.Without("contents"), positional(`
			name template source source_hash source_hash_name user group mode attrs saltenv context defaults
			skip_verify verify_ssl use_etag`)),
	},
	{
		Name: "file.check_managed",
		Doc:  "Return whether a managed file is right, and a comment.",
		Run: function.With(checkManaged, function.Without("keep_mode"), positional(`
			name source source_hash source_hash_name user group mode attrs template context defaults saltenv contents
			skip_verify seuser serole setype serange follow_symlinks`)),
	},
	{
		Name: "file.check_managed_changes",
		Doc:  "Return what would change in a managed file.",
		Run: function.With(checkManagedChanges, positional(`
			name source source_hash source_hash_name user group mode attrs template context defaults saltenv contents
			skip_verify keep_mode seuser serole setype serange verify_ssl follow_symlinks`)),
	},
	{
		Name: "file.check_file_meta",
		Doc:  "Return how a file differs from a local copy or a source, and from the given owners and mode.",
		Run: function.With(checkFileMeta, positional(`
			name sfn source source_sum user group mode attrs saltenv contents seuser serole setype serange verify_ssl
			follow_symlinks`)),
	},
	{
		Name: "file.manage_file",
		Doc:  "Give a file the content of a local copy, a source or some text, and the given owners and mode.",
		Run: function.With(manageFile, function.Default("follow_symlinks", value.True), positional(`
			name sfn ret source source_sum user group mode attrs saltenv backup makedirs template show_changes contents
			dir_mode follow_symlinks skip_verify keep_mode encoding encoding_errors seuser serole setype serange
			verify_ssl use_etag`)),
	},
}

type sourceListArgs struct {
	Source     value.Value `arg:"source" doc:"a source, or a list of them, whose items may map a URL to its hash"`
	SourceHash value.Value `arg:"source_hash" doc:"the hash of a source that has none of its own"`
	Saltenv    string      `arg:"saltenv" doc:"the environment of a salt:// source"`
}

func sourceList(c *function.Call, a sourceListArgs) (value.Value, error) {
	source, err := Source{Saltenv: a.Saltenv, Hash: textOf(a.SourceHash)}.Choose(c, a.Source)
	if err != nil {
		return nil, err
	}

	hash := a.SourceHash
	if source.Hash != textOf(hash) {
		hash = value.Str(source.Hash)
	}
	return value.Tuple{value.Str(source.URL), hash}, nil
}

type templateArgs struct {
	Template string      `arg:"template" doc:"the engine that renders it, such as jinja"`
	Context  *value.Dict `arg:"context" doc:"variables for the template"`
	Defaults *value.Dict `arg:"defaults" doc:"variables for the template, which context overrides"`
}

type applyTemplateArgs struct {
	Contents string `arg:"contents" doc:"the text"`
	templateArgs
	Saltenv string `arg:"saltenv" doc:"the environment from which it imports"`
}

func applyTemplate(c *function.Call, a applyTemplateArgs) (value.Value, error) {
	rendered, err := render.Template(c, a.Template, render.Source{
		Content: []byte(a.Contents), Saltenv: a.Saltenv, Vars: templateVars(a.Defaults, a.Context),
	})
	return value.Str(rendered), err
}

type getDiffArgs struct {
	File1         string `arg:"file1" doc:"the old file: a local path or a URL"`
	File2         string `arg:"file2" doc:"the new file: a local path or a URL"`
	Saltenv       string `arg:"saltenv=base" doc:"the environment of a salt:// URL"`
	ShowFilenames bool   `arg:"show_filenames=True" doc:"name the files in the diff's heading"`
	private.ShowArg
	Template        bool   `arg:"template=False" doc:"treat them as templates, whose diff the setting obfuscate_templates hides"`
	SourceHashFile1 string `arg:"source_hash_file1=None" doc:"the digest that file1 must have"`
	SourceHashFile2 string `arg:"source_hash_file2=None" doc:"the digest that file2 must have"`
}

// diffSide is one of the two files of a diff.
type diffSide struct {
	name, start, sum string
	// placeholder replaces the diff, unless it is empty.
	placeholder string
}

func getDiff(c *function.Call, a getDiffArgs) (value.Value, error) {
	before, err := a.readSide(c, a.File1, a.SourceHashFile1)
	if err != nil {
		return nil, err
	}
	after, err := a.readSide(c, a.File2, a.SourceHashFile2)
	if err != nil {
		return nil, err
	}

	placeholder := cmp.Or(before.placeholder, after.placeholder)
	switch {
	case before.sum == after.sum:
		return value.Str(""), nil
	case a.Template && obfuscatesTemplates(c):
		return value.Str(obfuscatedDiff), nil
	case a.Visibility() == private.Never:
		return value.Str(private.Hidden), nil
	case placeholder != "":
		return value.Str(placeholder), nil
	}
	return value.Str(describeChange(before.name, before.start, after.name, after.start)), nil
}

func (a getDiffArgs) readSide(c *function.Call, url, hash string) (diffSide, error) {
	var side diffSide
	source := Source{URL: expand(c, url), Saltenv: a.Saltenv, Hash: hash}
	file, err := source.Fetch(c)
	if err != nil {
		return side, err
	}

	// The cache keeps every file closed, which says nothing of its source.
	path, err := fetch.LocalPath(source.URL)
	if err == nil && source.IsLocal() && !fetch.IsCachedCopy(c, source.URL) {
		side.placeholder = a.Visibility().Placeholder(c, path, fileops.Perms{})
	}

	var pathErr, sumErr, headErr error
	if a.ShowFilenames {
		side.name, pathErr = file.Path()
	}
	side.sum, sumErr = file.Sum("sha256")
	side.start, headErr = readForDiff(file.Open())
	return side, cmp.Or(pathErr, sumErr, headErr)
}

// givenFileArgs is what every step is told of the managed file.
type givenFileArgs struct {
	Name      string               `arg:"name" doc:"the managed file"`
	Source    value.Value          `arg:"source" doc:"a salt:// URL, a web address or a local path; of a list, the first that exists"`
	User      value.Value          `arg:"user" doc:"the owner, by name or id"`
	Group     value.Value          `arg:"group" doc:"the group, by name or id"`
	Mode      value.Value          `arg:"mode" doc:"the mode, in octal"`
	Attrs     function.Opt[string] `arg:"attrs" doc:"the attributes that it should have, as chattr's letters"`
	Saltenv   string               `arg:"saltenv" doc:"the environment of a salt:// source"`
	Contents  function.Opt[string] `arg:"contents=None" doc:"the text, in place of a source"`
	VerifySSL function.Opt[bool]   `arg:"verify_ssl=True" doc:"check the certificate of an https source"`
}

type verificationArgs struct {
	SkipVerify bool `arg:"skip_verify=False" doc:"take the source without checking its digest"`
	UseETag    bool `arg:"use_etag=False" doc:"go by the server's ETag, so that a download needs no digest"`
}

type keepModeArg struct {
	KeepMode bool `arg:"keep_mode=False" doc:"take the mode from the source"`
}

// comparisonArgs belong to the steps that compare the file with what is wanted.
type comparisonArgs struct {
	selinuxArgs
	FollowSymlinks function.Opt[bool] `arg:"follow_symlinks=False" doc:"act on the file that a link leads to"`
	private.ShowArg
}

// source returns the options of the source, without a URL or a hash.
func (a givenFileArgs) source(verification verificationArgs) Source {
	return Source{
		Saltenv: a.Saltenv, Insecure: !a.VerifySSL.Or(true),
		SkipVerify: verification.SkipVerify, UseETag: verification.UseETag,
	}
}

// withoutContent returns all that the arguments say of the file but its content.
func (a givenFileArgs) withoutContent(c *function.Call, comparison comparisonArgs) (wantedFile, error) {
	path, err := resolveIfLink(expand(c, a.Name), comparison.FollowSymlinks.Or(true))
	if err != nil {
		return wantedFile{}, err
	}
	perms, err := Owners{a.User, a.Group}.Perms(c.Ctx, value.None)
	if err != nil {
		return wantedFile{}, err
	}

	perms.Mode, err = fileops.ParseMode(a.Mode)
	if err != nil {
		return wantedFile{}, err
	}
	return wantedFile{path: path, perms: perms, attrs: a.Attrs, visibility: diffVisibility(comparison.ShowChanges)}, nil
}

// unrenderedArgs describe content that is still to be fetched and rendered.
type unrenderedArgs struct {
	givenFileArgs
	SourceHash     value.Value `arg:"source_hash" doc:"the source's digest, or where a list of checksums is"`
	SourceHashName value.Value `arg:"source_hash_name" doc:"the source's name in that list"`
	templateArgs
	verificationArgs
	templateKeywords
}

// content returns nil if the arguments name none.
func (a unrenderedArgs) content(c *function.Call) (*fileContent, error) {
	if err := screenKeywords(c, a.Template, a.Source); err != nil {
		return nil, err
	}
	if a.Contents.Set {
		return literal(a.Contents.Value), nil
	}

	options := a.source(a.verificationArgs)
	options.Hash, options.HashName = textOf(a.SourceHash), textOf(a.SourceHashName)
	source, err := options.Choose(c, a.Source)
	if err != nil || source.URL == "" {
		return nil, err
	}

	return source.content(c, expand(c, a.Name), template{
		engine:    a.Template,
		arguments: argumentVars(a.Extra, Owners{a.User, a.Group}, a.Mode, textOrNone(a.Attrs)),
		vars:      templateVars(a.Defaults, a.Context),
	})
}

// getManaged returns its error as text, as Salt does.
func getManaged(c *function.Call, a unrenderedArgs) (value.Value, error) {
	path, hash, err := a.localCopy(c)
	if err != nil {
		return value.Tuple{value.Str(""), value.NewDict(), value.Str(err.Error())}, nil
	}
	return value.Tuple{value.Str(path), hash, value.Str("")}, nil
}

// localCopy returns a file that holds the content, and its digest. Both are empty if the arguments name no content.
func (a unrenderedArgs) localCopy(c *function.Call) (path string, hash *value.Dict, err error) {
	content, err := a.content(c)
	if err != nil || content == nil {
		return "", value.NewDict(), err
	}
	sum, err := content.sum()
	if err != nil {
		return "", nil, err
	}

	if content.file != nil {
		path, err = content.file.Path()
	} else {
		path = filepath.Join(c.Env.CacheDir, "rendered", sum)
		err = fileserver.Store(path, strings.NewReader(content.text))
	}
	return path, hashDict(fetch.Hash{Type: "sha256", Sum: sum}), err
}

type checkManagedArgs struct {
	unrenderedArgs
	keepModeArg
	comparisonArgs
}

func (a checkManagedArgs) changes(c *function.Call) (*value.Dict, error) {
	wanted, err := a.withoutContent(c, a.comparisonArgs)
	if err != nil {
		return nil, err
	}
	wanted.content, err = a.content(c)
	if err != nil {
		return nil, err
	}
	if wanted.content != nil && a.KeepMode {
		wanted.perms.Mode = wanted.content.mode
	}

	work, err := wanted.plan(c)
	if err != nil {
		return nil, err
	}
	return work.changes, nil
}

func checkManagedChanges(c *function.Call, a checkManagedArgs) (value.Value, error) {
	return a.changes(c)
}

func checkManaged(c *function.Call, a checkManagedArgs) (value.Value, error) {
	changes, err := a.changes(c)
	if err != nil {
		return value.Tuple{value.False, value.Str(err.Error())}, nil
	}
	if changes.Len() == 0 {
		return value.Tuple{value.True, value.Str(fmt.Sprintf("The file %s is in the correct state", a.Name))}, nil
	}

	comment := "The following values are set to be changed:\n"
	for key, v := range changes.All() {
		comment += value.Text(key) + ": " + value.Text(v) + "\n"
	}
	return value.Tuple{value.None, value.Str(comment)}, nil
}

// renderedArgs describe content as file.get_managed returned it.
type renderedArgs struct {
	givenFileArgs
	LocalCopy string      `arg:"sfn" doc:"a local copy of the content, as file.get_managed returns it"`
	SourceSum value.Value `arg:"source_sum" doc:"its digest, as file.get_managed returns it"`
	comparisonArgs
}

// content returns nil if the arguments name none.
func (a renderedArgs) content(
	c *function.Call, verification verificationArgs, encoding encodingArgs,
) (*fileContent, error) {
	if a.Contents.Set {
		encoded, err := encoding.encode(a.Contents.Value)
		return literal(encoded), err
	}

	source, err := a.source(verification).Choose(c, a.Source)
	source.URL = cmp.Or(a.LocalCopy, source.URL)
	if err != nil || source.URL == "" {
		return nil, err
	}
	if sum, _ := a.SourceSum.(*value.Dict); sum.Has("hsum") {
		source.Hash = value.Text(sum.At("hsum"))
	}

	hash, err := source.Required(c, "")
	if err != nil {
		return nil, err
	}
	file, err := source.Get(c, hash)
	if err != nil {
		return nil, err
	}

	content := &fileContent{file: file, mode: fileops.UnixMode(file.Mode)}
	content.mode, err = source.keptMode(content)
	return content, err
}

func checkFileMeta(c *function.Call, a renderedArgs) (value.Value, error) {
	wanted, err := a.withoutContent(c, a.comparisonArgs)
	if err != nil {
		return nil, err
	}
	wanted.content, err = a.content(c, verificationArgs{}, encodingArgs{})
	if err != nil {
		return nil, err
	}

	work, err := wanted.plan(c)
	if err != nil {
		return nil, err
	}
	return work.changes, nil
}

type manageFileArgs struct {
	renderedArgs
	retArg
	Backup   value.Value `arg:"backup" doc:"minion or both keeps the old content in the agent's cache"`
	Template value.Value `arg:"template=None" doc:"the engine that rendered the local copy; with one, further keywords draw no warning"`
	DirMode  value.Value `arg:"dir_mode=None" doc:"the mode of the folders that makedirs makes; else it follows from the file's"`
	makedirsArg
	verificationArgs
	keepModeArg
	encodingArgs
	refusedAccessArgs
	_ function.Refused  `arg:"win_perms_reset=False"`
	_ function.NoEffect `arg:"**kwargs" doc:"have no effect: they are for the template, which is rendered already"`
}

type retArg struct {
	Ret value.Value `arg:"ret" doc:"a state's report to add to, or None"`
}

func manageFile(c *function.Call, a manageFileArgs) (value.Value, error) {
	a.User = exceptOnWindows(a.User)
	wanted, err := a.withoutContent(c, a.comparisonArgs)
	if err != nil {
		return nil, err
	}
	wanted.parents, wanted.backup = a.makedirsArg, keepsBackup(c, a.Backup)
	wanted.dirMode, err = fileops.ParseMode(a.DirMode)
	if err != nil {
		return nil, err
	}

	if err := screenKeywords(c, textOf(a.Template), a.Source); err != nil {
		return nil, err
	}
	wanted.content, err = a.content(c, a.verificationArgs, a.encodingArgs)
	if err != nil {
		return nil, err
	}
	if wanted.content != nil && a.KeepMode {
		wanted.perms.Mode = wanted.content.mode
	}

	work, err := wanted.plan(c)
	if err != nil {
		return nil, err
	}
	comment := fmt.Sprintf("File %s updated", a.Name)
	if work.changes.Len() == 0 {
		comment = fmt.Sprintf("File %s is in the correct state", a.Name)
	}
	return work.applyAndReport(c, expand(c, a.Name), comment, a.Ret)
}
