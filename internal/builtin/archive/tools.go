package archive

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/file"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/textedit"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
)

// commandLine builds a program's words from a call's arguments.
type commandLine func(*function.Call) ([]string, error)

func tool(build commandLine) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		words, err := build(c)
		if err == nil {
			words, err = rendered(c, words...)
		}
		if err == nil {
			err = checkPaths(c)
		}
		if err != nil {
			return nil, err
		}

		options := value.NewDict().Set("runas", c.Value("runas"))
		if c.Declares("cwd") {
			options.Set("cwd", c.Value("cwd"))
		}
		lines, err := Run(c, words, options.Set("redirect_stderr", value.True))
		if c.Declares("trim_output") {
			lines = Trim(c, lines, true)
		}
		return value.StrList(lines), err
	}
}

// checkPaths refuses the paths on which a program, unless it runs as that user, would follow a user's link.
func checkPaths(c *function.Call) error {
	if c.Str("runas") != "" {
		return nil
	}

	cwd, _ := c.Optional("cwd").(value.Str)
	for _, name := range []string{"cwd", "dest", "tarfile", "zip_file", "rarfile", "sourcefile", "gzipfile"} {
		given, _ := c.Optional(name).(value.Str)
		paths, err := rendered(c, string(given))
		if err != nil {
			return err
		}

		path := paths[0]
		if !filepath.IsAbs(path) {
			path = filepath.Join(string(cwd), path)
		}
		if _, err := fileops.Resolve(path); errors.Is(err, fileops.ErrUsersLink) {
			return err
		}
	}
	return nil
}

// Run runs a program with the options of cmd.run_all, and returns its lines of output. A failure is an error.
func Run(c *function.Call, words []string, options *value.Dict) ([]string, error) {
	if password := c.Optional("password"); value.Truth(password) {
		// unzip reads options from this variable too, which the process list does not show.
		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value.Text(password))
		options = options.Copy().Set("env", value.NewDict().Set("UNZIP", value.Str(`-P "`+quoted+`"`)))
	}

	result, err := file.RunTool(c, words, options)
	if err != nil {
		return nil, err
	}
	output := value.Text(result.At("stdout"))
	if file.ToolFailed(result) {
		return nil, fmt.Errorf("%s failed: %s", words[0], strings.TrimSpace(output+"\n"+value.Text(result.At("stderr"))))
	}
	return textedit.Split(output), nil
}

// rendered returns the texts as the argument template renders them.
func rendered(c *function.Call, texts ...string) (_ []string, err error) {
	for i := 0; i < len(texts) && err == nil && c.Str("template") != ""; i++ {
		texts[i], err = render.Template(c, c.Str("template"), render.Source{Content: []byte(texts[i])})
	}
	return texts, err
}

// commaList reads a list, or text with commas between its items.
func commaList(v value.Value) []string {
	items, isList := value.Sequence(v)
	var texts []string
	for _, item := range items {
		texts = append(texts, value.Text(item))
	}
	if !isList && value.Truth(v) {
		for item := range strings.SplitSeq(value.Text(v), ",") {
			texts = append(texts, strings.TrimSpace(item))
		}
	}
	return texts
}

// expand replaces each pattern among sources with its matches. A relative one is looked for in cwd.
func expand(cwd string, sources []string) []string {
	var paths []string
	for _, source := range sources {
		if !glob.HasMagic(source) {
			paths = append(paths, source)
			continue
		}
		prefix := ""
		if cwd != "" && !filepath.IsAbs(source) {
			prefix = cwd + string(filepath.Separator)
		}
		for _, match := range fileops.Glob(prefix + source) {
			paths = append(paths, strings.TrimPrefix(match, prefix))
		}
	}
	return paths
}

func tarWords(c *function.Call) ([]string, error) {
	options := strings.Fields(c.Str("options"))
	if len(options) == 0 {
		return nil, function.BadArgument("options must not be empty")
	}
	words := slices.Concat([]string{"tar"}, options, []string{c.Str("tarfile")})
	if c.Str("dest") != "" {
		words = append(words, "-C", c.Str("dest"))
	}
	return append(words, expand(c.Str("cwd"), commaList(c.Value("sources")))...), nil
}

func compressor(program, param string) commandLine {
	return func(c *function.Call) ([]string, error) {
		options, err := file.Words(c.Value("options"))
		return slices.Concat([]string{program}, options, []string{c.Str(param)}), err
	}
}

func packer(param string, command ...string) commandLine {
	return func(c *function.Call) ([]string, error) {
		return slices.Concat(command, []string{c.Str(param)}, expand(c.Str("cwd"), commaList(c.Value("sources")))), nil
	}
}

// UnzipCommand returns the command that extracts a zip archive with the argument options. Run adds any password.
func UnzipCommand(c *function.Call, archive, dir string) ([]string, error) {
	options, err := file.Words(c.Value("options"))
	return slices.Concat([]string{"unzip"}, options, []string{archive, "-d", dir}), err
}

func unzipWords(c *function.Call) ([]string, error) {
	words, err := UnzipCommand(c, c.Str("zip_file"), c.Str("dest"))
	if excludes := commaList(c.Value("excludes")); len(excludes) > 0 {
		words = append(append(words, "-x"), excludes...)
	}
	return words, err
}

func unrarWords(c *function.Call) ([]string, error) {
	words := []string{"unrar", "x", "-idp"}
	if _, found := process.Which("unrar"); !found {
		words[0] = "rar"
	}
	for _, exclude := range commaList(c.Value("excludes")) {
		words = append(words, "-x"+exclude)
	}
	return append(words, c.Str("rarfile"), c.Str("dest")), nil
}
