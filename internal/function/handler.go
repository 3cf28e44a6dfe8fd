package function

import "github.com/brinemesh/brine/internal/lang/value"

// Handler is a function's code, with the parameters that it takes.
type Handler struct {
	Shape *Shape
	run   func(*Call) (value.Value, error)
}

// With returns the Handler for code that takes its arguments as a struct:
//
//	type loadArgs struct {
//		Mod     string                `arg:"mod" doc:"the module, which parameters may follow"`
//		Persist bool                  `arg:"persist=False" doc:"load it at each start too"`
//		_       function.KeywordsOnly
//		Wait    Opt[time.Duration]    `arg:"wait=None" doc:"seconds to wait for it"`
//		_       function.Refused      `arg:"use_vt=False"`
//		_       function.NoEffect     `arg:"cache=None" doc:"nothing is cached"`
//		_       function.IgnoredKeywords
//	}
//
// The fields come in Salt's order, and those of an embedded struct stand in its place. A parameter without a default
// is required. A default is None, True, False, a number, [] or {}, or else text.
//
// A field's type says what is accepted; see [Type]. It may be a string, bool, int, int64, float64, time.Duration (given
// in seconds), []string, []value.Value, *value.Dict or value.Value, or an [Opt] of one. None gives the zero value, or
// value.None.
//
// Two more fields collect what is left:
//
//	Names []string    `arg:"*names" doc:"the packages"`
//	Extra *value.Dict `arg:"**kwargs" doc:"go to cmd.run"`
//
// The doc of the second completes the sentence "Further keywords…". The dict is never nil.
func With[A any](run func(*Call, A) (value.Value, error), options ...Option) Handler {
	shape := ShapeOf[A](options...)
	return Handler{shape, func(c *Call) (value.Value, error) {
		var args A
		shape.Fill(&c.Args, &args)
		return run(c, args)
	}}
}

var noArguments = FixedShape(&Signature{})

// Plain returns the Handler for code that takes no arguments.
func Plain(run func(*Call) (value.Value, error)) Handler { return Handler{noArguments, run} }

// Dynamic returns the Handler for code whose parameters are known only at run time.
func Dynamic(signature *Signature, run func(*Call, *Args) (value.Value, error)) Handler {
	return Handler{FixedShape(signature), func(c *Call) (value.Value, error) { return run(c, &c.Args) }}
}

// Bind matches arguments to the fields of a struct, as for [With], or returns an *ArgumentError. kwargs may be nil.
func Bind[A any](args []value.Value, kwargs *value.Dict) (A, error) {
	var filled A
	shape := ShapeOf[A]()
	bound, err := shape.Signature().Bind(args, kwargs)
	if err == nil {
		shape.Fill(&bound, &filled)
	}
	return filled, err
}

// Opt is an argument for which None differs from the zero value.
type Opt[T any] struct {
	Value T
	// Set is true if the argument, or else its default, is other than None.
	Set bool
	// Given is true if the caller passed the argument, even as None.
	Given bool
}

// Some returns an argument that was given.
func Some[T any](v T) Opt[T] { return Opt[T]{Value: v, Set: true, Given: true} }

// Or returns the value, or fallback for None.
func (o Opt[T]) Or(fallback T) T {
	if o.Set {
		return o.Value
	}
	return fallback
}

func (Opt[T]) isOpt() {}

// The types of the blank fields in a struct of arguments.
type (
	// Refused is for what Salt acts on and brine does not. Any value but the default fails by name.
	Refused struct{}
	// NoEffect is for what is accepted and changes no result. Its doc gives the reason.
	NoEffect struct{}
	// KeywordsOnly makes the parameters after it keyword-only.
	KeywordsOnly struct{}
	// IgnoredKeywords stands where Salt has **kwargs and no use for them; see [Call.IgnoreExtra].
	IgnoredKeywords struct{}
)
