package file

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/brinemesh/brine/internal/builtin/internal/access"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/winacl"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// The runs of parameters that several states share.
const (
	windowsParams = "!win_owner=None, !win_perms=None, !win_deny_perms=None, "
	// beaconParams are keywords that Salt's engine acts on for a file or a folder.
	beaconParams = "!beacon=False, !beacon_data=None, "
)

var stateFunctions = slices.Concat(pathFunctionsState, editFunctionsState)

// pathFunctions keep whole files, folders and links.
var pathFunctionsState = []state.Function{
	{Name: "file.managed", OldPlan: at(withAccess(winacl.File, managed)), Doc: "Keep a file's content, owners and mode.\n\nThe content comes from source, which may be a template, or from contents, contents_pillar or contents_grains.",
		Params: "name:str, source=None, source_hash:str='', source_hash_name:str=None, keep_source:bool=True, user=None, group=None, mode=None, attrs:str=None, template=None, " +
			"makedirs:bool=False, dir_mode=None, context:dict=None, replace:bool=True, defaults:dict=None, backup='', show_changes:bool=True, create:bool=True, contents=None, " +
			"tmp_dir:str='', tmp_ext:str='', contents_pillar=None, contents_grains=None, contents_newline:bool=True, contents_delimiter:str=':', encoding:str=None, " +
			"encoding_errors:str='strict', allow_empty:bool=True, follow_symlinks:bool=True, check_cmd:list=None, skip_verify:bool=False, !selinux=None, " +
			access.Params + ", verify_ssl:bool=True, use_etag:bool=False, *, owner=None, show_diff:bool=True, file_mode=None, " + beaconParams + TemplateKeywords},
	{Name: "file.directory", OldPlan: at(withAccess(winacl.Folder, directory)), Doc: "Keep a folder, and with recurse the owners and modes of all below it.\n\nclean removes what no required file state manages.",
		Params: "name:str, user=None, group=None, recurse=None, max_depth:int=None, dir_mode=None, file_mode=None, makedirs:bool=False, clean:bool=False, require:list=None, " +
			"exclude_pat:list=None, follow_symlinks:bool=False, force:bool=False, backupname:str=None, allow_symlink:bool=True, children_only:bool=False, " +
			access.Params + ", *, mode=None, owner=None, " + beaconParams + "**kwargs"},
	{Name: "file.recurse", OldPlan: at(recurse), Doc: "Keep a copy of a folder of the file server.",
		Params: "name:str, source, keep_source:bool=True, clean:bool=False, require:list=None, user=None, group=None, dir_mode=None, file_mode=None, sym_mode=None, template=None, " +
			"context:dict=None, replace:bool=True, defaults:dict=None, include_empty:bool=False, backup='', include_pat:list=None, exclude_pat:list=None, maxdepth:int=None, " +
			"keep_symlinks:bool=False, force_symlinks:bool=False, " + windowsParams + "!win_inheritance=True, *, owner=None, mode=None, " +
			"~makedirs=True(missing folders are always made), check_cmd=None, tmp_dir:str='', tmp_ext:str='', attrs:str=None, create:bool=True, follow_symlinks:bool=True, " +
			"show_changes:bool=True, show_diff:bool=True, encoding:str=None, encoding_errors:str='strict', !selinux=None, " + TemplateKeywords},
	{Name: "file.absent", Params: "name:str, **kwargs", OldPlan: at(absent), Doc: "Remove a file, a link or a whole tree."},
	{Name: "file.symlink", OldPlan: at(symlinkState), Doc: "Keep a symbolic link.\n\nIt takes the place of a file or folder only with force, atomic or backupname.",
		Params: "name:str, target:str, force:bool=False, backupname:str=None, makedirs:bool=False, user=None, group=None, mode=None, " + windowsParams +
			"!win_inheritance=None, atomic:bool=False, disallow_copy_and_unlink:bool=False, inherit_user_and_group:bool=False, *, owner=None, **kwargs"},
	{Name: "file.hardlink", Params: "name:str, target:str, force:bool=False, makedirs:bool=False, user=None, group=None, dir_mode=None, *, owner=None, **kwargs", OldPlan: at(hardlink), Doc: "Keep a hard link."},
	{Name: "file.exists", Params: "name:str, **kwargs", OldPlan: presence(true), Doc: "Fail unless a path exists."},
	{Name: "file.missing", Params: "name:str, **kwargs", OldPlan: presence(false), Doc: "Fail if a path exists."},
	{Name: "file.touch", Params: "name:str, atime:float=None, mtime:float=None, makedirs:bool=False", OldPlan: at(touchState), Doc: "Set a file's times on every run, and make it if it is missing."},
	{Name: "file.copy", OldPlan: at(copyPathState), Doc: "Copy a local file or tree, unless the copy exists and force is not set.",
		Params: "name:str, source:str, force:bool=False, makedirs:bool=False, preserve:bool=False, user=None, group=None, mode=None, dir_mode=None, subdir:bool=False, *, owner=None, **kwargs"},
	{Name: "file.rename", Params: "name:str, source:str, force:bool=False, makedirs:bool=False, **kwargs", OldPlan: renameState, Doc: "Move a local file or tree, if it is still at source."},
	{Name: "file.patch", OldPlan: at(patchState), Doc: "Apply a patch to a file or folder, unless it is applied already.",
		Params: "name:str, source=None, source_hash:str=None, source_hash_name:str=None, skip_verify:bool=False, template=None, context:dict=None, defaults:dict=None, options='', " +
			"reject_file:str=None, strip:int=None, saltenv=None, *, " + ShowParam + ", " + TemplateKeywords},
	{Name: "file.tidied", OldPlan: at(tidied), Doc: "Remove the old or large files below a folder.",
		Params: "name:str, age:int=0, matches:list=None, rmdirs:bool=False, size=0, exclude:list=None, full_path_match:bool=False, followlinks:bool=False, time_comparison:str='atime', " +
			"age_size_logical_operator:str='OR', age_size_only:str=None, rmlinks:bool=True, **kwargs"},
	{Name: "file.pruned", Params: "name:str, recurse:bool=False, ignore_errors:bool=False, older_than:int=None", OldPlan: at(pruned), Doc: "Remove a folder if it is empty, and with recurse the empty ones below it."},
	{Name: "file.retention_schedule", Params: "name:str, retain:dict, strptime_format:str=None, !timezone=None", OldPlan: at(retentionSchedule), Doc: "Thin out the dated files in a folder."},
	{Name: "file.decode", Params: "name:str, encoded_data:str=None, contents_pillar:str=None, !encoding_type='base64', checksum:str='md5'", OldPlan: at(decode), Doc: "Keep a file whose content is given in base64."},
	{Name: "file.mknod", Params: NodeParams, Platforms: []string{"linux", "darwin"}, OldPlan: mknodState, Doc: "Keep a character device (c), a block device (b) or a named pipe (p)."},
	{Name: "file.cached", Params: "name:str, source_hash:str='', source_hash_name:str=None, skip_verify:bool=False, saltenv='base', use_etag:bool=False", OldPlan: cached, Doc: "Keep a source in the agent's cache."},
	{Name: "file.not_cached", Params: "name:str, saltenv='base'", OldPlan: notCached, Doc: "Remove a source from the agent's cache."},
}

