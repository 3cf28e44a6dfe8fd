// Package virtualenv makes Python's virtual environments.
package virtualenv

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/file"
	"github.com/brinemesh/brine/internal/builtin/pip"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
)

// CreateParams declares the arguments that Create reads.
const CreateParams = "venv_bin:str=None, system_site_packages:bool=False, ~distribute=False(setuptools has replaced it), clear:bool=False, python:str=None, extra_search_dir:list=None, " +
	"never_download:bool=None, prompt:str=None, ~pip=False(every environment has pip), symlinks:bool=None, upgrade:bool=None, user:str=None, ~use_vt=False(the output is returned either way)"

var functions = []function.Function{
	{Name: "virtualenv.create", Params: "path:str, " + CreateParams + ", ~saltenv=None(nothing is fetched), *, env=None, **kwargs", OldRun: create,
		Doc: "Make a virtual environment, and return the tool's output and exit status.\n\nThe tool is venv_bin, or virtualenv, or where that is missing Python's venv module."},
	{Name: "virtualenv.get_site_packages", Params: "venv:str", ReadOnly: true, OldRun: sitePackages, Doc: "Return the folder of an environment's packages."},
}

// tool returns the command that makes environments, and whether that is Python's own.
func tool(c *function.Call) (command []string, isVenv bool, err error) {
	program := c.Str("venv_bin")
	if program == "" {
		pillar, err := c.Pillar()
		if err != nil {
			return nil, false, err
		}
		fromOpts, _ := c.Env.Opts.At("venv_bin").(value.Str)
		fromPillar, _ := pillar.At("venv_bin").(value.Str)
		program = string(cmp.Or(fromOpts, fromPillar))
	}
	if _, found := process.Which("virtualenv"); program == "venv" || program == "" && !found {
		return []string{cmp.Or(c.Str("python"), "python3"), "-m", "venv"}, true, nil
	}
	command = []string{cmp.Or(program, "virtualenv")}
	if isVenv = strings.Contains(program, "pyvenv"); c.Str("python") != "" {
		command = append(command, "--python="+c.Str("python"))
	}
	return command, isVenv, nil
}

// Create makes an environment as the call's arguments say, and returns what cmd.run_all does.
func Create(c *function.Call, path string) (*value.Dict, error) {
	if !filepath.IsAbs(path) {
		return nil, function.BadArgument("the environment needs an absolute path")
	}
	command, isVenv, err := tool(c)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"system_site_packages", "clear", "symlinks", "upgrade", "never_download"} {
		if c.Bool(name) && (name != "never_download" || !isVenv) { // venv never downloads
			command = append(command, "--"+strings.ReplaceAll(name, "_", "-"))
		}
	}
	for folder := range strings.FieldsFuncSeq(strings.Join(c.Strings("extra_search_dir"), ","), func(r rune) bool { return r == ',' }) {
		command = append(command, "--extra-search-dir="+strings.TrimSpace(folder))
	}
	if c.Str("prompt") != "" {
		command = append(command, "--prompt="+c.Str("prompt"))
	}

	options := value.NewDict().Set("runas", c.Value("user"))
	if _, isSaltenv := c.Value("env").(value.Str); !isSaltenv {
		options.Set("env", c.Value("env"))
	}
	return file.RunTool(c, append(command, path), options)
}

func create(c *function.Call) (value.Value, error) {
	result, err := Create(c, c.Str("path"))
	if file.ToolFailed(result) {
		c.Retcode = function.RetcodeFailed
	}
	return result, err
}

// Python runs an environment's interpreter as a user, who may be None, and returns what it prints.
func Python(c *function.Call, path string, user value.Value, args ...string) (string, error) {
	python := pip.Interpreter(path)
	if python == "" {
		return "", fmt.Errorf("%s is not a virtual environment", path)
	}
	return pip.Printed(file.RunTool(c, append([]string{python}, args...), value.NewDict().Set("runas", user)))
}

func sitePackages(c *function.Call) (value.Value, error) {
	folder, err := Python(c, c.Str("venv"), value.None, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))")
	return value.Str(folder), err
}
