package argtest

import (
	"fmt"
	"go/ast"
	"go/types"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/state"
)

// Audit lists what a function accepts and ignores. It is declared in a package whose path contains folder.
func (s *Source) Audit(folder string, f function.Function) []string {
	signature, err := function.ParseSignature(f.Params)
	if err != nil {
		return []string{err.Error()}
	}
	bodies, isState := s.bodiesOf(folder, f)
	if len(bodies) == 0 {
		return []string{"its declaration was not found"}
	}
	if slices.ContainsFunc(bodies, onlyFails) {
		return nil
	}
	does := s.reach(bodies)

	var faults []string
	for _, param := range signature.Params {
		read := does.reads(param.Name) || isState && engineReads(param.Name)
		if !read && !param.Unsupported && param.NoEffect == "" {
			faults = append(faults, fmt.Sprintf("'%s' is never read", param.Name))
		}
	}

	if signature.Rest != "" && !does.usesRest {
		faults = append(faults, fmt.Sprintf("*%s is never read", signature.Rest))
	}
	if signature.ExtraUse != "" && !does.usesExtra {
		faults = append(faults, fmt.Sprintf("**%s has a note on its use, and is never used", signature.Extra))
	}
	if signature.Extra != "" && signature.ExtraUse == "" {
		// Callers are told that each further keyword was ignored, which must be true.
		if does.usesExtra {
			faults = append(faults, fmt.Sprintf("**%s is used, and has no note on how", signature.Extra))
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(does.peeked))) {
			if !slices.ContainsFunc(signature.Params, func(p function.Param) bool { return p.Name == name }) {
				faults = append(faults, fmt.Sprintf("'%s' is read from **%s, and not declared", name, signature.Extra))
			}
		}
	}
	return faults
}

// onlyFails reports whether code is a function that refuses every call.
func onlyFails(c code) bool {
	literal, ok := c.Node.(*ast.FuncLit)
	if !ok || len(literal.Body.List) != 1 {
		return false
	}
	end, ok := literal.Body.List[0].(*ast.ReturnStmt)
	if !ok || len(end.Results) != 2 {
		return false
	}
	failure := types.ExprString(end.Results[1])
	return strings.HasPrefix(failure, "errors.New(") || strings.HasPrefix(failure, "fmt.Errorf(")
}

// engineReads reports whether the state engine acts on an argument that the function declares.
func engineReads(name string) bool {
	return name == "name" || state.IsKeyword(name) && name != "check_cmd" && name != "umask"
}

func (s *Source) bodiesOf(folder string, f function.Function) (bodies []code, isState bool) {
	for _, d := range s.declarations {
		if d.name == f.Name && strings.Contains(d.pkg.PkgPath, folder) && len(d.bodies) > 0 {
			return d.bodies, d.isState
		}
	}

	// Its name is computed, so it is one of those in the package that holds its code.
	// A state's declaration comes without its code, and is found by the package's name.
	runs := runtime.FuncForPC(reflect.ValueOf(f.OldRun).Pointer()).Name()
	prefix, _, _ := strings.Cut(f.Name, ".")
	for _, d := range s.declarations {
		path := d.pkg.PkgPath
		related := strings.HasPrefix(runs, path+".") || strings.HasSuffix(path, "/"+prefix) && (f.OldRun == nil) == d.isState
		if d.name != "" || !related || len(d.bodies) == 0 {
			continue
		}
		if method, ok := d.bodies[0].Node.(*ast.SelectorExpr); ok && strings.HasSuffix(runs, "."+method.Sel.Name+"-fm") {
			return d.bodies, d.isState
		}
		bodies, isState = append(bodies, d.bodies...), d.isState
	}
	return bodies, isState
}
