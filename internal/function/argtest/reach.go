package argtest

import (
	"go/ast"
	"go/constant"
	"go/types"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

// reach is what some code, and all that it names, does with arguments.
type reach struct {
	source *Source
	seen   map[types.Object]bool
	read   map[*types.Var]bool
	// without holds the names given to function.Without.
	without map[string]bool
	// forwards is true if the code asks for all the further keywords.
	forwards bool
}

func (s *Source) reachOf(start []code) *reach {
	r := &reach{source: s, seen: map[types.Object]bool{}, read: map[*types.Var]bool{}, without: map[string]bool{}}
	for _, c := range start {
		r.walk(c)
	}
	return r
}

func (r *reach) walk(c code) {
	info := c.pkg.TypesInfo
	ast.Inspect(c.Node, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.SelectorExpr:
			if field, ok := info.Uses[node.Sel].(*types.Var); ok {
				r.read[field.Origin()] = true
			}
		case *ast.CallExpr:
			if callee := typeutil.Callee(info, node); inEngine(callee) && callee.Name() == "Without" {
				r.noteWithout(info, node.Args)
			}
		case *ast.Ident:
			r.follow(info.Uses[node])
		}

		return true
	})
}

func (r *reach) noteWithout(info *types.Info, names []ast.Expr) {
	for _, name := range names {
		if text := info.Types[name].Value; text != nil {
			r.without[constant.StringVal(text)] = true
		}
	}
}

func (r *reach) follow(object types.Object) {
	if named, ok := object.(*types.Func); ok {
		object = named.Origin()
		r.followImplementations(named)
	}
	if object == nil || r.seen[object] {
		return
	}
	r.seen[object] = true

	// What the engine runs for a function reads other arguments.
	if inEngine(object) {
		r.forwards = r.forwards || object.Name() == "Keywords"
		return
	}
	for _, definition := range r.source.definitions[object] {
		r.walk(definition)
	}
}

// followImplementations takes a method of an interface for every method of that name in its package.
func (r *reach) followImplementations(method *types.Func) {
	receiver := method.Signature().Recv()
	if receiver == nil || !types.IsInterface(receiver.Type()) || method.Pkg() == nil {
		return
	}
	if !strings.Contains(method.Pkg().Path(), "/brine/") || inEngine(method) {
		return
	}

	for _, candidate := range r.source.methods[method.Name()] {
		if candidate.Pkg() == method.Pkg() {
			r.follow(candidate)
		}
	}
}
