package argtest

import (
	"fmt"
	"go/ast"
	"go/types"
	"reflect"
	"strings"

	"golang.org/x/tools/go/packages"
)

// Audit is what was found in the source.
type Audit struct {
	// Structs holds the path and name of each struct of arguments that was checked.
	Structs map[string]bool
	// Unread has a line for each argument that a function accepts and ignores.
	Unread []string
}

// Audit checks every declaration. engineReads says which of a state's arguments the engine itself acts on.
func (s *Source) Audit(engineReads func(name string) bool) Audit {
	audit := Audit{Structs: map[string]bool{}}
	for _, pkg := range s.packages {
		for _, file := range pkg.Syntax {
			ast.PreorderStack(file, nil, func(node ast.Node, above []ast.Node) bool {
				call, ok := node.(*ast.CallExpr)
				if !ok || !declares(pkg.TypesInfo.TypeOf(call)) {
					return true
				}

				args := argumentStruct(pkg, call)
				if args == nil {
					return true
				}
				audit.Structs[args.String()] = true

				// A state's Plan and OnWatch share one struct, so they are read together.
				does := s.reachOf([]code{{declarationAround(pkg, call, above), pkg}})
				isState := strings.Contains(pkg.TypesInfo.TypeOf(call).String(), "/sls/state.")
				for _, name := range does.unread(args) {
					if !isState || !engineReads(name) {
						audit.Unread = append(audit.Unread, fmt.Sprintf("%s: '%s' is never read", pkg.Fset.Position(call.Pos()), name))
					}
				}
				return true
			})
		}
	}

	return audit
}

// argumentStruct returns the struct with which a call instantiates a generic function, or nil.
func argumentStruct(pkg *packages.Package, call *ast.CallExpr) types.Type {
	for node := range ast.Preorder(call.Fun) {
		name, ok := node.(*ast.Ident)
		if !ok {
			continue
		}

		for t := range pkg.TypesInfo.Instances[name].TypeArgs.Types() {
			if _, isStruct := t.Underlying().(*types.Struct); isStruct && !declares(t) {
				return t
			}
		}
	}
	return nil
}

func declarationAround(pkg *packages.Package, call *ast.CallExpr, above []ast.Node) ast.Node {
	if literal, ok := above[len(above)-2].(*ast.CompositeLit); ok {
		if t, isNamed := pkg.TypesInfo.TypeOf(literal).(*types.Named); isNamed && declares(t) {
			return literal
		}
	}
	return call
}

// unread returns the names of those arguments in a struct whose fields the code does not read.
func (r *reach) unread(args types.Type) []string {
	fields, _ := args.Underlying().(*types.Struct)

	var names []string
	for i := range fields.NumFields() {
		field := fields.Field(i)
		name, _, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("arg"), "=")

		switch {
		case field.Embedded() && name == "":
			names = append(names, r.unread(field.Type())...)
		case inPackage(typeName(field.Type()), "function") && typeName(field.Type()).Name() != "Opt":
		case r.read[field.Origin()], r.without[name], r.forwards && strings.HasPrefix(name, "**"):
		default:
			names = append(names, name)
		}
	}
	return names
}

// typeName returns nil for a type that has no name.
func typeName(t types.Type) types.Object {
	if named, ok := t.(*types.Named); ok {
		return named.Obj()
	}
	return nil
}
