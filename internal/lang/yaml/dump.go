package yaml

import (
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Flow says which collections are written in brackets: PyYAML's default_flow_style.
type Flow int

const (
	// FlowNever writes blocks, as False does.
	FlowNever Flow = iota
	// FlowAlways writes brackets, as True does.
	FlowAlways
	// FlowLeaves brackets the collections that hold only scalars, as None does.
	FlowLeaves
)

// Style holds the options of PyYAML's safe_dump. The zero Style writes blocks,
// keeps the order of keys, and leaves non-ASCII letters as they are.
type Style struct {
	Flow Flow
	// Indent is from 2 to 9; anything else means 2.
	Indent int
	// Width is where lines fold. 0 means 80, and less means never.
	Width    int
	SortKeys bool
	// SortUnordered sorts the keys of each dict but an ordered one, as Salt's own dumper does.
	SortUnordered bool
	// ASCII escapes every other character: the opposite of allow_unicode.
	ASCII bool
	// Scalar is default_style: 0, or one of ' " | >.
	Scalar        byte
	ExplicitStart bool
	ExplicitEnd   bool
}

// Dump returns v as one document, byte for byte as PyYAML's safe_dump does on
// libyaml, which is how Salt runs it. A list or dict that occurs twice gets an anchor.
func Dump(v value.Value, style Style) (string, error) {
	if style.Scalar != 0 && strings.IndexByte(`'"|>`, style.Scalar) < 0 {
		return "", fmt.Errorf(`the scalar style must be one of ' " | >, not %q`, style.Scalar)
	}

	// As libyaml does, replace a size that cannot be used with the default.
	if style.Indent < 2 || style.Indent > 9 {
		style.Indent = 2
	}
	if style.Width < 0 {
		style.Width = math.MaxInt
	} else if style.Width <= 2*style.Indent {
		style.Width = 80
	}

	// Planning comes first, because a value needs its anchor before anything shows that it occurs again.
	p := planner{style: style, seen: map[value.Value]*piece{}}
	root, err := p.plan(v, 0)
	if err != nil {
		return "", err
	}

	e := emitter{style: style, spaced: true, inMargin: true}
	e.document(root)
	return e.out.String(), nil
}

type pieceKind int

const (
	scalarPiece pieceKind = iota
	sequencePiece
	mappingPiece
)

// A piece is a value with its spelling chosen, but not yet its layout. A value that occurs twice has one piece.
type piece struct {
	kind        pieceKind
	anchor, tag string
	// written is set once the emitter has written the piece; after that it writes an alias.
	written bool

	// children alternate between key and value in a mapping.
	children []*piece
	flow     bool

	text string
	// style is the scalar style that was asked for, or plainStyle.
	style byte
	// typed is set for a number, date, truth value or null, which quotes would turn into text.
	typed bool
}

// A planner turns values into pieces.
type planner struct {
	style   Style
	seen    map[value.Value]*piece // the containers so far, by address
	anchors int                    // how many have been named
}

func (p *planner) plan(v value.Value, depth int) (*piece, error) {
	if depth > value.MaxDepth {
		return nil, value.ErrTooDeep
	}

	switch v.(type) {
	case *value.List, *value.Dict, *value.Set:
		if first := p.seen[v]; first != nil {
			if first.anchor == "" {
				p.anchors++
				first.anchor = fmt.Sprintf("id%03d", p.anchors)
			}
			return first, nil
		}

		p.seen[v] = &piece{}
		return p.collection(p.seen[v], v, depth)
	case value.Tuple:
		return p.collection(&piece{}, v, depth)
	}

	return p.scalar(v)
}

// collection fills in the piece of a container.
func (p *planner) collection(into *piece, v value.Value, depth int) (*piece, error) {
	// YAML writes a set as a mapping whose values are null.
	if set, ok := v.(*value.Set); ok {
		members := value.NewDict()
		for _, member := range set.Items() {
			_ = members.Put(member, value.None) // a set's members are hashable
		}
		v, into.tag = members, "!!set"
	}

	into.kind = sequencePiece
	children, _ := value.Sequence(v)
	if dict, ok := v.(*value.Dict); ok {
		into.kind = mappingPiece
		wantsSorting := p.style.SortKeys || p.style.SortUnordered && !dict.IsOrdered()
		if wantsSorting && canSort(dict.Keys()) {
			dict = dict.Sorted()
		}
		for key, item := range dict.All() {
			children = append(children, key, item)
		}
	}

	isLeaf := true
	for _, child := range children {
		planned, err := p.plan(child, depth+1)
		if err != nil {
			return nil, err
		}
		isLeaf = isLeaf && planned.kind == scalarPiece && planned.style == plainStyle
		into.children = append(into.children, planned)
	}

	// An empty collection has no block form.
	into.flow = len(children) == 0 || p.style.Flow == FlowAlways || p.style.Flow == FlowLeaves && isLeaf
	return into, nil
}

// canSort is false for keys of mixed types, which PyYAML leaves in their order.
func canSort(keys []value.Value) bool {
	return !slices.ContainsFunc(keys, func(key value.Value) bool {
		_, err := value.Compare(keys[0], key)
		return err != nil
	})
}

func (p *planner) scalar(v value.Value) (*piece, error) {
	scalar := &piece{style: p.style.Scalar, typed: true}
	switch v := v.(type) {
	case value.NoneType:
		scalar.text = "null"
	case value.Bool, value.Int, *value.BigInt:
		scalar.text = strings.ToLower(value.Repr(v))
	case value.Timestamp:
		scalar.text = string(v)
	case value.Float:
		scalar.text = spellFloat(v)
	case value.Str:
		if !utf8.ValidString(string(v)) {
			return p.scalar(value.Bytes(v))
		}
		scalar.text, scalar.typed = string(v), false
	case value.Bytes:
		const bytesPerLine = 57 // which make 76 characters
		var lines strings.Builder
		for chunk := range slices.Chunk([]byte(v), bytesPerLine) {
			lines.WriteString(base64.StdEncoding.EncodeToString(chunk) + "\n")
		}
		return &piece{tag: "!!binary", style: '|', text: lines.String()}, nil
	default:
		return nil, fmt.Errorf("a value of type %s cannot be written as YAML", v.TypeName())
	}

	return scalar, nil
}

// spellFloat writes a float so that YAML 1.1 reads it as one: that takes a point, even before an exponent.
func spellFloat(f value.Float) string {
	text := value.Repr(f)
	switch {
	case text == "nan" || text == "inf":
		return "." + text
	case text == "-inf":
		return "-.inf"
	case !strings.Contains(text, "."):
		return strings.Replace(text, "e", ".0e", 1)
	}
	return text
}
