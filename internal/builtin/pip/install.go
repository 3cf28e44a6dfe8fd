package pip

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

// InstallParams declares the arguments that Install reads. Those marked unsupported are gone from pip itself.
const InstallParams = "requirements:list=None, bin_env:str=None, !use_wheel=False, !no_use_wheel=False, log:str=None, proxy=None, timeout:str=None, editable:list=None, " +
	"find_links:list=None, index_url:str=None, extra_index_url:list=None, no_index:bool=False, !mirrors=None, !build=None, target:str=None, !download=None, download_cache:str=None, " +
	"source:str=None, upgrade:bool=False, force_reinstall:bool=False, ignore_installed:bool=False, exists_action:str=None, no_deps:bool=False, !no_install=False, !no_download=False, " +
	"global_options:list=None, install_options:list=None, user:str=None, cwd:str=None, pre_releases:bool=False, cert:str=None, !allow_all_external=False, !allow_external=None, " +
	"!allow_unverified=None, !process_dependency_links=False, saltenv:str=None, env_vars:dict=None, ~use_vt=False(the output is returned either way), trusted_host:list=None, no_cache_dir:bool=False, " +
	"extra_args:list=None, cache_dir:str=None, no_binary:list=None, " +
	"~disable_version_check=False(pip never checks its own version), **kwargs"

// flagNames pairs each argument with pip's option for it.
const flagNames = `log:log proxy:proxy timeout:timeout editable:editable find_links:find-links index_url:index-url extra_index_url:extra-index-url
	no_index:no-index target:target download_cache:cache-dir source:src upgrade:upgrade force_reinstall:force-reinstall ignore_installed:ignore-installed
	exists_action:exists-action no_deps:no-deps global_options:global-option install_options:install-option pre_releases:pre cert:cert
	trusted_host:trusted-host no_cache_dir:no-cache-dir cache_dir:cache-dir no_binary:no-binary`

