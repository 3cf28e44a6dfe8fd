package yaml

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Holes are the places in a document that a template filled. An outline is the
// document with a plain word in each, and so shows the structure that its author wrote.
type Holes struct {
	// Mark is a word that neither the template nor its data holds.
	Mark string
	// Active, if not nil, reports whether a scalar at or under a key means more than its text to the reader.
	Active func(key, text string) bool

	filled []hole
}

// A hole is one thing that a template printed.
type hole struct {
	text string
	// data is what text spells out, or nil if it is only text.
	data value.Value
}

// Add returns the word that stands for text in an outline. If text spells out
// data, as JSON does, then the hole may take the shape of that data.
func (h *Holes) Add(text string, data value.Value) string {
	h.filled = append(h.filled, hole{text, data})
	return h.Mark + strconv.Itoa(len(h.filled)-1) + h.Mark
}

// Check returns an *Error if what fills the holes gives text another structure
// than its outline has. A fault that both have is left for Load to find.
func (h *Holes) Check(text, outline string) error {
	if !strings.Contains(outline, h.Mark) {
		return nil
	}

	got, gotErr := parse(text)
	want, wantErr := parse(outline)
	if fault, failed := errors.AsType[*Error](gotErr); failed && wantErr == nil {
		return &Error{fault.Line, fault.Column, "it breaks the YAML"}
	}

	switch {
	case gotErr != nil:
		return nil // the outline is malformed too
	case wantErr == nil && got == nil && want == nil:
		return nil // both are empty
	case wantErr != nil, got == nil, want == nil:
		return &Error{1, 1, "it is not a value, but a part of the document"}
	}
	return h.compare(got, want, "")
}

// compare checks a node of the document against the same node of the outline. key is the nearest key above them.
func (h *Holes) compare(got, want *yamlv3.Node, key string) error {
	sameTagging := got.Style&yamlv3.TaggedStyle == want.Style&yamlv3.TaggedStyle
	if got.Anchor != want.Anchor || !sameTagging || isMergeKey(got) != isMergeKey(want) {
		return errorAt(got, "it adds an anchor, a tag or a merge")
	}
	if want.Kind == yamlv3.ScalarNode {
		return h.compareScalar(got, want, key)
	}
	if got.Kind != want.Kind || got.Value != want.Value {
		return errorAt(got, "it changes what kind of value this is")
	}

	// The children come before their number, so that the error points to the first place that differs.
	for i := range min(len(got.Content), len(want.Content)) {
		if want.Kind == yamlv3.MappingNode && i%2 == 1 {
			key = got.Content[i-1].Value
		}
		if err := h.compare(got.Content[i], want.Content[i], key); err != nil {
			return err
		}
	}

	if len(got.Content) != len(want.Content) {
		return errorAt(got, "it adds or removes keys or items")
	}
	return nil
}

// compareScalar checks what the document has where the outline has a scalar.
func (h *Holes) compareScalar(got, want *yamlv3.Node, key string) error {
	// Between the marks, every second part is a hole's number. Put back the text that the hole stands for.
	parts := strings.Split(want.Value, h.Mark)
	var last hole
	for i := 1; i < len(parts); i += 2 {
		index, err := strconv.Atoi(parts[i])
		if err != nil || index >= len(h.filled) {
			return errorAt(got, "it cannot be traced")
		}

		last = h.filled[index]
		parts[i] = last.text
		if quote := quoteOf(want); quote != "" {
			var staysQuoted bool
			parts[i], staysQuoted = unquote(quote + last.text + quote)
			if !staysQuoted {
				return errorAt(got, "it ends the quotes around it")
			}
		}
	}

	if got.Kind == yamlv3.ScalarNode && h.Active != nil && h.Active(key, got.Value) && !h.Active(key, want.Value) {
		return errorAt(got, "it makes a keyword of an argument")
	}

	// Only a hole that is the whole of an unquoted scalar may bring a shape or quotes of its own.
	alone := want.Style == 0 && len(parts) == 3 && parts[0] == "" && parts[2] == ""
	if alone && last.data != nil && hasShape(got, last.data) {
		return nil
	}
	if got.Kind != yamlv3.ScalarNode {
		return errorAt(got, "it makes a list, a mapping or an alias of text")
	}

	expected := strings.Join(parts, "")
	if text, quoted := unquote(expected); alone && quoted {
		expected = text
	}

	// YAML folds and indents white space, so that may differ.
	if withoutSpace(got.Value) != withoutSpace(expected) {
		return errorAt(got, "a part of it is read as YAML, such as a comment")
	}
	return nil
}

func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }

// quoteOf returns the quote around a scalar, or "".
func quoteOf(node *yamlv3.Node) string {
	switch {
	case node.Style&yamlv3.SingleQuotedStyle != 0:
		return "'"
	case node.Style&yamlv3.DoubleQuotedStyle != 0:
		return `"`
	}
	return ""
}

// unquote reads text that is one quoted scalar from its first character to its last.
func unquote(text string) (string, bool) {
	if len(text) < 2 || text[0] != text[len(text)-1] || text[0] != '\'' && text[0] != '"' {
		return "", false
	}

	// A quote that is not escaped would end the scalar early.
	escapes := strings.NewReplacer(`''`, "")
	if text[0] == '"' {
		escapes = strings.NewReplacer(`\\`, "", `\"`, "")
	}
	if strings.Contains(escapes.Replace(text[1:len(text)-1]), text[:1]) {
		return "", false
	}

	node, err := parse(text)
	if err != nil {
		return "", false
	}
	return node.Value, true
}

// hasShape reports whether node has the same lists and maps as data. It does not compare the scalars in them.
func hasShape(node *yamlv3.Node, data value.Value) bool {
	if node.Anchor != "" {
		return false
	}
	if items, isList := value.Sequence(data); isList {
		return node.Kind == yamlv3.SequenceNode && slices.EqualFunc(node.Content, items, hasShape)
	}

	dict, isDict := data.(*value.Dict)
	if !isDict {
		return node.Kind == yamlv3.ScalarNode
	}
	if node.Kind != yamlv3.MappingNode || len(node.Content) != 2*dict.Len() {
		return false
	}

	// A serialiser may sort the keys. Those that are not plain text keep their order.
	for i, key := range dict.Keys() {
		keyNode, itemNode := node.Content[2*i], node.Content[2*i+1]

		item, found := dict.Get(keyNode.Value)
		if parsed, err := scalar(keyNode); !found && err == nil {
			item, found = dict.Lookup(parsed)
		}
		if !found {
			item, _ = dict.Lookup(key)
		}

		if keyNode.Kind != yamlv3.ScalarNode || !hasShape(itemNode, item) {
			return false
		}
	}

	return true
}
