// Package argtest finds, for tests, the declared arguments that a function never reads.
//
// It follows the source from a declaration through all that it names, and notes the fields that this code reads. It
// does not follow values, so code that several functions share counts for each of them, on every branch.
package argtest

import (
	"errors"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"
)

// code is a piece of source.
type code struct {
	ast.Node
	pkg *packages.Package
}

// Source is the index of some packages' code.
type Source struct {
	packages []*packages.Package
	// definitions holds a function's body, and what a variable or a parameter is given.
	definitions map[types.Object][]code
	methods     map[string][]*types.Func
}

// Load reads the packages that the patterns name in dir.
func Load(dir string, patterns ...string) (*Source, error) {
	mode := packages.NeedName | packages.NeedImports | packages.NeedTypes | packages.NeedSyntax | packages.NeedTypesInfo
	loaded, err := packages.Load(&packages.Config{Mode: mode, Dir: dir}, patterns...)
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(loaded) > 0 {
		return nil, errors.New("the source does not compile")
	}

	s := &Source{packages: loaded, definitions: map[types.Object][]code{}, methods: map[string][]*types.Func{}}
	for _, pkg := range loaded {
		for _, file := range pkg.Syntax {
			for node := range ast.Preorder(file) {
				s.index(pkg, node)
			}
		}
	}
	return s, nil
}

func (s *Source) define(object types.Object, pkg *packages.Package, values ...ast.Expr) {
	for _, v := range values {
		s.definitions[object] = append(s.definitions[object], code{v, pkg})
	}
}

func (s *Source) index(pkg *packages.Package, node ast.Node) {
	info := pkg.TypesInfo
	switch node := node.(type) {
	case *ast.FuncDecl:
		declared, _ := info.Defs[node.Name].(*types.Func)
		if node.Body != nil {
			s.definitions[declared] = []code{{node.Body, pkg}}
		}
		if node.Recv != nil {
			s.methods[declared.Name()] = append(s.methods[declared.Name()], declared)
		}
	case *ast.ValueSpec:
		for _, name := range node.Names {
			s.define(info.Defs[name], pkg, node.Values...)
		}
	case *ast.AssignStmt:
		for _, target := range node.Lhs {
			if name, ok := target.(*ast.Ident); ok && info.ObjectOf(name) != nil {
				s.define(info.ObjectOf(name), pkg, node.Rhs...)
			}
		}
	case *ast.RangeStmt:
		if name, ok := node.Value.(*ast.Ident); ok && info.ObjectOf(name) != nil {
			s.define(info.ObjectOf(name), pkg, node.X)
		}
	case *ast.CallExpr:
		s.indexHelperCall(pkg, node)
	}
}

// indexHelperCall notes what is passed to a helper that makes declarations. A generic one is left out, since each of
// its calls is audited apart.
func (s *Source) indexHelperCall(pkg *packages.Package, call *ast.CallExpr) {
	helper := typeutil.Callee(pkg.TypesInfo, call)
	if helper == nil || !declares(pkg.TypesInfo.TypeOf(call)) {
		return
	}
	signature, ok := helper.Type().Underlying().(*types.Signature)
	if !ok || signature.TypeParams().Len() > 0 {
		return
	}

	for i, arg := range call.Args {
		s.define(signature.Params().At(min(i, signature.Params().Len()-1)), pkg, arg)
	}
}

// declares reports whether a type is a declaration, its code, or a list of those.
func declares(t types.Type) bool {
	if list, ok := t.(*types.Slice); ok {
		t = list.Elem()
	}
	named, ok := t.(*types.Named)
	return ok && inEngine(named.Obj()) && slices.Contains([]string{"Function", "Handler", "Planner"}, named.Obj().Name())
}

func inEngine(object types.Object) bool {
	return inPackage(object, "function") || inPackage(object, "sls/state")
}

func inPackage(object types.Object, path string) bool {
	return object != nil && object.Pkg() != nil && strings.HasSuffix(object.Pkg().Path(), "/brine/internal/"+path)
}
