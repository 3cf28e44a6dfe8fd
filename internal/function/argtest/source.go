// Package argtest finds, for tests, the declared arguments that a function never reads.
//
// It follows the source from a declaration's Run, Plan and OnWatch through all
// that they name, and notes the argument names that reach a getter of
// module.Args. It does not follow values, so code that several functions share
// counts for each of them, on every branch.
package argtest

import (
	"errors"
	"go/ast"
	"go/constant"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"
)

const (
	modulePackage   = "github.com/brinemesh/brine/internal/function"
	statePackage    = "github.com/brinemesh/brine/internal/sls/state"
	approvalPackage = "github.com/brinemesh/brine/controller/internal/approval"
)

// code is a piece of source.
type code struct {
	ast.Node
	pkg *packages.Package
}

// declaration is a module.Function or a state.Function as it is written.
type declaration struct {
	pkg *packages.Package
	// name is empty if it is computed.
	name    string
	isState bool
	bodies  []code
	// helper is the function that makes it, if it is written as a call.
	helper types.Object
}

// Source is the index of some packages' code.
type Source struct {
	declarations []declaration
	// definitions holds a function's body, and what a variable or constant is given.
	definitions map[types.Object][]code
	methods     map[string][]*types.Func
	summaries   map[ast.Node]*summary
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

	s := &Source{
		definitions: map[types.Object][]code{},
		methods:     map[string][]*types.Func{},
		summaries:   map[ast.Node]*summary{},
	}
	for _, pkg := range loaded {
		for _, file := range pkg.Syntax {
			ast.Inspect(file, func(node ast.Node) bool {
				s.index(pkg, node)
				return true
			})
		}
	}
	s.joinHelpers()
	return s, nil
}

// joinHelpers puts the code that a helper is passed together with the declarations that it makes.
func (s *Source) joinHelpers() {
	written := slices.Clone(s.declarations)
	for i, call := range written {
		for j, made := range written {
			if !s.makes(call.helper, made) {
				continue
			}
			if call.name != "" {
				s.declarations[i].bodies = slices.Concat(s.declarations[i].bodies, made.bodies)
			} else if call.pkg == made.pkg {
				s.declarations[j].bodies = slices.Concat(s.declarations[j].bodies, call.bodies)
			}
		}
	}
}

func (s *Source) makes(helper types.Object, d declaration) bool {
	return len(d.bodies) > 0 && slices.ContainsFunc(s.definitions[helper], func(definition code) bool {
		return definition.Pos() <= d.bodies[0].Pos() && d.bodies[0].End() <= definition.End()
	})
}

func (s *Source) index(pkg *packages.Package, node ast.Node) {
	define := func(name ast.Expr, values ...ast.Expr) {
		id, _ := name.(*ast.Ident)
		if object := pkg.TypesInfo.ObjectOf(id); object != nil {
			for _, v := range values {
				s.definitions[object] = append(s.definitions[object], code{v, pkg})
			}
		}
	}

	switch node := node.(type) {
	case *ast.FuncDecl:
		function, _ := pkg.TypesInfo.Defs[node.Name].(*types.Func)
		if node.Body != nil {
			s.definitions[function] = []code{{node.Body, pkg}}
		}
		if node.Recv != nil {
			s.methods[function.Name()] = append(s.methods[function.Name()], function)
		}
	case *ast.ValueSpec:
		for _, name := range node.Names {
			define(name, node.Values...)
		}
	case *ast.AssignStmt:
		for _, name := range node.Lhs {
			define(name, node.Rhs...)
			if field, ok := name.(*ast.SelectorExpr); ok && field.Sel.Name == "Run" && isDeclaration(pkg.TypesInfo.TypeOf(field.X)) {
				s.declarations = append(s.declarations, declaration{pkg: pkg, bodies: []code{{node.Rhs[0], pkg}}})
			}
		}
	case *ast.RangeStmt:
		define(node.Key, node.X)
		define(node.Value, node.X)
	case *ast.CompositeLit:
		s.indexLiteral(pkg, node)
	case *ast.CallExpr:
		s.indexHelperCall(pkg, node)
	}
}

func (s *Source) indexLiteral(pkg *packages.Package, literal *ast.CompositeLit) {
	kind := pkg.TypesInfo.TypeOf(literal)
	if !isDeclaration(kind) {
		return
	}

	declared := declaration{pkg: pkg, isState: kind.String() == statePackage+".Function"}
	for _, element := range literal.Elts {
		field, ok := element.(*ast.KeyValueExpr)
		if !ok {
			continue
		}
		switch types.ExprString(field.Key) {
		case "Name":
			declared.name, _ = constantText(pkg, field.Value)
		case "Run", "Plan", "OnWatch":
			declared.bodies = append(declared.bodies, code{field.Value, pkg})
		}
	}
	s.declarations = append(s.declarations, declared)
}

// indexHelperCall takes the call of a helper that makes a declaration, such as
// runs("state.sls", params, sls), for the declaration itself.
func (s *Source) indexHelperCall(pkg *packages.Package, call *ast.CallExpr) {
	kind := pkg.TypesInfo.TypeOf(call)
	if several, ok := kind.(*types.Slice); ok {
		kind = several.Elem()
	}
	helper := typeutil.Callee(pkg.TypesInfo, call)
	if !isDeclaration(kind) || len(call.Args) == 0 || helper == nil || helper.Pkg() == nil {
		return
	}

	declared := declaration{pkg: pkg, isState: kind.String() == statePackage+".Function", helper: helper}
	if name, _ := constantText(pkg, call.Args[0]); strings.Contains(name, ".") {
		declared.name = name
	}
	for _, arg := range call.Args {
		// Longer text is a list of parameters, or documentation.
		if text, _ := constantText(pkg, arg); !strings.ContainsAny(text, " =:") {
			declared.bodies = append(declared.bodies, code{arg, pkg})
		}
	}
	s.declarations = append(s.declarations, declared)
}

func isDeclaration(t types.Type) bool {
	named, ok := t.(*types.Named)
	return ok && named.Obj().Name() == "Function" && inEngine(named.Obj())
}

func inEngine(object types.Object) bool {
	return object.Pkg() != nil && (object.Pkg().Path() == modulePackage || object.Pkg().Path() == statePackage)
}

func constantText(pkg *packages.Package, e ast.Expr) (string, bool) {
	v := pkg.TypesInfo.Types[e].Value
	if v == nil || v.Kind() != constant.String {
		return "", false
	}
	return constant.StringVal(v), true
}
