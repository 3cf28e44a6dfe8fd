package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

const slotPrefix = "__slot__:salt:"

// declaration is a state function with the arguments written for it.
type declaration struct {
	function  string
	line      int
	arguments []*node
	// id is nil in a fragment.
	id *node
}

// declarations checks the states of an SLS file.
func (f *file) declarations(root *node) {
	var found []declaration
	for _, id := range root.children {
		switch id.key {
		case "include", "exclude":
		case "extend":
			for _, extended := range id.children {
				found = append(found, f.declaredBy(extended)...)
			}
		default:
			found = append(found, f.declaredBy(id)...)
		}
	}
	f.stateCalls(found)
}

// declaredBy returns the states under one id, in each of the forms that Salt takes.
func (f *file) declaredBy(id *node) []declaration {
	var found []declaration
	if strings.Contains(id.text, ".") {
		found = append(found, declaration{id.text, id.line, nil, id})
	}

	for _, n := range id.children {
		switch {
		case strings.HasPrefix(n.key, "__"):
		case n.key == "require" || n.key == "watch":
			f.reportf(n.line, Warning, "'%s' is beside the function, where it has no effect; "+
				"put it among the arguments", n.key)
		case strings.Contains(n.key, "."):
			found = append(found, declaration{n.key, n.line, n.children, id})
		case n.key == "" && strings.Contains(n.text, "."):
			found = append(found, declaration{n.text, n.line, nil, id})
		case n.key != "":
			for _, item := range n.children {
				if item.key == "" && item.text != "" {
					found = append(found, declaration{n.key + "." + item.text, item.line, n.children, id})
				}
			}
		}
	}

	return found
}

// fragment checks a macro or an included file. It may print anything, so only
// a "module.function" key with a list of arguments counts as a state.
func (f *file) fragment(root *node) {
	var found []declaration
	for _, outer := range root.children {
		for _, n := range append([]*node{outer}, outer.children...) {
			hasName := slices.ContainsFunc(n.children, func(argument *node) bool { return argument.key == "name" })
			isDotted := strings.Trim(n.key, "abcdefghijklmnopqrstuvwxyz0123456789_") == "."
			if isDotted && (hasName || f.states.Declarations().Has(n.key)) && !f.isPillar && !f.guessed {
				found = append(found, declaration{n.key, n.line, n.children, nil})
			}
		}
	}
	f.stateCalls(found)
}

// allArguments returns its arguments, with those of each entry of names.
func (d declaration) allArguments() []*node {
	arguments := slices.Clone(d.arguments)
	for _, n := range d.arguments {
		if n.key != "names" {
			continue
		}
		for _, name := range n.children {
			arguments = append(arguments, name.children...)
		}
	}
	return arguments
}

// stateCalls checks each state's function and arguments.
func (f *file) stateCalls(found []declaration) {
	// Where Jinja chooses the function, it may choose the arguments to suit.
	// So an argument that one function refuses and another accepts is only a warning.
	type written struct {
		line int
		key  string
	}

	accepted := map[written]bool{}
	refused := map[Finding]written{}
	for _, d := range found {
		signature := f.signature(callee{"state", d.function}, f.states.Declarations(), d.line, Error)
		for _, n := range d.allArguments() {
			f.callsIn(n)
			if signature == nil || n.key == "" || n.key == "names" || isComputed(n.key) {
				continue
			}
			if severity, err := f.stateRefusal(d.function, signature, n); err != nil {
				refused[Finding{Line: n.line, Severity: severity, Message: err.Error()}] = written{n.line, n.key}
			} else {
				accepted[written{n.line, n.key}] = true
			}
		}

		if strings.HasPrefix(d.function, "module.") {
			f.moduleRun(d)
		}
		f.sources(d)
	}

	for finding, argument := range refused {
		if accepted[argument] {
			finding.Severity = Warning
		}
		f.report(finding)
	}
}

// signature reports a function that is missing, and returns nil for it and for a computed one.
func (f *file) signature(wanted callee, registry *function.Registry, line int, severity Severity) *function.Signature {
	if isComputed(wanted.name) {
		// Only the module can be checked, and only if it is written out.
		prefix, _, _ := strings.Cut(wanted.name, ".")
		known := func(name string) bool { return strings.HasPrefix(name, prefix+".") }
		if isComputed(prefix) || slices.ContainsFunc(registry.Names(), known) {
			return nil
		}
		wanted.name = prefix + ".*"
	}

	signature, err := registry.Signature(wanted.name)
	if err != nil {
		message := fmt.Sprintf("the %s function %v", wanted.kind, err)
		f.report(Finding{Line: line, Severity: severity, Message: message, missing: wanted})
	}
	return signature
}

