package value

import "slices"

// Merge folds src into dst: maps merge key by key, and anything else in src
// replaces what dst has. With mergeLists, a list gains the items that it lacks
// instead. dst changes in place, and afterwards shares parts of src.
func Merge(dst, src *Dict, mergeLists bool) *Dict {
	merge(dst, src, mergeLists, 0)
	return dst
}

func merge(dst, src *Dict, mergeLists bool, depth int) {
	if dst == src {
		return
	}

	for i := range src.Len() {
		incoming := src.entries[i]
		existing, _ := dst.get(incoming.hash)

		switch existing := existing.(type) {
		case *Dict:
			if more, ok := incoming.value.(*Dict); ok && depth < MaxDepth {
				merge(existing, more, mergeLists, depth+1)
				continue
			}
		case *List:
			if more, ok := incoming.value.(*List); ok && mergeLists {
				incoming.value = union(existing, more)
			}
		}
		dst.put(incoming)
	}
}

// union returns a new list, because others may share the first.
func union(first, second *List) *List {
	all := Clone(first)
	for _, item := range second.Items {
		if !Contains(first.Items, item) {
			all.Append(item)
		}
	}
	return all
}

// Contains reports whether one of items equals v.
func Contains(items []Value, v Value) bool {
	return slices.ContainsFunc(items, func(item Value) bool { return Equal(item, v) })
}
