// Package targeting decides which agents a Salt target expression selects.
//
// [Parse] a [Target] once, then ask its [Matcher] about each [Agent]. The package does no I/O, and a Matcher is safe
// for concurrent use.
//
// A [Compound] target joins the other types with "and", "or", "not" and parentheses, each with space around it:
//
//	web* and ( G@os:Debian or L@db1,db2 ) and not N@canaries
//
// Three of Salt's rules are easy to miss. A regular expression must match at the start of a text, but need not reach
// its end. Ids and keys are matched with their case, and the values of grains and pillar without. Agents report their
// own grains, so a target that reads them (see [Matcher.UsesGrains]) is no safe way to guard a secret.
package targeting

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/lang/suggest"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Type says how an expression is read. Its values are Salt's tgt_type names.
type Type string

// The types of target.
const (
	Glob        Type = "glob"         // web*
	List        Type = "list"         // web1,db1
	PCRE        Type = "pcre"         // web\d+
	Grain       Type = "grain"        // os:Deb*
	GrainPCRE   Type = "grain_pcre"   // os:(Debian|Ubuntu)
	Pillar      Type = "pillar"       // app:tier:fr*
	PillarPCRE  Type = "pillar_pcre"  // app:tier:(front|back)
	PillarExact Type = "pillar_exact" // app:tier:front
	IPCIDR      Type = "ipcidr"       // 10.0.0.0/8
	Nodegroup   Type = "nodegroup"    // fronts
	Compound    Type = "compound"     // web* and not G@os:Debian
)

const defaultDelimiter = ":"

// Target is an expression that selects agents.
type Target struct {
	// Type is Glob if empty.
	Type Type   `json:"type,omitempty" cbor:"type,omitempty"`
	Expr string `json:"expr,omitempty" cbor:"expr,omitempty"`
	// IDs are the members of a List. If nil, Expr is split on commas.
	IDs []string `json:"ids,omitzero" cbor:"ids,omitzero"`
	// Delimiter separates the keys of a grain or pillar target, and is ":" if
	// empty. The words of a Compound ignore it, and carry their own.
	Delimiter string `json:"delimiter,omitempty" cbor:"delimiter,omitempty"`
}

// Nodegroups holds the definition of each named group: the words of a compound
// expression, or ids. A definition of one item is split on white space.
type Nodegroups map[string][]string

// Agent is what a target can see of one agent. Nil Data is empty.
type Agent struct {
	ID             string
	Grains, Pillar *Data
}

// Data is an agent's grains or pillar. Fill it from a JSON object.
type Data value.Dict

// UnmarshalJSON replaces d by a JSON object. Null changes nothing.
func (d *Data) UnmarshalJSON(text []byte) error {
	v, err := value.DecodeJSON(text)
	if err != nil || value.IsNone(v) {
		return err
	}

	dict, ok := v.(*value.Dict)
	if !ok {
		return fmt.Errorf("grains and pillar must be a JSON object, not a %s", v.TypeName())
	}

	*d = Data(*dict)
	return nil
}

// MarshalJSON returns d as a JSON object, with its keys in order.
func (d *Data) MarshalJSON() ([]byte, error) {
	return value.EncodeJSON((*value.Dict)(d), value.JSONStyle{Compact: true, Strict: true})
}

// Matcher is a parsed Target.
type Matcher struct {
	root                   node
	usesGrains, usesPillar bool
}

// Parse checks a target and prepares it for matching. Any error is a *SyntaxError.
func Parse(t Target, groups Nodegroups) (*Matcher, error) {
	if t.Type == List && t.IDs != nil {
		return &Matcher{root: newIDList(t.IDs)}, nil
	}

	b := builder{groups: groups}
	whole := word{text: t.Expr, in: &source{text: t.Expr}}
	root, err := b.term(cmp.Or(t.Type, Glob), whole, t.Delimiter)
	if err != nil {
		return nil, err
	}
	return &Matcher{root: root, usesGrains: b.usesGrains, usesPillar: b.usesPillar}, nil
}

func unknownType(t Type) error {
	var known []string
	for _, t := range [...]Type{
		Glob, List, PCRE, Grain, GrainPCRE, Pillar, PillarPCRE, PillarExact, IPCIDR, Nodegroup, Compound,
	} {
		known = append(known, string(t))
	}

	name := word{in: &source{text: string(t)}}
	return name.errorf("the target type %q is not supported.%s", t, suggest.Hint(string(t), known))
}

// Match reports whether the target selects the agent. It fails only if a regular expression runs out of time.
func (m *Matcher) Match(a Agent) (bool, error) { return m.root.match(a) }

// UsesGrains reports whether Match may read an agent's grains, as a subnet target does too.
func (m *Matcher) UsesGrains() bool { return m.usesGrains }

// UsesPillar reports whether Match may read an agent's pillar.
func (m *Matcher) UsesPillar() bool { return m.usesPillar }

// Named returns the ids of a target that is nothing but a list, written out or
// as a nodegroup, in order and without repeats. For any other target it returns nil.
func (m *Matcher) Named() []string {
	if list, ok := m.root.(*idList); ok {
		return slices.Clone(list.ids)
	}
	return nil
}

// Exact returns the ids that match, whatever their grains and pillar, if the
// target spells them all out: lists and globs without wildcards, joined by "or".
func (m *Matcher) Exact() (ids []string, ok bool) {
	ids, ok = appendExact(nil, m.root)
	if !ok {
		return nil, false
	}
	return newIDList(ids).ids, true
}
