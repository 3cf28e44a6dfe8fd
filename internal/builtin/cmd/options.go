package cmd

import (
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// options are the arguments that every function which runs a command takes.
type options struct {
	Cwd               string               `arg:"cwd=None" doc:"the absolute path of the folder to run in; by default the user's home"`
	Stdin             string               `arg:"stdin=None" doc:"the command's input, in which \\n stands for a line break"`
	Runas             string               `arg:"runas=None" doc:"the user to run as, with that user's login environment"`
	Group             string               `arg:"group=None" doc:"the group to run as"`
	Shell             string               `arg:"shell=None" doc:"the shell to use; by default the agent's"`
	PythonShell       function.Opt[bool]   `arg:"python_shell=None" doc:"hand the command to the shell, and do not only split it into words"`
	Env               value.Value          `arg:"env=None" doc:"variables to add, as a dictionary or a list of them"`
	CleanEnv          bool                 `arg:"clean_env=False" doc:"leave out the agent's own variables"`
	Template          string               `arg:"template=None" doc:"the engine that renders the command or script, and cwd"`
	Rstrip            bool                 `arg:"rstrip=True" doc:"drop white space from the end of the output"`
	Umask             function.Opt[string] `arg:"umask=None" doc:"the umask to run under, in octal"`
	OutputEncoding    string               `arg:"output_encoding=None" doc:"the output's encoding, if it is not UTF-8"`
	OutputLoglevel    value.Value          `arg:"output_loglevel=debug" doc:"the level at which brine call logs the output, or quiet"`
	_                 function.Refused     `arg:"log_callback=None"`
	HideOutput        bool                 `arg:"hide_output=False" doc:"return and show none of the output"`
	Timeout           time.Duration        `arg:"timeout=None" doc:"seconds after which the command, and all that it started, is killed"`
	ResetSystemLocale bool                 `arg:"reset_system_locale=True" doc:"run in the C locale"`
	IgnoreRetcode     bool                 `arg:"ignore_retcode=False" doc:"keep the command's status from failing the job"`
	Saltenv           string               `arg:"saltenv=None" doc:"the environment in which salt:// files are found"`
	_                 function.Refused     `arg:"use_vt=False"`
	Background        bool                 `arg:"bg=False" doc:"start the command, and do not wait for it"`
	_                 function.Refused     `arg:"password=None"`
	EncodedCmd        bool                 `arg:"encoded_cmd=False" doc:"take a command for PowerShell as base64"`
	RaiseErr          bool                 `arg:"raise_err=False" doc:"make a status other than zero an error"`
	RedirectStderr    bool                 `arg:"redirect_stderr=False" doc:"send standard error to standard output"`
	PrependPath       string               `arg:"prepend_path=None" doc:"folders to put at the front of PATH"`
	StdinRawNewlines  bool                 `arg:"stdin_raw_newlines=False" doc:"leave \\n in stdin as it is"`
	SuccessRetcodes   []string             `arg:"success_retcodes=None" doc:"further statuses that count as zero"`
	SuccessStdout     []string             `arg:"success_stdout=None" doc:"texts that make the status zero if standard output holds one"`
	SuccessStderr     []string             `arg:"success_stderr=None" doc:"texts that make the status zero if standard error holds one"`
	_                 function.Refused     `arg:"windows_codepage=65001"`
	Pillar            value.Value          `arg:"pillar=None" doc:"data to merge over the pillar that the template sees"`
	Pillarenv         value.Value          `arg:"pillarenv=None" doc:"the environment of the pillar that the template sees"`
	_                 function.Refused     `arg:"pillar_override=None"`
	_                 function.Refused     `arg:"stdout=None"`
	_                 function.Refused     `arg:"stderr=None"`
	_                 function.Refused     `arg:"with_communicate=True"`
}

func (o *options) input() []byte {
	if o.StdinRawNewlines {
		return []byte(o.Stdin)
	}
	return []byte(strings.ReplaceAll(o.Stdin, `\n`, "\n"))
}

// mask returns nil if no umask is given.
func (o *options) mask() (*fs.FileMode, error) {
	if !o.Umask.Set {
		return nil, nil
	}

	mask, err := strconv.ParseUint(o.Umask.Value, 8, 9)
	if err != nil {
		return nil, function.BadArgument("argument 'umask' must be an octal number up to 777")
	}
	return new(fs.FileMode(mask)), nil
}

func (o *options) successCodes() ([]int, error) {
	var codes []int
	for _, text := range listed(o.SuccessRetcodes) {
		code, err := strconv.Atoi(text)
		if err != nil {
			return nil, function.BadArgument("argument 'success_retcodes' must be a list of whole numbers")
		}
		codes = append(codes, code)
	}
	return codes, nil
}

// printsSuccess reports whether the output holds one of the texts that stand for success.
func (o *options) printsSuccess(stdout, stderr string) bool {
	holdsAny := func(output string, texts []string) bool {
		return slices.ContainsFunc(listed(texts), func(text string) bool { return strings.Contains(output, text) })
	}
	return holdsAny(stdout, o.SuccessStdout) || holdsAny(stderr, o.SuccessStderr)
}

// listed returns the items that are not empty. A lone item may hold several, between commas.
func listed(items []string) []string {
	if len(items) == 1 {
		return value.CommaTexts(value.Str(items[0]))
	}
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return item == "" })
}
