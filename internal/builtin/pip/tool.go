package pip

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/file"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Pip is the pip of one Python environment.
type Pip struct {
	call    *function.Call
	command []string
	// options are those of cmd.run_all.
	options *value.Dict
}

func optionalText(c *function.Call, name string) string {
	text, _ := c.Optional(name).(value.Str)
	return string(text)
}

// Interpreter returns the Python of an environment's folder, or "".
func Interpreter(folder string) string {
	for _, name := range []string{"bin/python", "python", "Scripts/python.exe", "python.exe"} {
		if path := filepath.Join(folder, name); fileops.IsFile(path) {
			return path
		}
	}
	return ""
}

// Open finds the pip that the argument bin_env names. It heeds user, cwd and env_vars too.
func Open(c *function.Call) (*Pip, error) {
	return OpenAt(c, cmp.Or(c.Str("bin_env"), optionalText(c, "pip_bin")))
}

// OpenAt is Open for an environment's folder, a Python or a pip. Empty means the system's.
func OpenAt(c *function.Call, place string) (*Pip, error) {
	env := value.NewDict().Set("PIP_DISABLE_PIP_VERSION_CHECK", value.Str("1")).Set("PIP_NO_INPUT", value.Str("1"))
	program := ""
	switch {
	case fileops.IsDir(place):
		program = Interpreter(place)
		env.Set("VIRTUAL_ENV", value.Str(place))
	case place != "":
		program, _ = process.Which(place)
	default:
		for _, name := range []string{"python", "python3", "pip", "pip3"} { // the last that exists
			if path, found := process.Which(name); found {
				program = path
			}
		}
	}
	if program == "" {
		return nil, fmt.Errorf("there is no pip or Python at %s", cmp.Or(place, "any folder of the PATH"))
	}
	p := &Pip{call: c, command: []string{program}}
	if name := filepath.Base(program); strings.Contains(name, "python") || strings.HasPrefix(name, "pypy") {
		p.command = append(p.command, "-m", "pip")
	}
	variables, _ := c.Optional("env_vars").(*value.Dict)
	p.options = value.NewDict().Set("env", env.Update(variables)).Set("runas", c.Optional("user")).Set("cwd", c.Optional("cwd")).
		Set("ignore_retcode", value.True).Set("output_loglevel", value.Str("quiet")) // an index's URL may hold a password
	return p, nil
}

// run returns what cmd.run_all does.
func (p *Pip) run(args ...string) (*value.Dict, error) {
	env, _ := p.options.At("env").(*value.Dict)
	env = env.Copy()
	args = moveLogins(args, env)
	return file.RunTool(p.call, slices.Concat(p.command, args), p.options.Copy().Set("env", env))
}

// moveLogins returns args without the options whose address has a login. They go into env, which no process list shows.
func moveLogins(args []string, env *value.Dict) (rest []string) {
	if slices.Contains(args, "--isolated") { // pip then reads no variables
		return args
	}

	variables := map[string]string{
		"--index-url": "PIP_INDEX_URL", "--extra-index-url": "PIP_EXTRA_INDEX_URL",
		"--find-links": "PIP_FIND_LINKS", "--proxy": "PIP_PROXY",
	}
	moved := map[string][]string{}
	for _, arg := range args {
		option, address, _ := strings.Cut(arg, "=")
		if name := variables[option]; name != "" && strings.Contains(address, "@") {
			moved[name] = append(moved[name], address)
			env.Set(name, value.Str(strings.Join(moved[name], " ")))
		} else {
			rest = append(rest, arg)
		}
	}
	return rest
}

// Printed returns the output of a result of cmd.run_all, or an error if it failed.
func Printed(result *value.Dict, err error) (string, error) {
	if err == nil && file.ToolFailed(result) {
		complaint := cmp.Or(value.Text(result.At("stderr")), value.Text(result.At("stdout")))
		err = fmt.Errorf("the command exited with status %s: %s", value.Text(result.At("retcode")), complaint)
	}
	return value.Text(result.At("stdout")), err
}

// Package is one that is installed.
type Package struct {
	Name, Version string
	// Latest and LatestType are known only to Outdated.
	Latest     string `json:"latest_version"`
	LatestType string `json:"latest_filetype"`
}

// Packages is a list of them.
type Packages []Package

// Find returns the package of that name, however it is spelt.
func (all Packages) Find(name string) (Package, bool) {
	at := slices.IndexFunc(all, func(p Package) bool { return Canonical(p.Name) == Canonical(name) })
	if at < 0 {
		return Package{}, false
	}
	return all[at], true
}

func (p *Pip) list(flags ...string) (packages Packages, err error) {
	output, err := Printed(p.run(append([]string{"list", "--format=json"}, flags...)...))
	if err != nil {
		return nil, fmt.Errorf("list the Python packages: %w", err)
	}
	if json.NewDecoder(strings.NewReader(output)).Decode(&packages) != nil {
		return nil, errors.New("pip's list of packages is not JSON; brine needs pip 9 or later")
	}
	return packages, nil
}

// Installed returns the environment's packages, or those in the folder that the argument target names.
func (p *Pip) Installed() (Packages, error) {
	if target := optionalText(p.call, "target"); target != "" {
		return p.list("--path=" + target)
	}
	return p.list()
}

// Outdated returns the packages of which the index has a newer version.
func (p *Pip) Outdated() (Packages, error) { return p.list("--outdated") }

// Freeze returns the installed packages as requirements.
func (p *Pip) Freeze() ([]string, error) {
	output, err := Printed(p.run("freeze", "--all"))
	return strings.FieldsFunc(output, func(r rune) bool { return r == '\n' || r == '\r' }), err
}

// Upgrade upgrades packages one by one, and returns the changes even if some fail.
func (p *Pip) Upgrade(outdated Packages) (*value.Dict, error) {
	before, err := p.Installed()
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, old := range outdated {
		_, err := Printed(p.run("install", "--upgrade", "--", old.Name))
		failures = append(failures, err)
	}
	after, err := p.Installed()
	changes := value.NewDict()
	for _, now := range after {
		if old, _ := before.Find(now.Name); old.Version != now.Version {
			changes.Set(now.Name, value.NewDict().Set("old", value.Str(old.Version)).Set("new", value.Str(now.Version)))
		}
	}

	failure := errors.Join(append(failures, err)...)
	for _, old := range outdated {
		if failure == nil && !changes.Has(old.Name) {
			failure = fmt.Errorf("pip reported success, but %s is still at %s", old.Name, old.Version)
		}
	}
	return changes, failure
}
