// Package render turns templates into text, and SLS files into data through
// Salt's pipelines of renderers, such as jinja|yaml.
//
// [Data] takes a [Source] and gives the value that its pipeline makes of it. [Template] and [File] give text.
//
// A render belongs to a function.Call: its templates see that job's file tree and
// its own copies of grains, opts and pillar, and call functions within it. Only
// a Source's text is ever rendered, never a value that a template prints.
package render

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/jinja"
	"github.com/brinemesh/brine/internal/lang/textfile"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

// Source is something to render.
type Source struct {
	// Name is its path in the tree. Errors show it, and relative imports start
	// from it. It may be empty.
	Name    string
	Content []byte
	// Saltenv is where imports come from. Empty means the one in use.
	Saltenv string
	// SLS is the dotted name, for an SLS file.
	SLS string
	// Vars adds variables, and hides the usual ones. It may be nil.
	Vars *value.Dict
	// Pipeline applies if there is no #! line. Empty means the renderer setting.
	Pipeline string
	// Tree is where imports come from, if not the job's salt:// tree.
	Tree *fileserver.Snapshot
	// Imported, if not nil, is told the name of each file that the template imports or includes.
	Imported func(name string)
	// Guard, if not nil, keeps what the template prints from changing the structure of the data.
	Guard *Guard
	// KeepRetcode makes the call fail, with its result, if a function that the template calls has set a retcode.
	KeepRetcode bool

	keepLineEnds bool
}

// Renderers returns the names of the renderers.
func Renderers() []string { return []string{"gpg", "jinja", "json", "py", "yaml"} }

func (s Source) label() string { return cmp.Or(s.Name, "<template>") }

// Data runs a source through the pipeline on its #! line, or else the default
// one. An empty source gives an empty dict, and a pipeline that ends in jinja
// gives text. An error names the file and line.
func Data(c *function.Call, source Source) (value.Value, error) {
	text, err := textfile.Decode(source.Content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source.label(), err)
	}
	if strings.TrimSpace(text) == "" {
		return value.NewDict(), nil
	}

	names, err := Pipeline(text, source.Pipeline, &c.Env.Settings.Content)
	if err != nil {
		return nil, fmt.Errorf("%s:1: %w", source.label(), err)
	}
	if source.Name != "" { // a text without a name is some function's argument
		originsOf(c.Ctx).noteWritten(text)
	}

	p := pipe{call: c, source: source, current: value.Str(text)}
	for _, name := range names {
		if err := p.run(name); err != nil {
			return nil, err
		}
	}
	p.noteParsedSecrets()
	return p.current, nil
}

// Pipeline returns the renderers for a text: those on its #! line, else those
// in fallback, else those of the renderer setting. It fails for one that cannot run.
func Pipeline(text, fallback string, settings *config.Content) ([]string, error) {
	spec := cmp.Or(fallback, settings.Renderer, "jinja|yaml")

	// A line such as #!/bin/sh names no renderer.
	line, _, _ := strings.Cut(text, "\n")
	if strings.HasPrefix(line, "#!") && !strings.HasPrefix(line, "#!/") {
		spec = strings.TrimSpace(line[2:])
	}
	if format, ok := strings.CutSuffix(spec, "_jinja"); ok { // the older spelling, as in yaml_jinja
		spec = "jinja|" + format
	}

	banned, allowed := settings.RendererBlacklist, settings.RendererWhitelist
	var names []string
	for step := range strings.SplitSeq(spec, "|") {
		name, options, _ := strings.Cut(strings.TrimSpace(step), " ")
		switch {
		case !slices.Contains(Renderers(), name):
			return nil, fmt.Errorf("the renderer '%s' is not available; brine has %s",
				name, strings.Join(Renderers(), ", "))
		case slices.Contains(banned, name), len(allowed) > 0 && !slices.Contains(allowed, name):
			return nil, fmt.Errorf("the renderer '%s' is ruled out by renderer_blacklist or renderer_whitelist", name)
		case name == "jinja" && options != "" && options != "-s":
			return nil, fmt.Errorf("the jinja renderer has no option '%s'", options)
		}
		names = append(names, name)
	}

	return names, nil
}

// pipe is a source on its way through the renderers.
type pipe struct {
	call    *function.Call
	source  Source
	current value.Value
	// template is the last Jinja render, which knows where its lines came from.
	template *jinja.Result
	// plaintexts are what gpg made of a text, which a later renderer may take apart.
	plaintexts []string
}

