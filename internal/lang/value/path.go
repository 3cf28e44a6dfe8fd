package value

import (
	"strconv"
	"strings"
)

// Traverse follows a path such as "app:hosts:0:name" into root, as grains.get
// and pillar.get do. In a list, a step is an index, or the key of the first
// map in it that has that key. It returns None and false if the path leads nowhere.
func Traverse(root Value, path, delimiter string) (Value, bool) {
	steps := []string{path}
	if delimiter != "" {
		steps = strings.Split(path, delimiter)
	}

	at := root
	for _, step := range steps {
		next, found := Step(at, step)
		if !found {
			return None, false
		}
		at = next
	}
	return at, true
}

// Step is one step of Traverse.
func Step(from Value, step string) (Value, bool) {
	if dict, ok := from.(*Dict); ok {
		if v, ok := dict.Get(step); ok {
			return v, true
		}
		return dict.Lookup(typedKey(step))
	}

	// As in Salt, the key of a map in the list comes before an index.
	items, _ := Sequence(from)
	for _, item := range items {
		if dict, ok := item.(*Dict); ok {
			if v, ok := Step(dict, step); ok {
				return v, true
			}
		}
	}

	// A negative index counts from the end.
	i, err := strconv.Atoi(step)
	if i < 0 {
		i += len(items)
	}
	if err != nil || i < 0 || i >= len(items) {
		return None, false
	}
	return items[i], true
}

// typedKey lets a path reach the keys that YAML made numbers or booleans.
func typedKey(step string) Value {
	if n, err := strconv.ParseInt(step, 10, 64); err == nil {
		return Int(n)
	}
	if f, err := strconv.ParseFloat(step, 64); err == nil && strings.Contains(step, ".") {
		return Float(f)
	}

	switch step {
	case "True", "true", "TRUE", "yes", "Yes", "YES", "on", "On", "ON":
		return True
	case "False", "false", "FALSE", "no", "No", "NO", "off", "Off", "OFF":
		return False
	case "None", "null", "~":
		return None
	}
	return Str(step)
}
