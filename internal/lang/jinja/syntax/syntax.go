// Package syntax turns the text of a Jinja template into a tree.
//
// The scanner (scan.go, literal.go) cuts the whole text into tokens, and the parser (parse.go, tags.go, expr.go)
// builds a [File] of [Stmt] and [Expr] nodes from them. Both give up at the first fault, by a panic that [Parse]
// recovers.
//
// A File is never changed after Parse returns it, so any number of renders may share it. Every newline convention
// reads as "\n". A byte order mark is ordinary text here: package textfile removes it.
package syntax

import (
	"cmp"
	"fmt"

	"github.com/brinemesh/brine/internal/lang/value"
)

// MaxNesting is how deeply tags and expressions may nest.
const MaxNesting = value.MaxDepth

// Options are the settings of a Jinja environment that change how text is
// read. The zero Options are Jinja's defaults.
type Options struct {
	BlockStart, BlockEnd       string
	VariableStart, VariableEnd string
	CommentStart, CommentEnd   string
	LineStatementPrefix        string
	LineCommentPrefix          string
	// NewlineSequence ends each line of literal text.
	NewlineSequence string
	// KeepLineEnds ends each line of literal text as the source does, instead.
	KeepLineEnds        bool
	TrimBlocks          bool
	LstripBlocks        bool
	KeepTrailingNewline bool
	// SaltTags enables import_yaml, load_yaml, their json and text forms, and profile.
	SaltTags bool
}

func (o Options) withDefaults() Options {
	o.BlockStart, o.BlockEnd = cmp.Or(o.BlockStart, "{%"), cmp.Or(o.BlockEnd, "%}")
	o.VariableStart, o.VariableEnd = cmp.Or(o.VariableStart, "{{"), cmp.Or(o.VariableEnd, "}}")
	o.CommentStart, o.CommentEnd = cmp.Or(o.CommentStart, "{#"), cmp.Or(o.CommentEnd, "#}")
	o.NewlineSequence = cmp.Or(o.NewlineSequence, "\n")
	return o
}

// Error is a fault in a template's text.
type Error struct {
	Line    int
	Message string
	// TooDeep is set if the fault is nesting beyond MaxNesting.
	TooDeep bool
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// fail abandons the parse; Parse recovers.
func fail(line int, format string, args ...any) {
	panic(&Error{Line: line, Message: fmt.Sprintf(format, args...)})
}

// File is a parsed template.
type File struct {
	Body   []Stmt
	Blocks map[string]*Block
	// Filters lists every filter and test that the template names.
	Filters []*Filter
}

// Span says where a node came from.
type Span struct {
	Line int
	// Source is the node's own text. For a tag, it is the opening tag's content.
	Source string
}

// Where returns the span itself, which makes every node that embeds one an Expr or Stmt.
func (s *Span) Where() *Span { return s }

// Expr is one of the expression nodes below.
type Expr interface{ Where() *Span }

// Stmt is one of the statement nodes below.
type Stmt interface{ Where() *Span }

type (
	// Const is a literal.
	Const struct {
		Span
		Value value.Value
	}
	// Name is a variable.
	Name struct {
		Span
		Name string
	}
	// List is [a, b].
	List struct {
		Span
		Items []Expr
	}
	// Tuple is (a, b).
	Tuple struct {
		Span
		Items []Expr
	}
	// Dict is {k: v}.
	Dict struct {
		Span
		Keys, Values []Expr
	}
	// Attr is x.name.
	Attr struct {
		Span
		X    Expr
		Name string
	}
	// Index is x[key].
	Index struct {
		Span
		X, Key Expr
	}
	// Slice is x[start:stop:step]. Any of the three may be nil.
	Slice struct {
		Span
		X, Start, Stop, Step Expr
	}
	// Call is x(args).
	Call struct {
		Span
		X Expr
		Arguments
	}
	// Filter is x|name(args), or "x is name(args)". X is nil where the input is a tag's body.
	Filter struct {
		Span
		X    Expr
		Name string
		Arguments
		IsTest bool
		// Conditional is set under an if, where an unknown name fails only when reached.
		Conditional bool
	}
	// Unary is -x, +x or not x.
	Unary struct {
		Span
		Op string
		X  Expr
	}
	// Binary is arithmetic, "and" or "or".
	Binary struct {
		Span
		Op   string
		X, Y Expr
	}
	// Concat is a ~ b ~ c.
	Concat struct {
		Span
		Items []Expr
	}
	// Compare is a chain such as a < b <= c.
	Compare struct {
		Span
		X        Expr
		Ops      []string
		Operands []Expr
	}
	// Cond is "a if test else b". Else may be nil.
	Cond struct {
		Span
		Test, Then, Else Expr
	}
)

// Arguments are what stands between a call's parentheses.
type Arguments struct {
	Positional []Expr
	Keywords   []Keyword
	// Star and StarStar are *args and **kwargs, or nil.
	Star, StarStar Expr
}

// Keyword is name=value in a call, or a macro's parameter with its default or nil.
type Keyword struct {
	Name  string
	Value Expr
}

type (
	// Text is literal output.
	Text struct {
		Span
		Text string
	}
	// Print is {{ x }}.
	Print struct {
		Span
		X Expr
	}
	// Do evaluates X and drops the result.
	Do struct {
		Span
		X Expr
	}
	// If holds one test and one body for the if and for each elif.
	If struct {
		Span
		Tests  []Expr
		Bodies [][]Stmt
		Else   []Stmt
	}
	// For is a loop. Test may be nil.
	For struct {
		Span
		Target, Iter, Test Expr
		Recursive          bool
		Body, Else         []Stmt
	}
	// Jump is break or continue.
	Jump struct {
		Span
		Break bool
	}
	// Set assigns to a Name, an Attr of a namespace, or a Tuple of targets.
	Set struct {
		Span
		Target, X Expr
	}
	// Capture renders Body and passes it through Filters. It assigns the
	// result to Target, or prints it if that is nil.
	Capture struct {
		Span
		Target  Expr
		Filters []*Filter
		Body    []Stmt
	}
	// With runs Body in a scope of its own.
	With struct {
		Span
		Targets, Values []Expr
		Body            []Stmt
	}
	// Autoescape runs Body with HTML escaping on or off.
	Autoescape struct {
		Span
		Enabled Expr
		Body    []Stmt
	}
	// Macro defines a macro, or the body of a CallBlock.
	Macro struct {
		Span
		Name   string
		Params []Keyword
		Body   []Stmt
		// A macro accepts the special arguments that its body mentions.
		Varargs, Kwargs, Caller bool
	}
	// CallBlock is the call tag.
	CallBlock struct {
		Span
		Call   *Call
		Caller *Macro
	}
	// Block is a part that a child template may replace.
	Block struct {
		Span
		Name             string
		Scoped, Required bool
		Body             []Stmt
	}
	// Extends names the parent template.
	Extends struct {
		Span
		Template Expr
	}
	// Include renders another template in place.
	Include struct {
		Span
		Template                   Expr
		WithContext, IgnoreMissing bool
	}
	// Import binds a whole template to Target, through Filter if that is not
	// nil; or, with no Target, binds Names from it.
	Import struct {
		Span
		Template    Expr
		WithContext bool
		Target      string
		Filter      *Filter
		Names       []Alias
	}
)

// Alias is "name as other" in a from tag.
type Alias struct{ Name, As string }
