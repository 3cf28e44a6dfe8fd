package value

import "strings"

// Items reads "one value or a list": it returns a sequence's items, nothing for None, and any other value alone.
func Items(v Value) []Value {
	if items, ok := Sequence(v); ok {
		return items
	}
	if IsNone(v) {
		return nil
	}
	return []Value{v}
}

// Texts returns the text of each of [Items].
func Texts(v Value) []string {
	var texts []string
	for _, item := range Items(v) {
		texts = append(texts, Text(item))
	}
	return texts
}

// CommaTexts is [Texts] where one text may also list several, between commas. It drops the space around those, and
// any that are empty. The items of a sequence are not split.
func CommaTexts(v Value) []string {
	if _, isSequence := Sequence(v); isSequence || IsNone(v) {
		return Texts(v)
	}

	var texts []string
	for text := range strings.SplitSeq(Text(v), ",") {
		text = strings.TrimSpace(text)
		if text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}
