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

const checkParams = "name:str, source, source_hash, source_hash_name, user, group, mode, attrs:str, template:str, context:dict, defaults:dict, saltenv:str, contents:str=None, skip_verify:bool=False, "

// These are the steps of the file.managed state, which Salt also offers one by one.
var manageFunctions = []function.Function{
	{Name: "file.source_list", Params: "source, source_hash, saltenv:str", OldRun: sourceList, Doc: "Return the first of some sources that exists, and its hash."},
	{Name: "file.apply_template_on_contents", Params: "contents:str, template:str, context:dict, defaults:dict, saltenv:str", OldRun: applyTemplate, Doc: "Render text as a template."},
	{Name: "file.get_diff", OldRun: getDiff, Doc: "Return the diff of two files, which may be any kind of source.",
		Params: "file1:str, file2:str, saltenv:str='base', show_filenames:bool=True, show_changes:bool=True, template:bool=False, source_hash_file1:str=None, source_hash_file2:str=None"},
	{Name: "file.get_managed", OldRun: getManaged, Doc: "Fetch and render a source, and return a local copy's path, its digest and any error.",
		Params: "name:str, template:str, source, source_hash, source_hash_name, user, group, mode, attrs:str, saltenv:str, context:dict, defaults:dict, skip_verify:bool=False, verify_ssl:bool=True, use_etag:bool=False, " + TemplateKeywords},
	{Name: "file.check_managed", OldRun: checkManaged, Doc: "Return whether a managed file is right, and a comment.",
		Params: checkParams + selinuxParams + ", follow_symlinks:bool=False, *, verify_ssl:bool=True, use_etag:bool=False, " + ShowParam + ", " + TemplateKeywords},
	{Name: "file.check_managed_changes", OldRun: plannedChanges, Doc: "Return what would change in a managed file.",
		Params: checkParams + "keep_mode:bool=False, " + selinuxParams + ", verify_ssl:bool=True, follow_symlinks:bool=False, *, use_etag:bool=False, " + ShowParam + ", " + TemplateKeywords},
	{Name: "file.check_file_meta", OldRun: plannedChanges, Doc: "Return how a file differs from a local copy or a source, and from the given owners and mode.",
		Params: "name:str, sfn:str, source, source_sum, user, group, mode, attrs:str, saltenv:str, contents:str=None, " + selinuxParams + ", verify_ssl:bool=True, follow_symlinks:bool=False, *, " + ShowParam},
	{Name: "file.manage_file", OldRun: manageFile, Doc: "Give a file the content of a local copy, a source or some text, and the given owners and mode.",
		Params: "name:str, sfn:str, ret, source, source_sum, user, group, mode, attrs:str, saltenv:str, backup, makedirs:bool=False, template=None, show_changes:bool=True, contents:str=None, dir_mode=None, " +
			"follow_symlinks:bool=True, skip_verify:bool=False, keep_mode:bool=False, encoding:str=None, encoding_errors:str='strict', " + selinuxParams + ", verify_ssl:bool=True, use_etag:bool=False, " +
			"*, !win_owner=None, !win_perms=None, !win_deny_perms=None, !win_inheritance=True, !win_perms_reset=False, " + TemplateKeywords},
}

func sourceList(c *function.Call) (value.Value, error) {
	source, err := ChooseSource(c, c.Str("saltenv"))
	hash := c.Value("source_hash")
	if source.Hash != text(c, "source_hash") {
		hash = value.Str(source.Hash)
	}
	return value.Tuple{value.Str(source.URL), hash}, err
}

func applyTemplate(c *function.Call) (value.Value, error) {
	rendered, err := render.Template(c, c.Str("template"), render.Source{Content: []byte(c.Str("contents")), Saltenv: c.Str("saltenv"), Vars: TemplateVars(c)})
	return value.Str(rendered), err
}

