package file

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/cmd"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

var toolFunctions = []function.Function{
	{Name: "file.grep", Params: "path:str, pattern:str, *opts", OldRun: grep, Doc: "Run grep on the files that fit a path, and return what cmd.run_all would."},
	{Name: "file.patch", Params: "originalfile:str, patchfile:str, options='', dry_run:bool=False", OldRun: patch, Doc: "Run patch on a file or folder, and return what cmd.run_all would."},
	{Name: "file.sed", OldRun: sed, Doc: "Edit a file in place with sed, and return what cmd.run_all would.",
		Params: "path:str, before:str, after:str, limit:str='', backup='.bak', options='-r -e', flags:str='g', escape_all:bool=False, negate_match:bool=False"},
	{Name: "file.sed_contains", Params: "path:str, text:str, limit:str='', flags:str='g'", OldRun: sedContains, Doc: "Report whether sed finds a pattern in a file."},
}

// Words returns a list's items, or splits text as a shell would.
func Words(v value.Value) ([]string, error) {
	if items, isList := value.Sequence(v); isList || !value.Truth(v) {
		return texts(items), nil
	}
	return cmd.SplitWords(value.Text(v))
}

// RunTool runs a program without a shell. options, which may be nil, are those of cmd.run_all.
func RunTool(c *function.Call, words []string, options *value.Dict) (*value.Dict, error) {
	result, err := c.Invoke("cmd.run_all", []value.Value{value.StrList(words)}, options.Copy().Set("python_shell", value.False))
	all, _ := result.(*value.Dict)
	return all, err
}

// ToolFailed reports whether a result of RunTool has an exit status other than zero.
func ToolFailed(result *value.Dict) bool { return value.Truth(result.At("retcode")) }

// relay runs a program, and makes its exit status the call's.
func relay(c *function.Call, words ...string) (value.Value, error) {
	result, err := RunTool(c, words, nil)
	status, _ := result.At("retcode").(value.Int)
	c.Retcode = int(status)
	return result, err
}

// checkPaths fails if a user's link would lead a program from one of the paths to another's files.
func checkPaths(paths ...string) error {
	for _, path := range paths {
		if _, err := fileops.Resolve(path); errors.Is(err, fileops.ErrUsersLink) {
			return err
		}
	}
	return nil // any other fault is the program's to report
}

func grep(c *function.Call) (value.Value, error) {
	paths := fileops.Glob(Path(c, "path"))
	if len(paths) == 0 {
		paths = []string{Path(c, "path")}
	}
	options, err := Words(value.Str(strings.Join(texts(c.Rest), " ")))
	if err = cmp.Or(err, checkPaths(paths...)); err != nil {
		return nil, err
	}
	return relay(c, slices.Concat([]string{"grep"}, options, []string{"-e", c.Str("pattern"), "--"}, paths)...)
}

// PatchCommand returns the command that applies patchFile to a file or folder.
func PatchCommand(target, patchFile string, options []string) []string {
	has := func(prefixes ...string) bool {
		return slices.ContainsFunc(options, func(option string) bool {
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(option, prefix) })
		})
	}
	words := slices.Concat([]string{"patch"}, options, []string{"--forward", "-i", patchFile})
	if !has("-r", "--reject-file") {
		words = append(words, "--reject-file=-")
	}
	if !fileops.IsDir(target) {
		return append(words, target)
	}
	if !has("-p", "--strip") {
		words = append(words, "--strip=0")
	}
	return append(words, "-d", target)
}

func patch(c *function.Call) (value.Value, error) {
	target, patchFile := Path(c, "originalfile"), Path(c, "patchfile")
	options, err := Words(c.Value("options"))
	if err = cmp.Or(err, checkPaths(target, patchFile)); err != nil {
		return nil, err
	}
	if c.Bool("dry_run") {
		options = append(options, "--dry-run")
	}
	return relay(c, PatchCommand(target, patchFile, options)...)
}

// sedEscape makes text safe between the slashes of a sed command, and with all also literal.
func sedEscape(text string, all bool) string {
	var out strings.Builder
	for _, r := range text {
		if r == '/' || all && strings.ContainsRune(`^.[$()|*+?{`, r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}

func sedAddress(limit string, all bool) string {
	if limit == "" {
		return ""
	}
	return "/" + sedEscape(limit, all) + "/ "
}

func sed(c *function.Call) (value.Value, error) {
	path, all := Path(c, "path"), c.Bool("escape_all")
	options, err := Words(c.Value("options"))
	if err = cmp.Or(err, checkPaths(path)); err != nil || !fileops.Exists(path) {
		return value.False, err
	}
	if i := slices.Index(options, "-r"); i >= 0 && runtime.GOOS == "darwin" {
		options[i] = "-E"
	}
	script := sedAddress(c.Str("limit"), all)
	if c.Bool("negate_match") {
		script += "!"
	}
	script += "s/" + sedEscape(c.Str("before"), all) + "/" + sedEscape(c.Str("after"), all) + "/" + c.Str("flags")
	return relay(c, slices.Concat([]string{"sed", "-i" + backupSuffix(c)}, options, []string{script, path})...)
}

func sedContains(c *function.Call) (value.Value, error) {
	path := Path(c, "path")
	if err := checkPaths(path); err != nil || !fileops.Exists(path) {
		return value.False, err
	}
	script := sedAddress(c.Str("limit"), false) + "s/" + sedEscape(c.Str("text"), false) + "/$/p" + c.Str("flags")
	result, err := RunTool(c, []string{"sed", "-n", "-E", "-e", script, path}, nil)
	if err == nil && ToolFailed(result) {
		err = errors.New(value.Text(result.At("stderr")))
	}
	return value.Bool(value.Truth(result.At("stdout"))), err
}
