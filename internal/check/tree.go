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
const customCode = `_auth _beacons _cache _clouds _engines _executors _fileserver _grains _log_handlers _matchers
	_modules _output _pillar _proxy _queues _renderers _returners _roster _runners _sdb _serializers _states _thorium
	_tokens _tops _utils _wheel _wrapper`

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
	// checked holds the files that have been checked as an SLS or as a template.
	checked map[string]bool
}

// file is one file under check.
type file struct {
	*environment
	// name is its path in the tree, and location its path on disk.
	name, location string
	// guessed is set if nothing shows that the file is ever rendered.
	guessed bool
}

// tree checks every environment of the state tree, or of the pillar.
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
			checker:     c,
			Environment: &tree.Envs[i],
			settings:    settings,
			roots:       options.Roots,
			isPillar:    isPillar,
			read:        func(name string) ([]byte, error) { return tree.ReadFile(ctx, env.Name, name) },
			imported:    map[string]bool{},
			checked:     map[string]bool{},
		}
		environments = append(environments, e)
		if !isPillar {
			e.noteSiteModules()
		}
	}

	for _, e := range environments {
		e.check()
	}

	if !isPillar {
		base := &environment{checker: c, Environment: tree.Env("base"), settings: settings, imported: map[string]bool{}}
		base.reactionFiles(reactions)
	}
	return ctx.Err()
}

// file finds the root on disk that a file of the tree comes from.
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

// check goes in passes, because what a file is may show only in the files that use it.
func (e *environment) check() {
	outlines, others := e.sortFiles()
	e.checkPending()

	for f, outline := range outlines {
		included, imported := e.imported[f.name]
		switch {
		case f.isReaction() && outline != nil:
			f.reactions(outline)
		case outline == nil, imported && !included:
			// It has no outline, or holds data for other files.
		case f.isTop():
			f.top(outline)
		case !e.isPillar:
			f.declarations(outline)
		}
	}
	e.checkPending() // the templates that those states name

	for _, f := range others {
		if !e.checked[f.name] {
			f.guessed = true
			f.template()
		}
	}
}

// sortFiles reports the files that cannot be used, outlines each SLS, and queues the known templates.
// others are the files that may yet turn out to be templates.
func (e *environment) sortFiles() (outlines map[*file]*node, others []*file) {
	links := map[string]fileserver.Link{}
	for _, link := range e.Links {
		links[link.Path] = link
		if link.Outside {
			const format = "this link leads out of the roots, to %s, so brine does not follow it"
			e.file(link.Path).reportf(0, Error, format, link.Target)
		}
	}

	outlines = map[*file]*node{}
	for _, entry := range e.Files {
		f := e.file(entry.Path)
		e.files[f.location] = true

		folder, _, nested := strings.Cut(f.name, "/")
		link, isLink := links[strings.TrimSuffix(entry.Path, "/*")]
		switch suffix := path.Ext(f.name); {
		case f.belongsToPillar(), entry.Refused && link.Outside:
			// It is checked with the pillar, or was reported above.
		case entry.Refused && isLink: // keep_symlinks may copy it as it is
			f.reportf(0, Warning, "cannot be read: %s", entry.Fault)
		case entry.Fault != "":
			f.reportf(0, Error, "cannot be read: %s", entry.Fault)
		case nested && !e.isPillar && slices.Contains(strings.Fields(customCode), folder):
			if slices.Contains([]string{".py", ".pyx", ".so", ".zip"}, suffix) && !extension.Loads(f.name) {
				f.reportf(0, Error, "brine does not load %s files from %s", suffix, folder)
			}
		case suffix == ".sls" || f.isTop():
			e.checked[f.name] = true
			outlines[f] = f.sls()
		case suffix == ".jinja" || suffix == ".j2":
			e.pending = append(e.pending, f.name)
		case entry.Size <= maxGuessedTemplate:
			others = append(others, f)
		}
	}
	return outlines, others
}

// checkPending checks the queued templates, each of which may queue more.
func (e *environment) checkPending() {
	for len(e.pending) > 0 {
		name := e.pending[0]
		e.pending = e.pending[1:]
		if !e.checked[name] {
			e.checked[name] = true
			e.file(name).template()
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
	finding.File = f.location
	if f.guessed {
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

	renderers, err := render.Pipeline(text, "", &f.settings.Content)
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

	return f.outline(body, renderers[0])
}

// outline returns the structure of an SLS in YAML or JSON. One without any Jinja is parsed, and its faults are
// reported. Any other is sketched.
func (f *file) outline(body []syntax.Stmt, format string) *node {
	text, lineOf, isLiteral := literal(body)
	if !isLiteral {
		return sketch(body)
	}
	var err error
	if format == "yaml" {
		_, err = yaml.Load(text)
	} else if data := withoutShebang(text); strings.TrimSpace(data) != "" {
		_, err = value.DecodeJSON([]byte(data))
	}
	if fault, ok := errors.AsType[*yaml.Error](err); ok {
		f.reportf(lineOf(fault.Line), Error, "bad YAML: %s", fault.Problem)
		return nil
	}
	if err != nil {
		f.reportf(0, Error, "bad %s: %v", strings.ToUpper(format), err)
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
