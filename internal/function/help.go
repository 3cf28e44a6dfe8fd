package function

import (
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Help returns the text that sys.doc and its kin show: the function's own doc, a line for each argument, and then the
// notes on its arguments.
func (f *Function) Help() string {
	signature := f.Parameters()

	var paragraphs []string
	if f.Doc != "" {
		paragraphs = append(paragraphs, f.Doc)
	}

	var arguments []string
	for name, doc := range signature.Docs() {
		arguments = append(arguments, signature.withDefault(name)+": "+doc)
	}
	if len(arguments) > 0 {
		paragraphs = append(paragraphs, "Arguments:\n  "+strings.Join(arguments, "\n  "))
	}

	if notes := signature.Notes(); len(notes) > 0 {
		paragraphs = append(paragraphs, strings.Join(notes, " "))
	}
	return strings.Join(paragraphs, "\n\n")
}

// withDefault returns the name of a parameter and any default, as in "persist=False".
func (s *Signature) withDefault(name string) string {
	if i := s.index(name); i >= 0 && s.Params[i].Default != nil {
		return name + "=" + value.Repr(s.Params[i].Default)
	}
	return name
}
