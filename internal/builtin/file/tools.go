package file

import (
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
	{
		Name: "file.grep", Run: function.With(grep),
		Doc: "Run grep on the files that fit a path, and return what cmd.run_all would.",
	},
	{
		Name: "file.sed", Run: function.With(sed),
		Doc: "Edit a file in place with sed, and return what cmd.run_all would.",
	},
	{Name: "file.sed_contains", Run: function.With(sedContains), Doc: "Report whether sed finds a pattern in a file."},
}

// Words returns a list's items, or splits text as a shell would.
func Words(v value.Value) ([]string, error) {
	if _, isList := value.Sequence(v); isList || !value.Truth(v) {
		return textsOf(v), nil
	}
	return cmd.SplitWords(value.Text(v))
}

// runTool runs a program without a shell. options, which may be nil, are those of cmd.run_all.
func runTool(c *function.Call, words []string, options *value.Dict) (*value.Dict, error) {
	kwargs := options.Copy().Set("python_shell", value.False)
	result, err := c.Invoke("cmd.run_all", []value.Value{value.StrList(words)}, kwargs)
	all, _ := result.(*value.Dict)
	return all, err
}

// toolFailed reports whether a result of runTool has an exit status other than zero.
func toolFailed(result *value.Dict) bool { return value.Truth(result.At("retcode")) }

// toolOutput returns what a result of runTool printed, with a line break before each stream.
func toolOutput(result *value.Dict) (output string) {
	for _, stream := range []string{"stdout", "stderr"} {
		if printed := result.At(stream); value.Truth(printed) {
			output += "\n" + value.Text(printed)
		}
	}
	return output
}

// runWithRetcode runs a program, and makes its exit status the call's.
func runWithRetcode(c *function.Call, words []string) (value.Value, error) {
	result, err := runTool(c, words, nil)
	if err != nil {
		return nil, err
	}

	status, _ := result.At("retcode").(value.Int)
	c.Retcode = int(status)
	return result, nil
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

type grepArgs struct {
	globArg
	Pattern string   `arg:"pattern" doc:"the pattern, as grep reads it"`
	Options []string `arg:"*opts" doc:"options for grep, such as -i"`
}

func grep(c *function.Call, a grepArgs) (value.Value, error) {
	options, err := Words(value.Str(strings.Join(a.Options, " ")))
	if err != nil {
		return nil, err
	}

	// If nothing fits the path, grep says so.
	path := expand(c, a.Path)
	paths := fileops.Glob(path)
	if len(paths) == 0 {
		paths = []string{path}
	}
	if err := checkPaths(paths...); err != nil {
		return nil, err
	}
	return runWithRetcode(c, slices.Concat([]string{"grep"}, options, []string{"-e", a.Pattern, "--"}, paths))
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

type sedLimitArg struct {
	Limit string `arg:"limit=" doc:"look only at the lines that match this pattern"`
}

type sedArgs struct {
	fileArg
	Before string `arg:"before" doc:"the pattern, as sed reads it"`
	After  string `arg:"after" doc:"what replaces a match"`
	sedLimitArg
	backupArg
	Options     value.Value `arg:"options=-r -e" doc:"the options that come before the script, as text or a list"`
	Flags       string      `arg:"flags=g" doc:"the flags of sed's s command"`
	EscapeAll   bool        `arg:"escape_all=False" doc:"take before, after and limit as plain text"`
	NegateMatch bool        `arg:"negate_match=False" doc:"edit the lines that do not match limit"`
}

func sed(c *function.Call, a sedArgs) (value.Value, error) {
	options, err := Words(a.Options)
	if err != nil {
		return nil, err
	}
	if i := slices.Index(options, "-r"); i >= 0 && runtime.GOOS == "darwin" {
		options[i] = "-E"
	}

	path := expand(c, a.Path)
	if err := checkPaths(path); err != nil || !fileops.Exists(path) {
		return value.False, err
	}

	script := sedAddress(a.Limit, a.EscapeAll)
	if a.NegateMatch {
		script += "!"
	}
	script += "s/" + sedEscape(a.Before, a.EscapeAll) + "/" + sedEscape(a.After, a.EscapeAll) + "/" + a.Flags

	inPlace := "-i" + backupSuffix(a.Backup)
	return runWithRetcode(c, slices.Concat([]string{"sed", inPlace}, options, []string{script, path}))
}

type sedContainsArgs struct {
	fileArg
	Text string `arg:"text" doc:"the pattern, as sed -E reads it"`
	sedLimitArg
	Flags string `arg:"flags=g" doc:"the flags of sed's s command, such as I"`
}

func sedContains(c *function.Call, a sedContainsArgs) (value.Value, error) {
	path := expand(c, a.Path)
	if err := checkPaths(path); err != nil || !fileops.Exists(path) {
		return value.False, err
	}

	script := sedAddress(a.Limit, false) + "s/" + sedEscape(a.Text, false) + "/$/p" + a.Flags
	result, err := runTool(c, []string{"sed", "-n", "-E", "-e", script, path}, nil)
	if err != nil {
		return nil, err
	}
	if toolFailed(result) {
		return nil, errors.New(value.Text(result.At("stderr")))
	}
	return value.Bool(value.Truth(result.At("stdout"))), nil
}
