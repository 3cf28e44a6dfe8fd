// Package debconf reads and sets the answers to Debian packages' questions.
package debconf

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/file"
	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{Name: "debconf.get_selections", Params: "fetchempty:bool=True", Platforms: function.Linux, ReadOnly: true, OldRun: getSelections,
		Doc: "Return each package's questions, as lists of name, type and answer.\n\nIt needs the package debconf-utils."},
	{Name: "debconf.show", Params: "name:str", Platforms: function.Linux, ReadOnly: true, OldRun: show, Doc: "Return one package's questions, as lists of name, type and answer."},
	{Name: "debconf.set", Params: "package:str, question:str, type:str, value, *extra", Platforms: function.Linux, OldRun: set, Doc: "Answer one question. Further arguments continue the answer."},
	{Name: "debconf.set_file", Params: "path:str, saltenv:str=None, **kwargs", Platforms: function.Linux, OldRun: setFile, Doc: "Load a file of answers, in the format of debconf-set-selections."},
	{Name: "debconf.set_template", Params: "path:str, template:str, context:dict, defaults:dict, saltenv:str=None, **kwargs", Platforms: function.Linux, OldRun: setFile,
		Doc: "Render a file of answers, and load it."},
}

// Answer is one line of selections.
type Answer struct{ Package, Question, Type, Value string }

// NewAnswer spells a value as debconf does, and refuses what would not make one line.
func NewAnswer(owner, question, kind string, v value.Value) (Answer, error) {
	answer := Answer{owner, question, kind, value.Text(v)}
	switch lower := strings.ToLower(answer.Value); {
	case kind == "boolean":
		answer.Value = fmt.Sprint(value.Truth(v) && lower != "false" && lower != "no")
	case value.IsNone(v):
		answer.Value = ""
	}
	if strings.HasSuffix(answer.Value, `\`) {
		return answer, function.BadArgument("an answer cannot end in a backslash")
	}
	return answer, cmp.Or(function.CheckWords("each of package, question and type", owner, question, kind), function.CheckLine("an answer", answer.Value))
}

// Parse reads selections, and passes over what is none.
func Parse(text string) (answers []Answer) {
	for _, line := range linefile.SplitLines(strings.ReplaceAll(text, "\\\n", "")) {
		var words [3]string
		for i := range words {
			line = strings.TrimLeft(line, " \t")
			end := strings.IndexAny(line+" ", " \t")
			words[i], line = line[:end], line[min(end+1, len(line)):]
		}
		if words[2] != "" && words[0][0] != '#' {
			answers = append(answers, Answer{words[0], words[1], words[2], line})
		}
	}
	return answers
}

// Current returns all the answers that debconf holds.
func Current(ctx context.Context) ([]Answer, error) {
	output, err := systool.Output(ctx, process.Command{Args: []string{"debconf-get-selections"}})
	if err != nil {
		return nil, fmt.Errorf("read the answers, which takes the package debconf-utils: %w", err)
	}
	return Parse(output), nil
}

// Load checks selections, and then gives them to debconf.
func Load(ctx context.Context, text string) error {
	for _, args := range [][]string{{"debconf-set-selections", "--checkonly"}, {"debconf-set-selections"}} {
		if _, err := systool.Output(ctx, process.Command{Args: args, Stdin: []byte(text + "\n")}); err != nil {
			return err
		}
	}
	return nil
}

// Set gives answers to debconf.
func Set(ctx context.Context, answers ...Answer) error {
	var text strings.Builder
	for _, a := range answers {
		fmt.Fprintln(&text, a.Package, a.Question, a.Type, a.Value)
	}
	return Load(ctx, text.String())
}

// ReadFile returns a file of selections, rendered if the call has a template argument.
func ReadFile(c *function.Call, url, saltenv string) (string, error) {
	source, err := fetch.Get(c, fetch.Request{URL: url, Saltenv: saltenv})
	if err != nil {
		return "", err
	}
	if !c.Declares("template") {
		return file.Render(c, source, saltenv, "", nil)
	}
	return file.Render(c, source, saltenv, c.Str("template"), file.TemplateVars(c))
}

func byPackage(answers []Answer) *value.Dict {
	packages := value.NewDict()
	for _, a := range answers {
		others, _ := value.Sequence(packages.At(a.Package))
		packages.Set(a.Package, value.NewList(append(others, value.StrList([]string{a.Question, a.Type, a.Value}))...))
	}
	return packages
}

func getSelections(c *function.Call) (value.Value, error) {
	answers, err := Current(c.Ctx)
	return byPackage(slices.DeleteFunc(answers, func(a Answer) bool { return a.Value == "" && !c.Bool("fetchempty") })), err
}

func show(c *function.Call) (value.Value, error) {
	answers, err := Current(c.Ctx)
	return byPackage(answers).At(c.Str("name")), err
}

func set(c *function.Call) (value.Value, error) {
	v := c.Value("value")
	for _, word := range c.Rest {
		v = value.Str(value.Text(v) + " " + value.Text(word))
	}
	answer, err := NewAnswer(c.Str("package"), c.Str("question"), c.Str("type"), v)
	if err != nil {
		return nil, err
	}
	return value.True, Set(c.Ctx, answer)
}

func setFile(c *function.Call) (value.Value, error) {
	text, err := ReadFile(c, c.Str("path"), c.Saltenv(c.Str("saltenv")))
	if err != nil {
		return nil, err
	}
	return value.True, Load(c.Ctx, text)
}
