package function

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Shape ties a signature to the struct that declares it. It is safe for concurrent use.
//
// The struct is read on first use, to keep start-up short. A fault in it is a bug, and panics.
type Shape struct {
	// Struct is nil for a FixedShape.
	Struct  reflect.Type
	options []Option

	once                  sync.Once
	signature             *Signature
	restField, extraField []int
}

// ShapeOf returns the Shape of a struct of arguments; see [With].
func ShapeOf[A any](options ...Option) *Shape {
	return &Shape{Struct: reflect.TypeFor[A](), options: options}
}

// FixedShape returns a Shape that has no struct.
func FixedShape(signature *Signature) *Shape { return &Shape{signature: signature} }

// An Option adapts a struct that several functions share to one of them.
type Option func(*Signature)

// Positional names the only parameters that may be given by position, in that order.
func Positional(names ...string) Option {
	return func(s *Signature) {
		for i := range s.Params {
			s.Params[i].KeywordOnly = true
		}

		for place, name := range names {
			from := s.mustIndex(name)
			param := s.Params[from]
			param.KeywordOnly = false
			s.Params = slices.Insert(slices.Delete(s.Params, from, from+1), place, param)
		}
	}
}

// Default gives a parameter another default.
func Default(name string, v value.Value) Option {
	return func(s *Signature) { s.Params[s.mustIndex(name)].Default = v }
}

// Without takes parameters away. Their fields read as None does.
func Without(names ...string) Option {
	return func(s *Signature) {
		for _, name := range names {
			i := s.mustIndex(name)
			s.absent = append(s.absent, s.Params[i])
			s.Params = slices.Delete(s.Params, i, i+1)
		}
	}
}

// Signature returns the parameters. Do not change them.
func (s *Shape) Signature() *Signature {
	s.once.Do(func() {
		if s.Struct == nil {
			return
		}

		reader := structReader{shape: s, signature: &Signature{}}
		reader.read(s.Struct, nil)
		for _, option := range s.options {
			option(reader.signature)
		}
		s.signature = reader.signature
	})

	return s.signature
}

// structReader builds a signature from a struct's fields.
type structReader struct {
	shape       *Shape
	signature   *Signature
	keywordOnly bool
}

func (r *structReader) read(from reflect.Type, path []int) {
	for field := range from.Fields() {
		index := slices.Concat(path, field.Index)
		tag, doc := field.Tag.Get("arg"), field.Tag.Get("doc")

		switch {
		case field.Type == reflect.TypeFor[KeywordsOnly]():
			r.keywordOnly = true
		case field.Type == reflect.TypeFor[IgnoredKeywords]():
			r.signature.Extra = cmp.Or(strings.TrimPrefix(tag, "**"), "kwargs")
		case field.Anonymous && tag == "":
			r.read(field.Type, index)
		case tag == "":
			panic(fmt.Sprintf("%v: the field %s has no arg tag", from, field.Name))
		case strings.HasPrefix(tag, "**"):
			r.signature.Extra, r.signature.ExtraUse = tag[2:], doc
			if field.Type != reflect.TypeFor[NoEffect]() {
				r.shape.extraField = index
			}
		case strings.HasPrefix(tag, "*"):
			r.signature.Rest, r.signature.RestDoc, r.shape.restField = tag[1:], doc, index
			r.keywordOnly = true
		default:
			r.addParam(field.Type, tag, doc, index)
		}
	}
}

func (r *structReader) addParam(goType reflect.Type, tag, doc string, index []int) {
	name, literal, optional := strings.Cut(tag, "=")
	if r.signature.index(name) >= 0 {
		panic(fmt.Sprintf("%v: the parameter %s is declared twice", r.shape.Struct, name))
	}

	param := Param{Name: name, KeywordOnly: r.keywordOnly}
	switch goType {
	case reflect.TypeFor[Refused]():
		param.Unsupported = true
	case reflect.TypeFor[NoEffect]():
		param.NoEffect = doc
	default:
		param.Type, param.Doc, param.field = typeOf(goType), doc, index
	}

	if optional {
		param.Default = readDefault(literal, param.Type)
	}
	r.signature.Params = append(r.signature.Params, param)
}

func readDefault(literal string, of Type) value.Value {
	switch {
	case literal == "None":
		return value.None
	case literal == "True", literal == "False":
		return value.Bool(literal == "True")
	case of == Str:
		return value.Str(literal)
	}

	if v, err := value.DecodeJSON([]byte(literal)); err == nil {
		return v
	}
	return value.Str(literal)
}

func isOpt(t reflect.Type) bool { return t.Implements(reflect.TypeFor[interface{ isOpt() }]()) }

func typeOf(t reflect.Type) Type {
	switch {
	case isOpt(t):
		return typeOf(t.Field(0).Type)
	case t == reflect.TypeFor[value.Value]():
		return Any
	case t == reflect.TypeFor[*value.Dict]():
		return Dict
	case t == reflect.TypeFor[[]string](), t == reflect.TypeFor[[]value.Value]():
		return List
	case t == reflect.TypeFor[time.Duration](), t.Kind() == reflect.Float64:
		return Float
	case t.Kind() == reflect.String:
		return Str
	case t.Kind() == reflect.Bool:
		return Bool
	case t.Kind() == reflect.Int, t.Kind() == reflect.Int64:
		return Int
	}
	panic(fmt.Sprintf("an argument cannot be a %v", t))
}

// Fill stores bound arguments in the struct that into points to.
func (s *Shape) Fill(args *Args, into any) {
	signature, target := s.Signature(), reflect.ValueOf(into).Elem()

	for _, param := range signature.Params {
		if param.field != nil {
			store(target.FieldByIndex(param.field), args.Value(param.Name), args.Given(param.Name))
		}
	}
	for _, param := range signature.absent {
		if param.field != nil {
			store(target.FieldByIndex(param.field), value.None, false)
		}
	}

	if s.restField != nil {
		store(target.FieldByIndex(s.restField), value.NewList(args.Rest...), true)
	}
	if s.extraField != nil {
		store(target.FieldByIndex(s.extraField), args.Extra, true)
	}
}

// store sets a field to a value that has been converted for its Type.
func store(field reflect.Value, v value.Value, given bool) {
	if isOpt(field.Type()) {
		field.FieldByName("Set").SetBool(!value.IsNone(v))
		field.FieldByName("Given").SetBool(given)
		field = field.FieldByName("Value")
	}

	switch target := field.Addr().Interface().(type) {
	case *value.Value:
		*target = v
	case *[]value.Value:
		*target = value.Items(v)
	case *[]string:
		*target = value.Texts(v)
	case *time.Duration:
		seconds, _ := v.(value.Float)
		*target = time.Duration(min(float64(seconds)*float64(time.Second), math.MaxInt64/2))
	default:
		if !value.IsNone(v) {
			field.Set(reflect.ValueOf(v).Convert(field.Type()))
		}
	}
}

func (s *Signature) mustIndex(name string) int {
	i := s.index(name)
	if i < 0 {
		panic("no parameter is named " + name)
	}
	return i
}
