package secret

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Text returns text with each known secret masked.
func Text(text string) string {
	spans := known.find(text)
	if len(spans) == 0 {
		return text
	}

	var masked strings.Builder
	done := 0
	for i, found := range spans {
		if i == 0 || found.start >= done {
			masked.WriteString(text[done:found.start])
			masked.WriteString(Mask)
		}
		done = max(done, found.end)
	}
	masked.WriteString(text[done:])
	return masked.String()
}

// Error returns err with a masked message. It still unwraps to its cause.
func Error(err error) error {
	if err == nil {
		return nil
	}
	if masked := Text(err.Error()); masked != err.Error() {
		return &maskedError{masked, err}
	}
	return err
}

type maskedError struct {
	message string
	cause   error
}

func (e *maskedError) Error() string { return e.message }
func (e *maskedError) Unwrap() error { return e.cause }

// Value returns a result with each known secret masked, and leaves v as it is.
// The result keeps its shape: no entry is lost, and the fields that programs read keep their names.
func Value(v value.Value) value.Value {
	if known.empty() {
		return v
	}
	return maskValue(v, 0)
}

// Dict is Value for a dictionary.
func Dict(dict *value.Dict) *value.Dict {
	if dict == nil || known.empty() {
		return dict
	}
	return maskDict(dict, 0)
}

func maskValue(v value.Value, depth int) value.Value {
	if depth > value.MaxDepth {
		return value.Str(Mask)
	}

	switch v := v.(type) {
	case value.Str:
		return value.Str(Text(string(v)))
	case value.Bytes:
		return value.Bytes(Text(string(v)))
	case value.Int, *value.BigInt, value.Float:
		if digits := value.Text(v); len(digits) >= minWord && Text(digits) == Mask {
			return value.Str(Mask)
		}
		return v
	case *value.Dict:
		return maskDict(v, depth)
	}

	items, isList := value.Sequence(v)
	if !isList {
		return v
	}
	masked := value.NewList()
	for _, item := range items {
		masked.Append(maskValue(item, depth+1))
	}
	return masked
}

var (
	// fields are the keys that give a result its structure.
	fields = strings.Fields(`name result comment changes warnings diff old new ret out data outputter return success
		user group mode stdout stderr retcode pid len duration start_time __id__ __sls__ __run_num__ __jid__`)
	// counters are the fields whose numbers are brine's own.
	counters = strings.Fields("retcode pid len duration __run_num__")
)

func maskDict(dict *value.Dict, depth int) *value.Dict {
	masked := value.NewDict()
	repeats := map[string]int{}
	for key, item := range dict.All() {
		name, _ := key.(value.Str)
		text, isText := item.(value.Str)
		switch {
		case name == "diff" && isText:
			item = value.Str(maskReplaced(Text(string(text))))
		case isBookkeeping(dict, string(name), item):
		default:
			item = maskValue(item, depth+1)
		}

		// Two keys may differ only in their secrets.
		if hidden := maskKey(string(name)); hidden != string(name) && !isRun(item) {
			key = value.Str(hidden)
			for masked.Has(value.Text(key)) || dict.Has(value.Text(key)) {
				repeats[hidden]++
				numbered := fmt.Sprintf("%s#%d", Mask, repeats[hidden]+1)
				key = value.Str(strings.Replace(hidden, Mask, numbered, 1))
			}
		}
		_ = masked.Put(key, item) // it is a key already
	}

	return masked
}

func isBookkeeping(dict *value.Dict, name string, item value.Value) bool {
	switch item.(type) {
	case value.Int, value.Float:
		return slices.Contains(counters, name)
	case value.Str:
		return (name == "start_time" || name == "__sls__") && dict.Has("__run_num__") || name == "__jid__"
	}
	return false
}

// isRun reports whether v holds the results of states. In an orchestration, the key of those is an agent's id.
func isRun(v value.Value) bool {
	run, _ := v.(*value.Dict)
	for key, item := range run.All() {
		result, _ := item.(*value.Dict)
		return strings.Contains(value.Text(key), separator) && result.Has("__run_num__")
	}
	return false
}

// separator divides a state's key, which is module_|-id_|-name_|-function.
const separator = "_|-"

// maskKey leaves the module and function in a state's key.
func maskKey(key string) string {
	if slices.Contains(fields, key) {
		return key
	}

	parts := strings.Split(key, separator)
	if len(parts) < 4 {
		return Text(key)
	}
	for i := 1; i < len(parts)-1; i++ {
		parts[i] = Text(parts[i])
	}
	return strings.Join(parts, separator)
}

// maskReplaced hides, in a masked diff, the value that a secret replaces. That is
// yesterday's secret, which a process that has started since never knew.
func maskReplaced(diff string) string {
	if !strings.Contains(diff, Mask) {
		return diff
	}

	lines := strings.SplitAfter(diff, "\n")
	labels := map[string]bool{} // such as "password = "
	var lengths []int
	for _, line := range lines {
		label, _, found := strings.Cut(line, Mask)
		if found && strings.HasPrefix(label, "+") && strings.ContainsFunc(label, isAlphanumeric) {
			labels[label[1:]] = true
			lengths = append(lengths, len(label))
		}
	}
	slices.Sort(lengths)
	lengths = slices.Compact(lengths)

	for i, line := range lines {
		if !strings.HasPrefix(line, "-") || strings.Contains(line, Mask) {
			continue
		}

		for _, length := range lengths {
			if length < len(line) && labels[line[1:length]] {
				lines[i] = line[:length] + Mask + "\n"
				break
			}
		}
	}
	return strings.Join(lines, "")
}
