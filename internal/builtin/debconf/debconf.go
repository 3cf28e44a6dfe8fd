package debconf

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{
		Name: "debconf.get_selections", Run: function.With(getSelections), ReadOnly: true,
		Doc: "Return each package's questions, as lists of name, type and answer.\n\n" +
			"It needs the package debconf-utils.",
	},
	{
		Name: "debconf.show", Run: function.With(show), ReadOnly: true,
		Doc: "Return one package's questions, as lists of name, type and answer.",
	},
	{Name: "debconf.set", Run: function.With(set), Doc: "Answer one question."},
	{
		Name: "debconf.set_file", Run: function.With(setFile),
		Doc: "Load a file of answers, in the format of debconf-set-selections.",
	},
	{Name: "debconf.set_template", Run: function.With(setTemplate), Doc: "Render a file of answers, and load it."},
}

func byPackage(answers []answer) *value.Dict {
	packages := value.NewDict()
	for _, a := range answers {
		others, _ := value.Sequence(packages.At(a.pkg))
		described := value.StrList([]string{a.question, a.kind, a.text})
		packages.Set(a.pkg, value.NewList(append(others, described)...))
	}
	return packages
}

type getSelectionsArgs struct {
	FetchEmpty bool `arg:"fetchempty=True" doc:"include the questions whose answer is empty"`
}

func getSelections(c *function.Call, a getSelectionsArgs) (value.Value, error) {
	answers, err := currentAnswers(c.Ctx)
	if err != nil {
		return nil, err
	}

	if !a.FetchEmpty {
		answers = slices.DeleteFunc(answers, func(each answer) bool { return each.text == "" })
	}
	return byPackage(answers), nil
}

type showArgs struct {
	Name string `arg:"name" doc:"the package"`
}

func show(c *function.Call, a showArgs) (value.Value, error) {
	answers, err := currentAnswers(c.Ctx)
	return byPackage(answers).At(a.Name), err
}

type setArgs struct {
	Package  string      `arg:"package" doc:"the package that asks"`
	Question string      `arg:"question" doc:"the question's name, such as tzdata/Areas"`
	Type     string      `arg:"type" doc:"the question's type, such as string, boolean or select"`
	Value    value.Value `arg:"value" doc:"the answer"`
	More     []string    `arg:"*extra" doc:"further words of the answer"`
}

func set(c *function.Call, a setArgs) (value.Value, error) {
	v := a.Value
	if len(a.More) > 0 {
		v = value.Str(value.Text(v) + " " + strings.Join(a.More, " "))
	}

	wanted, err := newAnswer(a.Package, a.Question, a.Type, v)
	if err != nil {
		return nil, err
	}
	return value.True, setAnswers(c.Ctx, wanted)
}

type setFileArgs struct {
	Path    string `arg:"path" doc:"the file's URL or absolute path"`
	Saltenv string `arg:"saltenv=None" doc:"the environment of a salt:// file"`
	_       function.IgnoredKeywords
}

func setFile(c *function.Call, a setFileArgs) (value.Value, error) {
	return setTemplate(c, setTemplateArgs{Path: a.Path, Saltenv: a.Saltenv})
}

type setTemplateArgs struct {
	Path     string      `arg:"path" doc:"the file's URL or absolute path"`
	Template string      `arg:"template" doc:"the template engine, such as jinja"`
	Context  *value.Dict `arg:"context" doc:"the template's variables"`
	Defaults *value.Dict `arg:"defaults" doc:"variables that context overrides"`
	Saltenv  string      `arg:"saltenv=None" doc:"the environment of a salt:// file"`
	_        function.IgnoredKeywords
}

func setTemplate(c *function.Call, a setTemplateArgs) (value.Value, error) {
	selections, err := readSelections(c, a.Path, c.Saltenv(a.Saltenv), a.Template, a.Defaults.Copy().Update(a.Context))
	if err != nil {
		return nil, err
	}
	return value.True, loadSelections(c.Ctx, selections)
}
