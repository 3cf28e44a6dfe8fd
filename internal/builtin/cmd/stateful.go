package cmd

import (
	"errors"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// statefulness reads stateful: True, or a list that may hold test_name.
func statefulness(v value.Value) (stateful bool, testCommand string) {
	items, _ := value.Sequence(v)
	for _, item := range items {
		if pair, _ := item.(*value.Dict); pair.Has("test_name") {
			testCommand = value.Text(pair.At("test_name"))
		}
	}
	return v == value.True || len(items) > 0, testCommand
}

// reinterpret replaces a command's report by what its output says of itself.
func reinterpret(ran state.Report) (state.Report, error) {
	output, report := ran.Changes, state.Report{Result: ran.Result}
	stdout := value.Text(output.At("stdout"))
	if stdout == "" {
		report.Comment = value.Text(output.At("stderr"))
		return report, nil
	}

	said, rest, err := parseOutput(stdout)
	if err != nil {
		return ran, err
	}
	if comment, ok := said.Delete(value.Str("comment")); ok {
		report.Comment = value.Text(comment)
	}

	changed, ok := said.Get("changed")
	word := strings.ToLower(value.Text(changed))
	switch {
	case !ok || word == "no" || word == "false" || word == "0":
		return report, nil
	case word != "yes" && word != "true" && word != "1":
		return ran, errors.New("a stateful command must report 'changed' as yes or no")
	}

	for key, v := range output.All() {
		if !said.Has(value.Text(key)) {
			said.Set(value.Text(key), v)
		}
	}
	report.Changes = said.Set("stdout", value.Str(rest))
	return report, nil
}

// parseOutput reads a JSON object, or name=value pairs from the last line. It
// also returns the output that came before them.
func parseOutput(stdout string) (said *value.Dict, rest string, err error) {
	malformed := errors.New("a stateful command must print a JSON object, or end with a line of name=value pairs")
	if decoded, err := value.DecodeJSON([]byte(stdout)); err == nil {
		if said, ok := decoded.(*value.Dict); ok {
			return said, "", nil
		}
		return nil, "", malformed
	}

	last := strings.TrimSpace(stdout)
	if at := strings.LastIndexByte(strings.TrimRight(stdout, " \t\r\n"), '\n'); at >= 0 {
		rest, last = stdout[:at], stdout[at+1:]
	}

	words, err := SplitWords(last)
	if err != nil {
		return nil, "", malformed
	}

	said = value.NewDict()
	for _, word := range words {
		name, text, ok := strings.Cut(word, "=")
		if !ok {
			return nil, "", malformed
		}
		said.Set(name, value.Str(text))
	}
	return said, rest, nil
}
