package check

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/extension"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/lang/jinja/syntax"
	"github.com/brinemesh/brine/internal/lang/textfile"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
	"github.com/brinemesh/brine/internal/sls/render"
)

// maxGuessedTemplate bounds the files that are searched for Jinja without being known as templates.
const maxGuessedTemplate = 1 << 20

// customCode names the folders from which Salt loads Python.
const customCode = `_auth _beacons _cache _clouds _engines _executors _fileserver _grains _log_handlers _matchers _modules _output
	_pillar _proxy _queues _renderers _returners _roster _runners _sdb _serializers _states _thorium _tokens _tops _utils _wheel _wrapper`

// environment is one saltenv or pillarenv under check.
type environment struct {
	*checker
	*fileserver.Environment
	settings *config.Common
	roots    *value.Dict
	isPillar bool
	read     func(name string) ([]byte, error)
	// imported holds the files that a Jinja tag names; true is for include, which prints them.
	imported map[string]bool
	// pending lists the files that have turned out to be templates.
	pending []string
}

// file is one file under check.
type file struct {
	*environment
	// name is its path in the tree, and location its path on disk.
	name, location string
	// guessed is set if nothing shows that the file is ever rendered.
	guessed bool
}

func (c *checker) tree(ctx context.Context, settings *config.Common, options fileserver.Options, isPillar bool) error {
	server, err := fileserver.NewServer(options)
	if err != nil {
		return err
	}
	tree, err := fileserver.NewClient(server, "").Snapshot(ctx)
	if err != nil {
		return err
	}
	var reactions []string
	if !isPillar {
		reactions = c.noteReactions(settings)
	}
	var environments []*environment
	for i, env := range tree.Envs {
		e := &environment{
			checker: c, Environment: &tree.Envs[i], settings: settings, roots: options.Roots, isPillar: isPillar, imported: map[string]bool{},
			read: func(name string) ([]byte, error) { return tree.ReadFile(ctx, env.Name, name) },
		}
		if environments = append(environments, e); !isPillar {
			e.noteSiteModules()
		}
	}
	for _, e := range environments {
		e.check()
	}
	if !isPillar {
		(&environment{checker: c, Environment: tree.Env("base"), settings: settings, imported: map[string]bool{}}).reactionFiles(reactions)
	}
	return ctx.Err()
}

func (e *environment) file(name string) *file {
	f := &file{environment: e, name: name, location: name}
	key := e.Name
	if e.Implied {
		key = "__env__"
	}
	roots, _ := value.Sequence(e.roots.At(key))
	for _, root := range roots {
		root := strings.ReplaceAll(value.Text(root), "__env__", e.Name)
		// The file server lists a folder that it cannot read as "folder/*".
		if location := filepath.Join(root, strings.TrimSuffix(name, "/*")); exists(location) {
			f.location = location
			break
		}
	}
	return f
}

func (e *environment) check() {
	links := map[string]fileserver.Link{}
	for _, link := range e.Links {
		links[link.Path] = link
		if link.Outside {
			e.file(link.Path).reportf(0, Error, "this link leads out of the roots, to %s, so brine does not follow it", link.Target)
		}
	}
	done := map[string]bool{}
	outlines := map[*file]*node{}
	var others []*file
	for _, entry := range e.Files {
		f := e.file(entry.Path)
		e.files[f.location] = true
		folder, _, nested := strings.Cut(f.name, "/")
		link, isLink := links[strings.TrimSuffix(entry.Path, "/*")]
		switch suffix := path.Ext(f.name); {
		case f.belongsToPillar(), entry.Refused && link.Outside:
		case entry.Refused && isLink: // keep_symlinks may copy it as it is
			f.reportf(0, Warning, "cannot be read: %s", entry.Fault)
		case entry.Fault != "":
			f.reportf(0, Error, "cannot be read: %s", entry.Fault)
		case nested && !e.isPillar && slices.Contains(strings.Fields(customCode), folder):
			if slices.Contains([]string{".py", ".pyx", ".so", ".zip"}, suffix) && !extension.Loads(f.name) {
				f.reportf(0, Error, "brine does not load %s files from %s", suffix, folder)
			}
		case suffix == ".sls" || f.isTop():
			done[f.name], outlines[f] = true, f.sls()
		case suffix == ".jinja" || suffix == ".j2":
			e.pending = append(e.pending, f.name)
		case entry.Size <= maxGuessedTemplate:
			others = append(others, f)
		}
	}
	templates := func() {
		for ; len(e.pending) > 0; e.pending = e.pending[1:] {
			if name := e.pending[0]; !done[name] {
				done[name] = true
				e.file(name).template()
			}
		}
	}
	templates()
	for f, outline := range outlines {
		included, imported := e.imported[f.name]
		switch {
		case f.isReaction() && outline != nil:
			f.reactions(outline)
		case outline == nil, imported && !included:
		case f.isTop():
			f.top(outline)
		case !e.isPillar:
			f.declarations(outline)
		}
	}
	templates()
	for _, f := range others {
		if f.guessed = !done[f.name]; f.guessed {
			f.template()
		}
	}
}

