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
	vars *value.Dict
	// shared is the result of importing it without context, which happens once.
	shared *module
}

// instance is one run of a template, with the parents that it extends.
type instance struct {
	// lineage starts with the child.
	lineage []*template
	top     *scope
	exports *value.Dict
}

// bind sets a variable. At the top level, it also decides whether an import sees it.
func (s *scope) bind(name string, v value.Value, exported bool) {
	s.set(name, v)
	if s != s.instance.top || strings.HasPrefix(name, "_") {
		return
	}
	if exported {
		s.instance.exports.Set(name, v)
	} else {
		s.instance.exports.Delete(value.Str(name))
	}
}

// module is an imported template. It prints as what the template rendered.
type module struct {
	name, text string
	exports    *value.Dict
}

func (*module) TypeName() string                       { return "TemplateModule" }
func (m *module) String() string                       { return m.text }
func (m *module) Attr(name string) (value.Value, bool) { return m.exports.Get(name) }

func (r *renderer) compile(name, source string) *template {
	file, failure := r.env.parse(name, source, r.request.Syntax, false)
	if failure != nil {
		panic(failure)
	}
	return &template{name: name, file: file}
}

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
	run := &instance{lineage: []*template{t}, exports: value.NewDict()}
	run.top = &scope{parent: context, template: t, instance: run, autoescape: r.request.Autoescape}
	return run
}

// run renders a template's top level, and then that of each parent.
func (r *renderer) run(run *instance) {
	t := run.lineage[len(run.lineage)-1]
	r.scope, run.top.template = run.top, t
	r.exec(t.file.Body)
	if run.top.silent {
		// The child's macros keep a scope that names the child's file.
		run.top = run.top.child()
		run.top.silent = false
		r.at = extendsOf(t.file.Body, r.at)
		r.follow("extended", func() { r.run(run) })
	}
}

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
	r.offTheClock(func() { source, err = r.request.Loader.Load(r.ctx, name) })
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
	run := r.newInstance(t, context, context == nil)
	text := r.out.capture(func() { r.follow(action, func() { r.run(run) }) })
	m := &module{t.name, text, run.exports}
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

func (r *renderer) importFrom(s *syntax.Import) {
	var context *scope
	if s.WithContext {
		context = r.scope.snapshot()
	}
	m := r.module(py.Must(r.find(s.Template, "imported")), context, "imported")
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

func (r *renderer) extend(s *syntax.Extends) {
	run := r.scope.instance
	if run.top.silent {
		py.Raise("a template can extend only one other")
	}
	run.lineage = append(run.lineage, py.Must(r.find(s.Template, "extended")))
	run.top.silent = true
}

// block is one template's version of a block.
type block struct {
	name string
	// level is an index into the lineage.
	level int
	outer *scope
}

// findBlock returns the first version of a block from a level up, or nil.
func findBlock(outer *scope, name string, from int) *block {
	for level := from; level < len(outer.instance.lineage); level++ {
		if outer.instance.lineage[level].file.Blocks[name] != nil {
			return &block{name, level, outer}
		}
	}
	return nil
}

func (r *renderer) placeBlock(s *syntax.Block) {
	if r.scope.silent {
		return
	}
	outer := r.scope.instance.top
	if s.Scoped {
		outer = r.scope
	}
	b := findBlock(outer, s.Name, 0)
	if s.Required && findBlock(outer, s.Name, b.level+1) == nil {
		py.Raise("the required block '%s' was not provided", s.Name)
	}
	b.render(r)
}

func (b *block) render(r *renderer) {
	inner := b.outer.child()
	inner.template, inner.silent = inner.instance.lineage[b.level], false
	if parent, ok := b.Attr("super"); ok {
		inner.set("super", parent)
	} else {
		inner.set("super", &py.Undefined{Source: "super", Reason: "no parent template has this block"})
	}
	r.follow("called", func() { r.execIn(inner, inner.template.file.Blocks[b.name].Body) })
}

func (*block) TypeName() string { return "BlockReference" }

func (b *block) Attr(name string) (value.Value, bool) {
	parent := findBlock(b.outer, b.name, b.level+1)
	return parent, parent != nil && name == "super"
}

func (b *block) invoke(r *renderer, args []value.Value, kwargs *value.Dict) value.Value {
	if len(args)+kwargs.Len() > 0 {
		py.Raise("a block takes no arguments")
	}
	return r.captured(func() { b.render(r) })
}

// blockSet is the variable self.
type blockSet struct{ instance *instance }

func (blockSet) TypeName() string { return "TemplateReference" }

func (s blockSet) Attr(name string) (value.Value, bool) {
	b := findBlock(s.instance.top, name, 0)
	return b, b != nil
}
