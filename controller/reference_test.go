package controller

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/controller/internal/runners"
	"github.com/brinemesh/brine/controller/internal/wheel"
	"github.com/brinemesh/brine/internal/builtin"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

var update = flag.Bool("update", false, "write docs/reference")

func TestTheReferenceIsCurrent(t *testing.T) {
	c := &controller{} // its parts declare their functions without having started
	wheelFunctions := wheel.Registry(nil, nil, nil)
	for _, page := range []struct {
		file, title, use string
		registry         *function.Registry
	}{
		{"functions.md", "Execution functions", "`brine exec`, `brine call` and templates call these.", builtin.Functions()},
		{"states.md", "State functions", "Each also takes the [requisites and options](../states.md) of every state.", builtin.States().Declarations()},
		{"runners.md", "Runners", "`brine run` calls these, on a controller.", c.builtInRunners(&runners.Mesh{}, wheelFunctions)},
		{"wheel.md", "Wheel functions", "Orchestrations, reactions and the HTTP API call these, on a controller.", wheelFunctions},
	} {
		path, text := filepath.Join("..", "docs", "reference", page.file), referencePage(t, page.title, page.use, page.registry.BuiltIn())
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

func referencePage(t *testing.T, title, use string, functions []function.Function) string {
	var links []string
	var body strings.Builder
	last := ""
	for _, f := range functions {
		if name, _, _ := strings.Cut(f.Name, "."); name != last {
			last, links = name, append(links, fmt.Sprintf("[%s](#%[1]s)", name))
			fmt.Fprintf(&body, "\n## %s\n\n", name)
		}
		body.WriteString(referenceEntry(t, f))
	}
	return fmt.Sprintf("# %s\n\n%s\nThis page is generated from their declarations, by `task reference`.\n\n%s\n%s", title, use, strings.Join(links, " ·\n"), &body)
}

func referenceEntry(t *testing.T, f function.Function) string {
	signature, err := function.ParseSignature(f.Params)
	if err != nil || f.Doc == "" {
		t.Fatalf("%s needs a doc, and parameters that can be read: %v", f.Name, err)
	}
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
	doc := strings.NewReplacer("*", `\*`, "<", `\<`, "__", `\_\_`).Replace(strings.Join(strings.Fields(f.Doc), " "))
	if len(f.Platforms) > 0 {
		doc += " Only on " + strings.Join(f.Platforms, ", ") + "."
	}
	for _, note := range signature.Notes() {
		doc += " " + note
	}
	return fmt.Sprintf("- **%s**`(%s)`\n  %s\n", f.Name, strings.Join(params, ", "), doc)
}