// belongsToPillar reports whether a file of the state tree lies in a pillar root within it.
func (f *file) belongsToPillar() bool {
	for _, folders := range f.settings.PillarRoots.All() {
		roots, _ := value.Sequence(folders)
		for _, root := range roots {
			within, err := filepath.Rel(value.Text(root), f.location)
			if err == nil && !f.isPillar && filepath.IsLocal(within) && len(within) < len(f.name) {
				return true
			}
		}
	}
	return false
}

func (f *file) isTop() bool { return f.name == strings.TrimPrefix(f.settings.StateTop, "salt://") }

func (f *file) reportf(line int, severity Severity, format string, args ...any) {
	f.report(Finding{Line: line, Severity: severity, Message: fmt.Sprintf(format, args...)})
}

func (f *file) report(finding Finding) {
	if finding.File = f.location; f.guessed {
		finding.Severity, finding.Message = Warning, "if this is a template: "+finding.Message
	}
	f.findings = append(f.findings, finding)
}

func (f *file) text() (string, error) {
	content, err := f.read(f.name)
	if err != nil {
		return "", err
	}
	text, err := textfile.Decode(content)
	return strings.ReplaceAll(text, "\r\n", "\n"), err
}

// sls checks an SLS file's renderers and syntax, and returns its outline if it has one.
func (f *file) sls() *node {
	text, err := f.text()
	if err != nil {
		f.reportf(0, Error, "%v", err)
		return nil
	}
	renderers, err := render.Pipeline(text, "", f.settings.Opts)
	if err != nil {
		f.reportf(1, Error, "%v", err)
		return nil
	}
	body := []syntax.Stmt{&syntax.Text{Span: syntax.Span{Line: 1}, Text: text}}
	if renderers[0] == "jinja" {
		parsed := f.jinja(text, true)
		if parsed == nil {
			return nil
		}
		body, renderers = parsed.Body, renderers[1:]
	}
	if len(renderers) == 0 || renderers[0] != "yaml" && renderers[0] != "json" {
		return nil
	}
	text, lineOf, isLiteral := literal(body)
	if !isLiteral {
		return sketch(body)
	}
	if renderers[0] == "yaml" {
		_, err = yaml.Load(text)
	} else if data := withoutShebang(text); strings.TrimSpace(data) != "" {
		_, err = value.DecodeJSON([]byte(data))
	}
	if fault, ok := errors.AsType[*yaml.Error](err); ok {
		f.reportf(lineOf(fault.Line), Error, "bad YAML: %s", fault.Problem)
		return nil
	} else if err != nil {
		f.reportf(0, Error, "bad %s: %v", strings.ToUpper(renderers[0]), err)
		return nil
	}
	root := &node{}
	if !root.load(text, lineOf) {
		return sketch(body)
	}
	return root
}

func withoutShebang(text string) string {
	if strings.HasPrefix(text, "#!") {
		_, text, _ = strings.Cut(text, "\n")
	}
	return text
}

// template checks a file that is not an SLS.
func (f *file) template() {
	text, err := f.text()
	if err != nil {
		return // a binary file is served as it is
	}
	if parsed := f.jinja(text, false); parsed != nil && f.imported[f.name] {
		f.fragment(sketch(parsed.Body))
	}
}
