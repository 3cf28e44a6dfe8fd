package jinja

import (
	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/jinja/syntax"
	"github.com/brinemesh/brine/internal/lang/value"
)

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

// placeBlock renders the youngest version of a block where its tag stands.
func (r *renderer) placeBlock(s *syntax.Block) {
	if r.scope.silent {
		return
	}

	// Unless it is scoped, a block sees only the variables of the top level.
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
	inner.template = inner.instance.lineage[b.level]
	inner.silent = false

	if parent, ok := b.Attr("super"); ok {
		inner.set("super", parent)
	} else {
		inner.set("super", &py.Undefined{Source: "super", Reason: "no parent template has this block"})
	}

	body := inner.template.file.Blocks[b.name].Body
	r.follow("called", func() { r.execIn(inner, body) })
}

func (*block) TypeName() string { return "BlockReference" }

// Attr implements py.HasAttrs. The one attribute is super, the next version up.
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

// Attr implements py.HasAttrs. Each block is an attribute.
func (s blockSet) Attr(name string) (value.Value, bool) {
	b := findBlock(s.instance.top, name, 0)
	return b, b != nil
}
