package cmd

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

// optionParams declares every argument that parseOptions reads or refuses.
const optionParams = `cwd:str=None stdin:str=None runas:str=None group:str=None shell:str=None python_shell:bool=None
	env=None clean_env:bool=False template:str=None rstrip:bool=True umask:str=None output_encoding:str=None
	output_loglevel='debug' !log_callback=None hide_output:bool=False timeout:float=None reset_system_locale:bool=True
	ignore_retcode:bool=False saltenv:str=None !use_vt=False bg:bool=False !password=None encoded_cmd:bool=False
	raise_err:bool=False redirect_stderr:bool=False prepend_path:str=None stdin_raw_newlines:bool=False
	success_retcodes:list=None success_stdout:list=None success_stderr:list=None !windows_codepage=65001
	pillar=None pillarenv=None !pillar_override=None !stdout=None !stderr=None !with_communicate=True`

// Params returns the parameters of a function that uses parseOptions. The words
// of positional are options' names, or declarations of the function's own. The
// remaining options are keyword-only.
func Params(positional string) string {
	options, params := strings.Fields(optionParams), strings.Fields(positional)
	for i, name := range params {
		at := slices.IndexFunc(options, func(option string) bool {
			rest, ok := strings.CutPrefix(strings.TrimPrefix(option, "!"), name)
			return ok && (rest[0] == ':' || rest[0] == '=')
		})
		if at >= 0 {
			params[i] = options[at]
			options = slices.Delete(options, at, at+1)
		}
	}
	return strings.Join(slices.Concat(params, []string{"*"}, options, []string{"**kwargs"}), ", ")
}

// Options says how to run a command.
type Options struct {
	process.Command
	UseShell, Background bool
	successCodes         []int
	outputLevel          zerolog.Level
	// encoded says that a command for PowerShell is in base64.
	encoded bool
	// codec is nil unless the call names the output's encoding.
	codec encoding.Encoding
	// template is the call in which the command is rendered, or nil.
	template *function.Call
}

// parseOptions reads the arguments that Params declares.
func parseOptions(c *function.Call) (*Options, error) {
	o := &Options{Background: c.Bool("bg"), UseShell: c.Bool("python_shell"), encoded: c.Bool("encoded_cmd")}
	if !c.Has("python_shell") {
		o.UseShell = c.Direct || c.Env.Opts.At("cmd_safe") == value.False
	}
	o.Shell = cmp.Or(c.Str("shell"), process.DefaultShell())
	onDevice := c.Env.Device != nil
	if onDevice {
		if err := refuseOnDevice(c); err != nil {
			return nil, err
		}
		o.Shell = cmp.Or(c.Str("shell"), deviceShell)
	}
	o.Timeout, o.MergeStderr, o.ExactEnv = c.Seconds("timeout"), c.Bool("redirect_stderr"), c.Bool("clean_env")
	if o.Stdin = []byte(c.Str("stdin")); !c.Bool("stdin_raw_newlines") {
		o.Stdin = []byte(strings.ReplaceAll(c.Str("stdin"), `\n`, "\n"))
	}
	o.outputLevel = outputLevel(c)
	if !c.Bool("hide_output") && o.outputLevel != zerolog.Disabled {
		o.Live = c.Live()
	}
	if c.Has("umask") {
		mask, err := strconv.ParseUint(c.Str("umask"), 8, 9)
		if err != nil {
			return nil, function.BadArgument("argument 'umask' must be an octal number up to 777")
		}
		o.Umask = new(fs.FileMode(mask))
	}
	for _, text := range commaList(c, "success_retcodes") {
		code, err := strconv.Atoi(text)
		if err != nil {
			return nil, function.BadArgument("argument 'success_retcodes' must be a list of whole numbers")
		}
		o.successCodes = append(o.successCodes, code)
	}
	var err error
	if o.codec, err = codecNamed(c.Str("output_encoding")); err != nil {
		return nil, err
	}
	if runas := cmp.Or(c.Str("runas"), systool.User(c.Ctx)); runas != "" || c.Str("group") != "" {
		if o.Account, err = process.LookupAccount(c.Ctx, runas, c.Str("group")); err != nil {
			return nil, err
		}
	}
	if c.Str("template") != "" {
		pillar := value.NewDict().Set("pillar", c.Value("pillar")).Set("pillarenv", c.Value("pillarenv"))
		if o.template, err = c.ForTemplates(pillar); err != nil {
			return nil, err
		}
	}
	cwd, err := o.expand(c, c.Str("cwd"))
	if err != nil {
		return nil, err
	}
	if onDevice {
		o.Dir = cwd
	} else if o.Dir, err = o.directory(c.Ctx, cwd); err != nil {
		return nil, err
	}
	o.Env, err = o.environment(c)
	return o, err
}

// commaList reads a list, or one text with commas between the items.
func commaList(c *function.Call, name string) []string {
	items := c.Strings(name)
	if len(items) == 1 {
		items = strings.Split(items[0], ",")
		for i := range items {
			items[i] = strings.TrimSpace(items[i])
		}
	}
	return slices.DeleteFunc(items, func(item string) bool { return item == "" })
}

func (o *Options) directory(ctx context.Context, cwd string) (string, error) {
	dir := cwd
	if dir == "" && o.Account != nil {
		dir = o.Account.Home
	} else if dir == "" {
		dir, _ = passwd.Home(ctx) // without one, the root folder serves
	}
	// The dot makes this fail for a folder that cannot be entered.
	if info, err := os.Stat(dir + "/."); err == nil && info.IsDir() && filepath.IsAbs(dir) {
		return dir, nil
	}
	if cwd != "" {
		return "", fmt.Errorf("cwd '%s' is not the absolute path of a folder that can be entered", cwd)
	}
	return string(filepath.Separator), nil
}

func (o *Options) environment(c *function.Call) ([]string, error) {
	env := []string{}
	if !o.ExactEnv && c.Env.Device == nil {
		// A child that used systemd's socket would speak for the agent.
		env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "NOTIFY_SOCKET=") })
	}
	if c.Bool("reset_system_locale") && runtime.GOOS != "windows" {
		for category := range strings.FieldsSeq("CTYPE NUMERIC TIME COLLATE MONETARY MESSAGES PAPER NAME ADDRESS TELEPHONE MEASUREMENT IDENTIFICATION") {
			env = append(env, "LC_"+category+"=C")
		}
		env = append(env, "LANGUAGE=C")
	}
	if o.Account != nil {
		login, err := o.Account.LoginEnv(c.Ctx, o.Shell)
		if err != nil {
			return nil, err
		}
		env = append(env, login...)
	}
	groups, isList := value.Sequence(c.Value("env"))
	if !isList && value.Truth(c.Value("env")) {
		groups = []value.Value{c.Value("env")}
	}
	for _, group := range groups {
		variables, ok := group.(*value.Dict)
		if !ok {
			return nil, function.BadArgument("argument 'env' must be a dictionary, or a list of them")
		}
		for name, v := range variables.All() {
			if value.IsNone(v) {
				v = value.Str("")
			}
			env = append(env, value.Text(name)+"="+value.Text(v))
		}
	}
	if prefix := c.Str("prepend_path"); prefix != "" && c.Env.Device == nil {
		path := prefix
		for _, entry := range env {
			if name, old, _ := strings.Cut(entry, "="); name == "PATH" || name == "Path" {
				path = prefix + string(filepath.ListSeparator) + old
			}
		}
		env = append(env, "PATH="+path)
	}
	return env, nil
}
