package pip

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Config says which pip runs, and how. Every field may be empty.
type Config struct {
	// Location is an environment's folder, a Python or a pip. Empty means the system's.
	Location string
	// User replaces a state's runas.
	User string
	Cwd  string
	Env  *value.Dict
	// Target is a folder whose packages count as the installed ones.
	Target string
}

// Pip is the pip of one Python environment.
type Pip struct {
	call    *function.Call
	config  Config
	command []string
	env     *value.Dict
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

// Open finds a pip.
func Open(c *function.Call, config Config) (*Pip, error) {
	program := findProgram(c.Ctx, config.Location)
	if program == "" {
		return nil, fmt.Errorf("there is no pip or Python at %s", cmp.Or(config.Location, "any folder of the PATH"))
	}
	command := []string{program}
	if name := filepath.Base(program); strings.Contains(name, "python") || strings.HasPrefix(name, "pypy") {
		command = append(command, "-m", "pip")
	}

	env := value.NewDict().Set("PIP_DISABLE_PIP_VERSION_CHECK", value.Str("1")).Set("PIP_NO_INPUT", value.Str("1"))
	if fileops.IsDir(config.Location) {
		env.Set("VIRTUAL_ENV", value.Str(config.Location))
	}
	return &Pip{call: c, config: config, command: command, env: env.Update(config.Env)}, nil
}

// findProgram returns the path of a pip or a Python, or "".
func findProgram(ctx context.Context, location string) string {
	if fileops.IsDir(location) {
		return Interpreter(location)
	}

	names := []string{"pip3", "pip", "python3", "python"}
	if location != "" {
		names = []string{location}
	}
	for _, name := range names {
		if path, found := systool.Which(ctx, name); found {
			return path
		}
	}
	return ""
}

// run returns what cmd.run_all does.
func (p *Pip) run(args ...string) (*value.Dict, error) {
	env := p.env.Copy()
	args = moveLogins(args, env)

	options := value.NewDict().
		Set("env", env).
		Set("ignore_retcode", value.True).
		Set("output_loglevel", value.Str("quiet")) // an index's URL may hold a password
	if p.config.Cwd != "" {
		options.Set("cwd", value.Str(p.config.Cwd))
	}
	return RunAll(p.call, p.config.User, slices.Concat(p.command, args), options)
}

// RunAll runs a program without a shell, as user or else as a state's runas. options may be nil.
//
// It goes through cmd.run_all, whose result Salt's pip and virtualenv functions return. That also gives the program
// its user's login environment, where that user's settings for pip are.
func RunAll(c *function.Call, user string, words []string, options *value.Dict) (*value.Dict, error) {
	options = options.Copy().Set("python_shell", value.False)
	if user := cmp.Or(user, systool.User(c.Ctx)); user != "" {
		options.Set("runas", value.Str(user))
	}

	result, err := c.Invoke("cmd.run_all", []value.Value{value.StrList(words)}, options)
	report, _ := result.(*value.Dict)
	if err == nil && !report.Has("retcode") { // only a site's own cmd module can do this
		return nil, errors.New("cmd.run_all returned no exit status")
	}
	return report, err
}

// Stdout returns the output in a result of RunAll, and an error if the program failed.
func Stdout(result *value.Dict, err error) (string, error) {
	output, status := value.Text(result.At("stdout")), result.At("retcode")
	if err != nil || !value.Truth(status) {
		return output, err
	}

	complaint := cmp.Or(value.Text(result.At("stderr")), output)
	return output, fmt.Errorf("the command exited with status %s: %s", value.Text(status), complaint)
}

// addressVariables names the variable that can stand in for each option that takes an address.
var addressVariables = map[string]string{
	"--index-url":       "PIP_INDEX_URL",
	"--extra-index-url": "PIP_EXTRA_INDEX_URL",
	"--find-links":      "PIP_FIND_LINKS",
	"--proxy":           "PIP_PROXY",
}

// moveLogins returns args without the options whose address has a login. They go into env, which no process list shows.
func moveLogins(args []string, env *value.Dict) []string {
	if slices.Contains(args, "--isolated") { // pip then reads no variables
		return args
	}

	var rest []string
	moved := map[string][]string{}
	for _, arg := range args {
		option, address, _ := strings.Cut(arg, "=")
		name := addressVariables[option]
		if name == "" || !strings.Contains(address, "@") {
			rest = append(rest, arg)
			continue
		}

		moved[name] = append(moved[name], address)
		env.Set(name, value.Str(strings.Join(moved[name], " ")))
	}
	return rest
}
