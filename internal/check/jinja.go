package check

import (
	"errors"
	"path"
	"reflect"
	"strings"

	"github.com/brinemesh/brine/internal/lang/jinja"
	"github.com/brinemesh/brine/internal/lang/jinja/syntax"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/saltext"
)

// jinja checks a template, and returns its tree if it parses.
func (f *file) jinja(text string, isSLS bool) *syntax.File {
	_, imported := f.imported[f.name]
	var request jinja.Request
	if err := saltext.Configure(&request, &f.settings.Content, isSLS || imported); err != nil {
		f.settingFault(Error, err.Error())
		return nil
	}

	request.Syntax.SaltTags = true
	parsed, err := syntax.Parse(text, request.Syntax)
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		if !f.guessed {
			f.reportf(fault.Line, Error, "Jinja syntax error: %s", fault.Message)
		}
		return nil
	}

	for _, use := range parsed.Filters {
		f.filter(use)
	}

	var nodes []syntax.Expr
	visit(reflect.ValueOf(parsed.Body), func(n syntax.Expr) { nodes = append(nodes, n) })
	f.saltCalls(nodes)
	for _, n := range nodes {
		switch n := n.(type) {
		case *syntax.Import:
			f.follow(n.Template, false)
		case *syntax.Include:
			f.follow(n.Template, isSLS)
		case *syntax.Extends:
			f.follow(n.Template, isSLS)
		case *syntax.Macro:
			f.fragment(sketch(n.Body))
		}
	}

	return parsed
}

// filter tries one filter or test alone, since checking a whole template stops at its first fault.
func (f *file) filter(use *syntax.Filter) {
	operator := "|"
	if use.IsTest {
		operator = " is "
	}
	_, err := saltext.Check(f.name, "{{ x"+operator+use.Name+" }}", syntax.Options{})
	if fault, ok := errors.AsType[*jinja.Error](err); ok {
		f.reportf(use.Line, Error, "Jinja %v", fault.Err)
	}
}

// visit calls each for every expression and statement in v.
func visit(v reflect.Value, each func(syntax.Expr)) {
	switch kind := v.Kind(); {
	case kind == reflect.Slice:
		for i := range v.Len() {
			visit(v.Index(i), each)
		}
	case kind == reflect.Struct:
		for i := range v.NumField() {
			visit(v.Field(i), each)
		}
	case kind == reflect.Interface && !v.IsNil():
		visit(v.Elem(), each)
	case kind == reflect.Pointer && !v.IsNil():
		if n, ok := v.Interface().(syntax.Expr); ok {
			each(n)
			visit(v.Elem(), each)
		}
	}
}

// follow queues the template that a tag names, if the name is written out.
func (f *file) follow(template syntax.Expr, printed bool) {
	name := constantText(template)
	if strings.HasPrefix(name, ".") {
		name = path.Join(path.Dir(f.name), name)
	}
	if _, ok := f.Lookup(name); ok && !f.guessed {
		f.imported[name] = f.imported[name] || printed
		f.pending = append(f.pending, name)
	}
}

func constantText(x syntax.Expr) string {
	if constant, ok := x.(*syntax.Const); ok {
		text, _ := constant.Value.(value.Str)
		return string(text)
	}
	return ""
}

func isSalt(x syntax.Expr) bool {
	name, ok := x.(*syntax.Name)
	return ok && name.Name == "salt"
}

// functionName returns "a.b" for salt['a.b'] and salt.a.b, and otherwise "".
func functionName(x syntax.Expr) string {
	switch x := x.(type) {
	case *syntax.Index:
		if isSalt(x.X) {
			return constantText(x.Key)
		}
	case *syntax.Attr:
		if inner, ok := x.X.(*syntax.Attr); ok && isSalt(inner.X) {
			return inner.Name + "." + x.Name
		}
	}
	return ""
}

// saltCalls checks the execution functions that a template calls, and their keywords.
func (f *file) saltCalls(nodes []syntax.Expr) {
	// optional holds the functions whose presence the template tests.
	optional := map[string]bool{}
	for _, n := range nodes {
		switch n := n.(type) {
		case *syntax.Set:
			if isSalt(n.Target) {
				return // the template gives the name salt another meaning
			}
		case *syntax.Compare:
			if isSalt(n.Operands[0]) {
				optional[constantText(n.X)] = true
			}
		case *syntax.Filter:
			if n.IsTest && (n.Name == "defined" || n.Name == "undefined") {
				optional[functionName(n.X)] = true
			}
		}
	}

	for _, n := range nodes {
		name, severity := functionName(n), Error
		if optional[name] {
			severity = Warning
		}
		f.executionFunction(n.Where().Line, name, severity)
		if call, ok := n.(*syntax.Call); ok && functionName(call.X) != "" {
			f.keywords(functionName(call.X), call.Keywords)
		}
	}
}

func (f *file) keywords(name string, keywords []syntax.Keyword) {
	signature, err := f.functions.Signature(name)
	if err != nil {
		return // the function itself is reported
	}

	for _, keyword := range keywords {
		var given value.Value
		if constant, ok := keyword.Value.(*syntax.Const); ok {
			given = constant.Value
		}
		if severity, err := refusal(signature, keyword.Name, given); err != nil {
			f.reportf(keyword.Value.Where().Line, severity, "%s: %v", name, err)
		}
	}
}
