package argtest

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"
)

// summary is what some code does with its arguments.
type summary struct {
	// read holds the names that are given to a getter.
	read []string
	// computes is true if a getter is given a computed name, which may be any of words.
	computes bool
	words    []string
	// peeked holds the names that are looked up in Extra; usesExtra is any other use of it.
	peeked              []string
	usesExtra, usesRest bool
	refers              []types.Object
}

func (s *summary) reads(name string) bool {
	if slices.Contains(s.read, name) {
		return true
	}
	return s.computes && slices.ContainsFunc(s.words, func(word string) bool {
		isPrefix := strings.HasSuffix(word, "_") // as in "omit_" + place
		stem, hasSuffix := strings.CutSuffix(name, word)
		isSuffix := strings.HasPrefix(word, "_") && hasSuffix && slices.Contains(s.words, stem) // as in kind + "_file"
		return word == name || isSuffix || isPrefix && strings.HasPrefix(name, word)
	})
}

// reach sums up bodies and all that they refer to.
func (s *Source) reach(bodies []code) *summary {
	total := &summary{}
	seen := map[types.Object]bool{}
	for queue := slices.Clone(bodies); len(queue) > 0; queue = queue[1:] {
		part := s.summarize(queue[0])
		total.read = append(total.read, part.read...)
		total.words = append(total.words, part.words...)
		total.peeked = append(total.peeked, part.peeked...)
		total.computes = total.computes || part.computes
		total.usesExtra = total.usesExtra || part.usesExtra
		total.usesRest = total.usesRest || part.usesRest

		for _, object := range part.refers {
			if !seen[object] {
				seen[object] = true
				queue = append(queue, s.definitions[object]...)
			}
		}
	}
	return total
}

func (s *Source) summarize(c code) *summary {
	if s.summaries[c.Node] == nil {
		w := &walker{source: s, pkg: c.pkg, inert: map[ast.Node]bool{}}
		ast.Inspect(c.Node, w.visit)
		s.summaries[c.Node] = &w.summary
	}
	return s.summaries[c.Node]
}

type walker struct {
	summary
	source *Source
	pkg    *packages.Package
	// inert holds the expressions that their parent has accounted for.
	inert map[ast.Node]bool
}

var word = regexp.MustCompile(`\w[\w-]*`)

func (w *walker) visit(node ast.Node) bool {
	if w.inert[node] {
		return false
	}
	if e, ok := node.(ast.Expr); ok {
		if text, isText := constantText(w.pkg, e); isText {
			for _, found := range word.FindAllString(text, -1) {
				w.words = append(w.words, strings.ReplaceAll(found, "-", "_")) // a tool's option stands for an argument
			}
			return false
		}
	}

	switch node := node.(type) {
	case *ast.CompositeLit:
		// Other functions read other arguments.
		return !isDeclaration(w.pkg.TypesInfo.TypeOf(node))
	case *ast.CallExpr:
		w.call(node)
	case *ast.SelectorExpr:
		w.usesExtra = w.usesExtra || w.isArgsField(node, "Extra")
		w.usesRest = w.usesRest || w.isArgsField(node, "Rest")
	case *ast.Ident:
		w.refer(w.pkg.TypesInfo.Uses[node])
	}
	return true
}

func (w *walker) isArgsField(e ast.Expr, name string) bool {
	selector, ok := e.(*ast.SelectorExpr)
	if !ok || selector.Sel.Name != name {
		return false
	}
	field := w.pkg.TypesInfo.Uses[selector.Sel]
	return field.Pkg().Path() == modulePackage && field.Type() != types.Typ[types.String]
}

func (w *walker) call(call *ast.CallExpr) {
	callee, _ := typeutil.Callee(w.pkg.TypesInfo, call).(*types.Func)
	if callee == nil || callee.Pkg() == nil || len(call.Args) == 0 {
		return
	}
	name, isConstant := constantText(w.pkg, call.Args[0])
	method, _ := call.Fun.(*ast.SelectorExpr)

	switch {
	case isGetter(callee) && isConstant:
		w.read = append(w.read, name)
	case isConstant && method != nil && (callee.Name() == "At" || callee.Name() == "Get") && isLowData(method.X):
		w.read = append(w.read, name)
	case isGetter(callee):
		w.computes = true
	case isConstant && method != nil && w.isArgsField(method.X, "Extra") && callee.Name() != "Set":
		w.peeked = append(w.peeked, name)
		w.inert[method.X] = true
	}

	// Text for a message, a result or the standard library is not on its way to a getter.
	path := callee.Pkg().Path()
	standard := !strings.Contains(path, ".") && path != "strings" && path != "slices"
	if standard || inEngine(callee) || strings.HasSuffix(path, "/internal/lang/value") {
		for _, arg := range call.Args {
			_, w.inert[arg] = constantText(w.pkg, arg)
		}
	}
}

func isLowData(e ast.Expr) bool {
	name := types.ExprString(e)
	return name == "low" || strings.HasSuffix(name, ".Low")
}

func isGetter(f *types.Func) bool {
	return strings.HasPrefix(f.FullName(), "(*"+modulePackage+".Args).") && f.Name() != "Declares"
}

func (w *walker) refer(object types.Object) {
	function, isFunction := object.(*types.Func)
	switch {
	case object == nil:
	case !isFunction:
		w.refers = append(w.refers, object)
	case function.Pkg() != nil && function.Pkg().Path() == approvalPackage:
		// The arguments that it reads are those of operators' past jobs.
	case inEngine(function):
		// The engine is not followed far, since what it runs for a function reads other arguments.
		for _, body := range w.source.definitions[function] {
			w.read = append(w.read, directReads(body)...)
		}
		w.usesExtra = w.usesExtra || function.Name() == "Keywords"
	default:
		w.refers = append(w.refers, function.Origin())
		w.referToImplementations(function)
	}
}

// directReads returns the names that a body itself gives to getters.
func directReads(body code) []string {
	var names []string
	for node := range ast.Preorder(body.Node) {
		call, ok := node.(*ast.CallExpr)
		if !ok || len(call.Args) == 0 {
			continue
		}
		callee, _ := typeutil.Callee(body.pkg.TypesInfo, call).(*types.Func)
		if name, isConstant := constantText(body.pkg, call.Args[0]); isConstant && callee != nil && isGetter(callee) {
			names = append(names, name)
		}
	}
	return names
}

func (w *walker) referToImplementations(method *types.Func) {
	receiver := method.Signature().Recv()
	if receiver == nil || method.Pkg() == nil || !strings.Contains(method.Pkg().Path(), "/brine/") {
		return
	}
	contract, ok := receiver.Type().Underlying().(*types.Interface)
	if !ok {
		return
	}
	for _, candidate := range w.source.methods[method.Name()] {
		owner := candidate.Signature().Recv().Type()
		if types.Implements(owner, contract) || types.Implements(types.NewPointer(owner), contract) {
			w.refers = append(w.refers, candidate)
		}
	}
}