func (p *pipe) decrypt() error {
	ctx, decrypted := secret.Collect(p.call.Ctx)
	plain, err := Decrypt(&function.Call{Ctx: ctx, Env: p.call.Env, Job: p.call.Job}, p.current)
	if err != nil {
		return fmt.Errorf("%s: %w", p.source.label(), err)
	}

	if _, isText := plain.(value.Str); isText {
		p.plaintexts = append(p.plaintexts, decrypted.In(plain)...)
	}
	p.current = plain
	return nil
}

// noteParsedSecrets makes the values that were read out of a plaintext secrets of their own.
func (p *pipe) noteParsedSecrets() {
	if len(p.plaintexts) == 0 {
		return
	}
	for _, leaf := range secret.Leaves(p.current) {
		if slices.ContainsFunc(p.plaintexts, func(plain string) bool { return strings.Contains(plain, leaf) }) {
			secret.Note(p.call.Ctx, leaf)
		}
	}
}

// run passes the current value through one renderer.
func (p *pipe) run(renderer string) (err error) {
	if text, isText := p.current.(value.Str); isText && renderer != "jinja" && renderer != "py" {
		originsOf(p.call.Ctx).noteRendered(string(text))
	}
	if renderer == "gpg" {
		return p.decrypt()
	}

	text, ok := p.current.(value.Str)
	if !ok {
		return fmt.Errorf("%s: the %s renderer needs text, and the one before it gave a %s",
			p.source.label(), renderer, p.current.TypeName())
	}

	switch renderer {
	case "jinja":
		return p.renderJinja(string(text))
	case "py":
		p.current, err = runPython(p.call, p.source, string(text))
		Vouch(p.call.Ctx, p.current, nil)
		return err
	case "json":
		return p.loadJSON(string(text))
	}
	return p.loadYAML(string(text))
}

func (p *pipe) renderJinja(text string) (err error) {
	p.template, err = runJinja(p.call, p.source, text, true)
	if err != nil {
		return err
	}

	p.current = value.Str(p.template.Text)
	if p.source.Guard != nil {
		return p.source.Guard.check(p.template)
	}
	return nil
}

func (p *pipe) loadYAML(text string) error {
	data, err := yaml.LoadOrdered(text)
	if fault, ok := errors.AsType[*yaml.Error](err); ok {
		return p.locate(fault)
	}
	if err != nil {
		return err
	}

	if !value.Truth(data) {
		data = value.NewDict()
	}
	p.current = data
	return nil
}

// locate gives a YAML error the position in the template that printed the bad line.
func (p *pipe) locate(fault *yaml.Error) error {
	at := jinja.Position{File: p.source.Name, Line: fault.Line}
	if p.template != nil {
		origin := p.template.Origin(fault.Line)
		if origin != at && origin.Line > 0 {
			return fmt.Errorf("%s: bad YAML: %s (line %d of what %s rendered)",
				origin, fault.Problem, fault.Line, p.source.label())
		}
	}
	return fmt.Errorf("%s: bad YAML: %s", at, fault.Problem)
}

func (p *pipe) loadJSON(text string) (err error) {
	// YAML takes the #! line for a comment, but JSON has none.
	if strings.HasPrefix(text, "#!") {
		_, text, _ = strings.Cut(text, "\n")
	}
	if strings.TrimSpace(text) == "" {
		text = "{}"
	}

	p.current, err = value.DecodeJSON([]byte(text))
	if err != nil {
		return fmt.Errorf("%s: bad JSON: %w", p.source.label(), err)
	}
	return nil
}

// FindSLS returns the path of the file that holds an SLS: a/b.sls, else a/b/init.sls.
func FindSLS(env *fileserver.Environment, sls string) (path string, ok bool) {
	stem := strings.ReplaceAll(sls, ".", "/")
	for _, candidate := range []string{stem + ".sls", stem + "/init.sls"} {
		if file, ok := env.Lookup(candidate); ok {
			return file.Path, true
		}
	}
	return "", false
}

// ListSLS returns the sorted, dotted names of an environment's SLS files.
func ListSLS(env *fileserver.Environment) []string {
	var names []string
	for _, file := range env.Files {
		if stem, ok := strings.CutSuffix(file.Path, ".sls"); ok {
			names = append(names, strings.ReplaceAll(strings.TrimSuffix(stem, "/init"), "/", "."))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