// pathPlanner plans a state whose name is an absolute path.
type pathPlanner func(c *state.Call, path string) (state.Plan, error)

func at(plan pathPlanner) state.OldPlanner {
	return func(c *state.Call) (state.Plan, error) {
		path := Path(&c.Call, "name")
		if !filepath.IsAbs(path) {
			return state.Plan{}, fmt.Errorf("the name '%s' is not an absolute path", path)
		}
		if runtime.GOOS == "windows" {
			if err := reviewUnixArguments(c); err != nil {
				return state.Plan{}, err
			}
		}
		return plan(c, path)
	}
}

func withAccess(kind winacl.Kind, planner pathPlanner) pathPlanner {
	return func(c *state.Call, path string) (state.Plan, error) {
		wanted, accessErr := access.Of(c, kind)
		plan, err := planner(c, path)
		if err = cmp.Or(err, accessErr); err != nil || wanted == nil {
			return plan, err
		}
		return access.Add(plan, wanted, path, fileops.Exists(path))
	}
}

// reviewUnixArguments refuses what Salt refuses on Windows, and warns of what it ignores.
func reviewUnixArguments(c *state.Call) error {
	for _, name := range []string{"mode", "attrs"} {
		if c.Declares(name) && c.Has(name) {
			return fmt.Errorf("the '%s' option is not supported on Windows", name)
		}
	}
	for _, name := range []string{"group", "dir_mode", "file_mode"} {
		if c.Declares(name) && c.Has(name) {
			c.Warn("The '%s' argument is ignored on Windows.", name)
		}
	}
	return nil
}

func unchanged(format string, args ...any) (state.Plan, error) {
	return state.Unchanged(fmt.Sprintf(format, args...)), nil
}

func refuse(format string, args ...any) (state.Plan, error) {
	return state.Plan{}, fmt.Errorf(format, args...)
}

// step is a change that either happens whole or fails, with what a test and a real run report of it.
type step struct {
	will, did       string
	predicted, made *value.Dict
}

func (s step) by(apply func() error) (state.Plan, error) {
	return state.Change(s.will, s.predicted, func() (state.Report, error) {
		if err := apply(); err != nil {
			return state.Report{}, err
		}
		return state.Done(s.did, s.made), nil
	}), nil
}

func change(key, text string) *value.Dict { return value.NewDict().Set(key, value.Str(text)) }

// requireOwners fails if an account is missing, except in a test, where an earlier state may add it.
func requireOwners(c *state.Call, perms fileops.Perms) error {
	if c.Test {
		return nil
	}
	return perms.Check()
}

// ensureParent makes the folder that holds path, if the argument makedirs allows that.
func ensureParent(c *state.Call, path string, perms fileops.Perms) error {
	dir := filepath.Dir(path)
	if !c.Bool("makedirs") && !fileops.IsDir(dir) {
		return fmt.Errorf("the parent directory %s is not present: set makedirs to True", dir)
	}
	return fileops.MakeDirs(dir, perms)
}
