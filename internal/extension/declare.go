package extension

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// protocolVersion changes only when an extension written for the last one would break.
const protocolVersion = 1

// declaration is what a file said of itself, or why it did not.
type declaration struct {
	functions []*siteFunction
	err       error
	made      time.Time
}

type siteFunction struct {
	file *file
	kind kind
	// name is dotted.
	name           string
	signature      *function.Signature
	doc, outputter string
	// watches is true for a state that answers a watch requisite.
	watches bool
}

func (d *declaration) find(k kind, name string) *siteFunction {
	for _, f := range d.functions {
		if f.kind == k && f.name == name {
			return f
		}
	}
	return nil
}

// load returns a file's declaration. env is nil for the usual one. retry tries
// again after a failure, since what the file lacked may have been installed.
//
// It takes no lock: loading may need grains or pillar, which may need this very file.
func (s *Set) load(f *file, env *function.Env, retry bool) *declaration {
	if d := f.loaded.Load(); d != nil && (d.err == nil || !retry || time.Since(d.made) < retryAfter) {
		return d
	}
	if env == nil {
		env = s.Env()
	}

	d := &declaration{}
	d.functions, d.err = s.describe(f, env)
	if d.err != nil {
		d.err = fmt.Errorf("%s did not load: %w", f.label(), d.err)
		if _, declined := errors.AsType[declinedError](d.err); declined {
			env.Log.Debug().Msg(d.err.Error())
		} else if f.failures.Fresh(d.err.Error()) {
			env.Log.Error().Msg(d.err.Error())
		}
	}

	d.made = time.Now()
	f.loaded.Store(d)
	return d
}

// declinedError is a file's own reason not to load on this machine.
type declinedError string

func (e declinedError) Error() string { return string(e) }

func (s *Set) describe(f *file, env *function.Env) ([]*siteFunction, error) {
	plain := *env
	plain.Functions, plain.Extensions = env.Functions.With(nil), nil
	outsideJob := &function.Call{Ctx: context.Background(), Env: function.NewEnv(plain), Job: &function.Job{}}
	c, cancel := s.withDeadline(outsideJob)
	defer cancel()

	x := &exchange{set: s, call: c, file: f, loading: true}
	answer, err := x.run(value.NewDict().Set("type", value.Str("describe")).Set("protocol", value.Int(protocolVersion)))
	if err != nil {
		return nil, err
	}
	said, _ := answer.(*value.Dict)
	if version := said.At("protocol"); version != value.Int(protocolVersion) {
		const format = `it must describe itself with "protocol": %d, and gave %s`
		return nil, fmt.Errorf(format, protocolVersion, value.Repr(version))
	}
	if reason := text(said, "declined"); reason != "" {
		return nil, declinedError(reason)
	}
	var functions []*siteFunction
	for _, item := range items(said, "functions") {
		fields, _ := item.(*value.Dict)
		declared, err := f.declare(fields)
		if err != nil {
			return nil, fmt.Errorf("its function '%s': %w", text(fields, "name"), err)
		}
		functions = append(functions, declared)
	}
	return functions, nil
}

func (f *file) declare(fields *value.Dict) (*siteFunction, error) {
	declared := &siteFunction{
		file: f, kind: kind(text(fields, "kind")), name: text(fields, "name"),
		doc: text(fields, "doc"), outputter: text(fields, "outputter"), watches: value.Truth(fields.At("watch")),
		signature: &function.Signature{Rest: "args", Extra: "kwargs", SiteOwn: true},
	}

	moduleName, short, _ := strings.Cut(declared.name, ".")
	switch {
	case !slices.Contains(kinds, declared.kind):
		return nil, fmt.Errorf("there is no kind '%s'", declared.kind)
	case short == "", !f.isPython() && !f.claims(moduleName):
		return nil, fmt.Errorf("the name must start with '%s.', after the file", f.names[0])
	case !fields.Has("params"):
		return declared, nil
	}
	params, ok := value.Sequence(fields.At("params"))
	if !ok {
		return nil, errors.New("params must be a list")
	}
	var err error
	declared.signature, err = readSignature(params)
	return declared, err
}

// readSignature takes names, names with stars as in Python, and objects with a name and a default.
func readSignature(params []value.Value) (*function.Signature, error) {
	signature, keywordOnly := &function.Signature{SiteOwn: true}, false
	for i, item := range params {
		word, _ := item.(value.Str)
		param := function.Param{Name: string(word), KeywordOnly: keywordOnly}
		if fields, ok := item.(*value.Dict); ok {
			param.Name, param.Default = text(fields, "name"), fields.At("default")
		}

		switch {
		case param.Name == "":
			return nil, fmt.Errorf("parameter %d has no name", i+1)
		case strings.HasPrefix(param.Name, "**"):
			signature.Extra = param.Name[2:]
		case param.Name[0] == '*':
			signature.Rest, keywordOnly = param.Name[1:], true
		default:
			signature.Params = append(signature.Params, param)
		}
	}

	return signature, nil
}

// request returns the message that calls f: what *args collected, and all else by name.
func (f *siteFunction) request(args *function.Args, extra *value.Dict) *value.Dict {
	kwargs := value.NewDict()
	for _, param := range f.signature.Params {
		if args.Given(param.Name) || !f.file.isPython() { // Python has the real defaults
			kwargs.Set(param.Name, args.Value(param.Name))
		}
	}

	if f.signature.Extra != "" {
		kwargs.Update(extra)
	}
	return f.message().Set("args", value.NewList(args.Rest...)).Set("kwargs", kwargs)
}

func (f *siteFunction) message() *value.Dict {
	return value.NewDict().Set("type", value.Str("call")).Set("kind", value.Str(f.kind)).Set("name", value.Str(f.name))
}