func (f *file) executionFunction(line int, name string, severity Severity) *function.Signature {
	if name == "" {
		return nil
	}
	return f.signature(callee{"execution", name}, f.functions, line, severity)
}

// stateRefusal says why a state function would not take one argument.
func (f *file) stateRefusal(name string, signature *function.Signature, argument *node) (Severity, error) {
	given := argument.value()
	engine, isText := given.(value.Str)
	if argument.key == "template" && isText && engine != "jinja" && engine != "py" && engine != "" {
		const format = "%s: the template engine '%s' is not supported; brine has jinja and py"
		return Error, fmt.Errorf(format, name, engine)
	}

	// The engine itself refuses some keywords.
	prefix, suffix, _ := strings.Cut(name, ".")
	low := value.NewDict().Set("state", value.Str(prefix)).Set("fun", value.Str(suffix))
	declared := false
	for _, param := range signature.Params {
		low.Set(param.Name, value.None)
		declared = declared || param.Name == argument.key
	}

	if !declared && (given == nil || value.Truth(given)) {
		err := f.states.Check(low.Set(argument.key, value.True))
		if err != nil && argument.key != "state" && argument.key != "fun" {
			return Error, err
		}
	}
	if state.IsKeyword(argument.key) && !declared {
		return "", nil
	}
	if argument.key == "name" {
		return "", nil // one that is not text gives way to the id
	}

	severity, err := refusal(signature, argument.key, given)
	if err == nil {
		return "", nil
	}
	if len(argument.children) > 0 {
		severity = Error
	}
	return severity, fmt.Errorf("%s: %w", name, err)
}

// refusal says why a function would not take one keyword argument. given is nil if it is computed.
func refusal(signature *function.Signature, name string, given value.Value) (Severity, error) {
	// In a copy with every parameter optional, binding judges this one argument alone.
	optional := *signature
	optional.Params = slices.Clone(signature.Params)
	for i, param := range optional.Params {
		if param.Name == name && param.Unsupported && given == nil {
			return Warning, fmt.Errorf("brine does not implement the argument '%s', and takes only its default", name)
		}
		if param.Default == nil {
			optional.Params[i].Default = value.None
		}
	}

	if given == nil {
		given = value.None
	}

	_, err := optional.Bind(nil, value.NewDict().Set(name, given))
	return Error, err
}

// callsIn checks the execution functions that an argument calls, as a slot or a condition.
func (f *file) callsIn(argument *node) {
	if call, ok := strings.CutPrefix(argument.text, slotPrefix); ok {
		name, _, _ := strings.Cut(call, "(")
		f.executionFunction(argument.line, name, Error)
	}

	for _, n := range argument.children {
		if n.key == "fun" && (argument.key == "onlyif" || argument.key == "unless") {
			f.executionFunction(n.line, n.text, Error)
		}
		f.callsIn(n)
	}
}

// moduleRun checks the functions that a module state calls: its dotted keys, or else its name.
func (f *file) moduleRun(d declaration) {
	var names []*node
	keyed := false
	for _, n := range d.arguments {
		switch name, _, _ := strings.Cut(n.key, ":"); {
		case n.key == "name":
			names = append(names, n)
		case strings.Contains(name, ".") || isComputed(name):
			keyed = true
			signature := f.executionFunction(n.line, name, Error)
			for _, argument := range n.children {
				if signature == nil || argument.key == "" || isComputed(argument.key) {
					continue
				}
				if severity, err := refusal(signature, argument.key, argument.value()); err != nil {
					f.reportf(argument.line, severity, "%s: %v", name, err)
				}
			}
		}
	}

	if keyed {
		return
	}
	if len(names) == 0 && d.id != nil && strings.Contains(d.id.key, ".") {
		f.executionFunction(d.id.line, d.id.key, Error)
	}

	for _, n := range names {
		f.executionFunction(n.line, n.text, Error)
	}
}

// sources queues the files that a state renders with Jinja.
func (f *file) sources(d declaration) {
	asksForJinja := func(n *node) bool { return n.key == "template" && n.text == "jinja" }
	if !slices.ContainsFunc(d.arguments, asksForJinja) {
		return
	}

	for _, argument := range d.arguments {
		if argument.key != "source" && argument.key != "sources" {
			continue
		}

		for _, n := range append([]*node{argument}, argument.children...) {
			name, env, ok := fileserver.ParseURL(n.text, f.Name)
			if !ok || env != f.Name {
				continue
			}
			if _, isFile := f.Lookup(name); isFile {
				f.pending = append(f.pending, name)
			}

			for _, below := range f.FilesUnder(name) {
				f.pending = append(f.pending, below.Path)
			}
		}
	}
}