// items returns a list argument's texts. A lone text may hold several, with commas between them.
func items(v value.Value) (texts []string) {
	list, isList := value.Sequence(v)
	if !isList && value.Truth(v) {
		list = []value.Value{v}
	}
	for _, item := range list {
		if value.Truth(item) {
			texts = append(texts, value.Text(item))
		}
	}
	if len(texts) == 1 {
		texts = strings.Split(texts[0], ",")
	}
	for i := range texts {
		texts[i] = strings.TrimSpace(texts[i])
	}
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

// flags returns pip's options for the call's arguments. virtualenv.managed puts pip_ before some of their names.
func flags(c *function.Call) (all []string) {
	for pair := range strings.FieldsSeq(flagNames) {
		name, flag, _ := strings.Cut(pair, ":")
		if c.Declares("pip_" + name) {
			name = "pip_" + name
		}
		switch v := c.Optional(name).(type) {
		case value.Bool:
			if v {
				all = append(all, "--"+flag)
			}
		case value.Str:
			if v != "" {
				all = append(all, "--"+flag+"="+string(v))
			}
		default:
			for _, item := range items(v) {
				all = append(all, "--"+flag+"="+item)
			}
		}
	}
	extras, _ := value.Sequence(c.Optional("extra_args"))
	for _, extra := range extras {
		pairs, isDict := extra.(*value.Dict)
		if !isDict {
			all = append(all, value.Text(extra))
		}
		for flag, v := range pairs.All() {
			all = append(all, value.Text(flag), value.Text(v))
		}
	}
	return all
}

// Requirements reads a list of packages, or a text with commas between them.
func Requirements(v value.Value) (all []Requirement, err error) {
	list, isList := value.Sequence(v)
	var texts []string
	for _, item := range list {
		pairs, isDict := item.(*value.Dict)
		if !isDict {
			texts = append(texts, value.Text(item))
		}
		for name, comparison := range pairs.All() {
			texts = append(texts, value.Text(name)+" "+value.Text(comparison))
		}
	}
	if !isList {
		for _, part := range items(v) {
			// A comma also stands between comparisons, and between extras.
			if last := len(texts) - 1; last >= 0 && (strings.ContainsAny(part[:1], "<>=!~") || strings.Count(texts[last], "[") > strings.Count(texts[last], "]")) {
				texts[last] += "," + part
			} else {
				texts = append(texts, part)
			}
		}
	}
	all = make([]Requirement, len(texts))
	for i, text := range texts {
		if all[i], err = ParseRequirement(text); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Install runs pip install for packages and the call's other arguments, and returns what cmd.run_all does.
func (p *Pip) Install(packages []Requirement, saltenv string) (*value.Dict, error) {
	return p.perform([]string{"install"}, packages, saltenv)
}

// WouldInstall asks pip whether Install would change anything. It says yes if pip is too old to tell, or fails.
func (p *Pip) WouldInstall(packages []Requirement, saltenv string) bool {
	if value.Truth(p.call.Optional("editable")) { // even a dry run would check it out
		return true
	}
	output, err := Printed(p.perform([]string{"install", "--dry-run"}, packages, saltenv))
	return err != nil || strings.Contains(output, "Would install ")
}

// Uninstall runs pip uninstall, and returns what cmd.run_all does.
func (p *Pip) Uninstall(packages []Requirement, saltenv string) (*value.Dict, error) {
	return p.perform([]string{"uninstall", "--yes"}, packages, saltenv)
}

func (p *Pip) perform(args []string, packages []Requirement, saltenv string) (*value.Dict, error) {
	for _, source := range items(p.call.Optional("requirements")) {
		if strings.HasPrefix(source, "salt://") {
			folder, err := os.MkdirTemp("", "brine-pip-")
			if err != nil {
				return nil, err
			}
			defer os.RemoveAll(folder)
			if source, err = p.stage(folder, source, saltenv); err != nil {
				return nil, fmt.Errorf("fetch the requirements: %w", err)
			}
		}
		args = append(args, "--requirement="+source)
	}
	args = slices.Concat(args, flags(p.call), []string{"--"})
	for _, r := range packages {
		args = append(args, r.Text)
	}
	return p.run(args...)
}

// stage copies a salt:// file of requirements, and those that it includes, to a folder that only pip's user can read.
func (p *Pip) stage(folder, source, saltenv string) (string, error) {
	name, query, _ := strings.Cut(strings.TrimPrefix(source, "salt://"), "?")
	if query != "" {
		query = "?" + query
	}
	user := p.call.Optional("user")
	if !value.Truth(user) {
		user = value.Str(systool.User(p.call.Ctx))
	}
	perms, err := fileops.NewPerms(p.call.Ctx, user, value.None, value.None)
	if err != nil {
		return "", err
	}
	first := path.Clean("/" + name)
	for queue := []string{first}; len(queue) > 0; queue = queue[1:] {
		copied := filepath.Join(folder, queue[0])
		if fileops.Exists(copied) {
			continue
		}
		found, err := fetch.Get(p.call, fetch.Request{URL: "salt:/" + queue[0] + query, Saltenv: saltenv})
		if err != nil {
			return "", err
		}
		text, err := found.Bytes()
		if err == nil {
			err = fileops.MakeDirs(filepath.Dir(copied), perms)
		}
		if err == nil {
			err = fileops.Replace(copied, strings.NewReader(string(text)), perms)
		}
		if err != nil {
			return "", err
		}
		for _, included := range includes(string(text)) {
			queue = append(queue, path.Join(path.Dir(queue[0]), included))
		}
	}
	return filepath.Join(folder, first), perms.Apply(folder)
}

// includes returns the relative paths that a file of requirements includes.
func includes(text string) (paths []string) {
	for _, line := range linefile.SplitLines(text) {
		words := strings.Fields(strings.Replace(line, "=", " ", 1))
		if len(words) > 1 && slices.Contains([]string{"-r", "--requirement", "-c", "--constraint"}, words[0]) && !path.IsAbs(words[1]) && !strings.Contains(words[1], "://") {
			paths = append(paths, words[1])
		}
	}
	return paths
}
