package jinja

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/jinja/syntax"
	"github.com/brinemesh/brine/internal/lang/value"
)

// template is a parsed file, as one render knows it.
type template struct {
	name string
	file *syntax.File
	vars *value.Dict // from Extension.FileVars, once something has asked for them
	// shared is the result of importing it without context, which happens once.
	shared *module
}

// instance is one run of a template, with the parents that it extends.
type instance struct {
	// lineage starts with the child.
	lineage []*template
	top     *scope      // holds the variables of the top level
	exports *value.Dict // those of them that an import sees
}

// module is an imported template. It prints as what the template rendered.
type module struct {
	name, text string
	exports    *value.Dict
}

func (*module) TypeName() string                       { return "TemplateModule" }
func (m *module) String() string                       { return m.text }
func (m *module) Attr(name string) (value.Value, bool) { return m.exports.Get(name) }

// compile parses a template, or raises an *Error that has its position already.
func (r *renderer) compile(name, source string) *template {
	file, failure := r.env.parse(name, source, r.request.Syntax, false)
	if failure != nil {
		panic(failure)
	}
	return &template{name: name, file: file}
}

// fileVars returns the variables that describe a template's file, or nil.
func (r *renderer) fileVars(t *template) *value.Dict {
	if t.vars == nil && r.env.fileVars != nil && t.name != "" {
		t.vars = r.env.fileVars(t.name)
	}
	return t.vars
}

// newInstance prepares to run t, either with the variables of context or in isolation.
func (r *renderer) newInstance(t *template, context *scope, isolated bool) *instance {
	if isolated {
		context = &scope{}
		for name, v := range r.fileVars(t).All() {
			context.set(value.Text(name), v)
		}
	}

	inst := &instance{lineage: []*template{t}, exports: value.NewDict()}
	inst.top = &scope{parent: context, template: t, instance: inst, autoescape: r.request.Autoescape}
	return inst
}

// run renders a template's top level, and then that of each parent.
func (r *renderer) run(inst *instance) {
	t := inst.lineage[len(inst.lineage)-1]
	inst.top.template = t
	r.scope = inst.top
	r.exec(t.file.Body)

	// Only an extends tag silences the top level, and it has added the parent to the lineage.
	if !inst.top.silent {
		return
	}

	// The parent gets a new scope, so that the child's macros keep one that names the child's file.
	inst.top = inst.top.child()
	inst.top.silent = false
	r.at = extendsOf(t.file.Body, r.at)
	r.follow("extended", func() { r.run(inst) })
}

// extendsOf returns the place of a template's extends tag, or the fallback if that is inside another tag.
func extendsOf(body []syntax.Stmt, fallback *syntax.Span) *syntax.Span {
	for _, s := range body {
		if _, ok := s.(*syntax.Extends); ok {
			return s.Where()
		}
	}
	return fallback
}

// candidates returns the paths that a name may mean. A relative one starts at
// the current file. Salt starts it at an importer instead, so those come next.
// An absolute one is a path of the machine, or else starts at the root.
func (r *renderer) candidates(name string) []string {
	first, _, _ := strings.Cut(name, "/")
	paths := []string{path.Clean(strings.TrimLeft(name, "/"))}
	switch first {
	case "":
		paths = slices.Insert(paths, 0, path.Clean(name))
	case ".", "..":
		paths = []string{path.Join(path.Dir(r.scope.template.name), name)}
		for _, frame := range slices.Backward(r.chain) {
			paths = append(paths, path.Join(path.Dir(frame.File), name))
		}
	}

	// No path may lead out of the root, even where a backslash is a separator.
	return slices.DeleteFunc(paths, func(p string) bool {
		return p == "." || slices.Contains(strings.Split(strings.ReplaceAll(p, `\`, "/"), "/"), "..")
	})
}

// load returns nil if there is no such template.
func (r *renderer) load(name, action string) *template {
	t, known := r.templates[name]
	if known || r.request.Loader == nil {
		return t
	}

	var source string
	var err error
	r.untimed(func() { source, err = r.request.Loader.Load(r.ctx, name) })
	if err == nil {
		r.follow(action, func() { t = r.compile(name, source) })
	} else if !errors.Is(err, ErrNotFound) {
		py.Raise("cannot load the template %s: %w", name, err)
	}

	if r.templates == nil {
		r.templates = map[string]*template{}
	}
	r.templates[name] = t
	return t
}

// notFound lists the templates that were looked for.
type notFound []string

func (notFound) Unwrap() error { return ErrNotFound }
func (names notFound) Error() string {
	return fmt.Sprintf("template not found: %.500s", strings.Join(names, ", "))
}

// find returns the template that x names, or the first that exists of a list.
func (r *renderer) find(x syntax.Expr, action string) (*template, error) {
	wanted := r.operand(x)
	choices := []value.Value{wanted}
	if items, several := value.Sequence(wanted); several {
		choices = slices.DeleteFunc(slices.Clone(items), py.IsUndefined)
	}

	var missing notFound
	for _, choice := range choices {
		name, ok := py.AsString(py.Defined(choice))
		if !ok {
			py.Raise("a template's name must be a string, not %s", choice.TypeName())
		}

		for _, candidate := range r.candidates(name) {
			if t := r.load(candidate, action); t != nil {
				return t, nil
			}
		}
		missing = append(missing, name)
	}

	return nil, missing
}

// module runs t for its variables and text. With no context, it does so only once.
func (r *renderer) module(t *template, context *scope, action string) *module {
	if context == nil && t.shared != nil {
		return t.shared
	}

	inst := r.newInstance(t, context, context == nil)
	text := r.out.capture(func() {
		r.follow(action, func() { r.run(inst) })
	})

	m := &module{t.name, text, inst.exports}
	if context == nil {
		t.shared = m
	}
	return m
}

func (r *renderer) include(s *syntax.Include) {
	t, err := r.find(s.Template, "included")
	switch {
	case err != nil && s.IgnoreMissing:
	case err != nil:
		py.Check(err)
	case s.WithContext:
		r.follow("included", func() { r.run(r.newInstance(t, r.scope, false)) })
	default:
		r.print(r.module(t, nil, "included"), false)
	}
}

// importFrom runs an import or a from tag, or one of Salt's such as import_yaml.
func (r *renderer) importFrom(s *syntax.Import) {
	var context *scope
	if s.WithContext {
		context = r.scope.snapshot()
	}

	t := py.Must(r.find(s.Template, "imported"))
	m := r.module(t, context, "imported")

	// As in Jinja, a template does not export what it imports. Salt's tags count as assignments, which it does export.
	if s.Filter != nil {
		r.scope.bind(s.Target, r.filter(s.Filter, m), true)
	} else if s.Target != "" {
		r.scope.bind(s.Target, m, false)
	}

	for _, alias := range s.Names {
		v, ok := m.exports.Get(alias.Name)
		if !ok {
			v = &py.Undefined{Source: alias.Name, Reason: m.name + " does not export it", Lenient: r.request.Lenient}
		}
		r.scope.bind(alias.As, v, false)
	}
}

// extend notes the parent, which run renders once the child's top level has ended.
func (r *renderer) extend(s *syntax.Extends) {
	inst := r.scope.instance
	if inst.top.silent {
		py.Raise("a template can extend only one other")
	}

	parent := py.Must(r.find(s.Template, "extended"))
	inst.lineage = append(inst.lineage, parent)
	inst.top.silent = true
}