func getDiff(c *function.Call) (value.Value, error) {
	var names, heads, sums [2]string
	withheld := false
	for i, param := range []string{"file1", "file2"} {
		source := Source{URL: Path(c, param), Saltenv: c.Str("saltenv"), Hash: c.Str("source_hash_" + param)}
		file, err := source.Fetch(c)
		if err != nil {
			return nil, err
		}
		if path, err := fetch.LocalPath(source.URL); err == nil && source.IsLocal() && !fetch.IsCachedCopy(c, source.URL) {
			withheld = withheld || private.Withholds(c, path, fileops.Perms{})
		}

		var pathErr, sumErr error
		if c.Bool("show_filenames") {
			names[i], pathErr = file.Path()
		}
		sums[i], sumErr = file.Sum("sha256")
		if heads[i], err = head(file.Open()); cmp.Or(pathErr, sumErr, err) != nil {
			return nil, cmp.Or(pathErr, sumErr, err)
		}
	}
	switch {
	case sums[0] == sums[1]:
		return value.Str(""), nil
	case c.Bool("template") && value.Truth(c.Env.Opts.At("obfuscate_templates")):
		return value.Str(obfuscatedDiff), nil
	case !c.Bool("show_changes"):
		return value.Str(HiddenDiff), nil
	case withheld:
		return value.Str(private.Placeholder), nil
	}
	return value.Str(describeChange(names[0], heads[0], names[1], heads[1])), nil
}

// givenContent returns the content that the arguments describe, or nil if they name none.
func givenContent(c *function.Call) (*Content, error) {
	if err := ScreenKeywords(c); err != nil {
		return nil, err
	}
	if contents := c.Optional("contents"); !value.IsNone(contents) {
		encoded, err := Encode(c, value.Text(contents))
		return Literal(encoded), err
	}
	source, err := ChooseSource(c, c.Str("saltenv"))
	if source.URL = cmp.Or(text(c, "sfn"), source.URL); err != nil || source.URL == "" {
		return nil, err
	}
	if !c.Declares("sfn") {
		return source.Content(c, Path(c, "name"), TemplateVars(c))
	}
	// The content is rendered already, and its digest comes as get_managed returned it.
	if sum, _ := c.Value("source_sum").(*value.Dict); sum.Has("hsum") {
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

	content := &Content{file: file, Mode: fileops.UnixMode(file.Mode)}
	content.Mode, err = source.KeptMode(content)
	return content, err
}

func getManaged(c *function.Call) (value.Value, error) {
	content, err := givenContent(c)
	var path, sum string
	if err == nil && content != nil {
		if sum, err = content.sum(); err == nil {
			path, err = content.localCopy(c, sum)
		}
	}
	switch {
	case err != nil:
		return value.Tuple{value.Str(""), value.NewDict(), value.Str(err.Error())}, nil
	case content == nil:
		return value.Tuple{value.Str(""), value.NewDict(), value.Str("")}, nil
	}
	return value.Tuple{value.Str(path), hashDict(fetch.Hash{Type: "sha256", Sum: sum}), value.Str("")}, nil
}

func (c *Content) localCopy(call *function.Call, sum string) (string, error) {
	if c.file != nil {
		return c.file.Path()
	}
	path := filepath.Join(call.Env.CacheDir, "rendered", sum)
	return path, fileserver.Store(path, strings.NewReader(c.text))
}

func givenWork(c *function.Call) (*Work, error) {
	wanted, err := WantedAt(c, Path(c, "name"))
	if err != nil {
		return nil, err
	}
	if wanted.Perms.Mode, err = fileops.ParseMode(c.Value("mode")); err != nil {
		return nil, err
	}
	if wanted.Content, err = givenContent(c); err != nil {
		return nil, err
	}
	if wanted.Content != nil && value.Truth(c.Optional("keep_mode")) {
		wanted.Perms.Mode = wanted.Content.Mode
	}
	return wanted.Plan(c)
}

func plannedChanges(c *function.Call) (value.Value, error) {
	work, err := givenWork(c)
	if err != nil {
		return nil, err
	}
	return work.Changes, nil
}

func checkManaged(c *function.Call) (value.Value, error) {
	work, err := givenWork(c)
	if err != nil {
		return value.Tuple{value.False, value.Str(err.Error())}, nil
	}
	if work.Changes.Len() == 0 {
		return value.Tuple{value.True, value.Str(fmt.Sprintf("The file %s is in the correct state", c.Str("name")))}, nil
	}
	comment := "The following values are set to be changed:\n"
	for key, v := range work.Changes.All() {
		comment += value.Text(key) + ": " + value.Text(v) + "\n"
	}
	return value.Tuple{value.None, value.Str(comment)}, nil
}

func manageFile(c *function.Call) (value.Value, error) {
	work, err := givenWork(c)
	if err != nil {
		return nil, err
	}
	if work.Changes.Len() == 0 {
		return work.carryOut(c, fmt.Sprintf("File %s is in the correct state", c.Str("name")))
	}
	return work.carryOut(c, fmt.Sprintf("File %s updated", c.Str("name")))
}
