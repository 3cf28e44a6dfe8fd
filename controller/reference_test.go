package controller

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/controller/internal/wheel"
	"github.com/brinemesh/brine/internal/builtin"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

var update = flag.Bool("update", false, "write docs/reference")

// page is one file of docs/reference.
type page struct {
	file, title, use string
	registry         *function.Registry
}

func referencePages() []page {
	c := &controller{} // its parts declare their functions without having started
	wheelFunctions := wheel.Registry(nil, nil, nil)
	return []page{
		{"functions.md", "Execution functions", "`brine exec`, `brine call` and templates call these.", builtin.Functions()},
		{
			"states.md", "State functions", "Each also takes the [requisites and options](../states.md) of every state.",
			builtin.States().Declarations(),
		},
		{"runners.md", "Runners", "`brine run` calls these, on a controller.", c.builtInRunners(wheelFunctions)},
		{
			"wheel.md", "Wheel functions", "Orchestrations, reactions and the HTTP API call these, on a controller.",
			wheelFunctions,
		},
	}
}

func TestTheReferenceIsCurrent(t *testing.T) {
	for _, p := range referencePages() {
		path, text := filepath.Join("..", "docs", "reference", p.file), p.text()
		if *update {
			if err := os.WriteFile(path, []byte(text), 0o644); err != nil { //nolint:gosec // it is a page of the manual
				t.Fatal(err)
			}
		}

		if saved, err := os.ReadFile(path); err != nil || string(saved) != text {
			t.Errorf("%s does not match the declarations: run `task reference`", path)
		}
	}
}

func TestEveryFunctionAndArgumentHasADoc(t *testing.T) {
	for _, p := range referencePages() {
		for _, f := range p.registry.BuiltIn() {
			if f.Doc == "" {
				t.Errorf("%s has no doc", f.Name)
			}
			for _, param := range f.Parameters().Params {
				if param.Doc == "" && param.NoEffect == "" && !param.Unsupported {
					t.Errorf("%s has no doc for '%s'", f.Name, param.Name)
				}
			}
		}
	}
}

func (p page) text() string {
	var links []string
	var body strings.Builder
	last := ""
	for _, f := range p.registry.BuiltIn() {
		if name, _, _ := strings.Cut(f.Name, "."); name != last {
			last, links = name, append(links, fmt.Sprintf("[%s](#%[1]s)", name))
			fmt.Fprintf(&body, "\n## %s\n\n", name)
		}
		body.WriteString(referenceEntry(f))
	}

	return fmt.Sprintf("# %s\n\n%s\nThis page is generated from their declarations, by `task reference`.\n\n%s\n%s",
		p.title, p.use, strings.Join(links, " ·\n"), &body)
}

var escapeMarkdown = strings.NewReplacer("*", `\*`, "<", `\<`, "__", `\_\_`).Replace

func referenceEntry(f function.Function) string {
	signature := f.Parameters()
	doc := escapeMarkdown(strings.Join(strings.Fields(f.Doc), " "))
	if len(f.Platforms) > 0 {
		doc += " Only on " + strings.Join(f.Platforms, ", ") + "."
	}
	for _, note := range signature.Notes() {
		doc += " " + note
	}

	var entry strings.Builder
	fmt.Fprintf(&entry, "- **%s**`(%s)`\n  %s\n", f.Name, strings.Join(parameterList(signature), ", "), doc)
	for name, text := range signature.Docs() {
		fmt.Fprintf(&entry, "  - `%s`: %s\n", name, escapeMarkdown(text))
	}
	return entry.String()
}

// parameterList writes the parameters as Python does.
func parameterList(signature *function.Signature) []string {
	var params []string
	rest := "*" + signature.Rest
	for _, p := range signature.Params {
		// One that is refused keeps its place, or those after it would seem to come earlier.
		if p.Unsupported && p.KeywordOnly {
			continue
		}
		if p.KeywordOnly && !slices.Contains(params, rest) {
			params = append(params, rest)
		}
		if p.Default == nil {
			params = append(params, p.Name)
		} else {
			params = append(params, p.Name+"="+value.Repr(p.Default))
		}
	}

	if signature.Rest != "" && !slices.Contains(params, rest) {
		params = append(params, rest)
	}
	if signature.Extra != "" {
		params = append(params, "**"+signature.Extra)
	}
	return params
}
