// Package api_test holds the module's public packages to the list of their exported names.
package api_test

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
)

var update = flag.Bool("update", false, "write "+goldenFile)

const goldenFile = "testdata/api.txt"

// publicRoots are the folders whose packages other modules may import, unless they lie under an internal folder.
var publicRoots = []string{"agent", "bus", "controller", "jobs", "targeting"}

// mayNameInternals starts the only lines in which an internal type may stand.
var mayNameInternals = []string{
	"agent: func Call(",     // only the brine command can make its request
	"targeting: type Data ", // a defined type, so it has none of the methods, and the fields are unexported
}

func TestTheAPIIsAsListed(t *testing.T) {
	lines := readAPI(t, os.DirFS("../../.."))
	if *update {
		text := strings.Join(lines, "\n") + "\n"
		if err := os.WriteFile(goldenFile, []byte(text), 0o644); err != nil { //nolint:gosec // it is source
			t.Fatal(err)
		}
	}

	saved, err := os.ReadFile(goldenFile)
	if err != nil {
		t.Fatal(err)
	}
	listed := strings.FieldsFunc(string(saved), func(r rune) bool { return r == '\n' || r == '\r' })

	for _, line := range listed {
		if !slices.Contains(lines, line) {
			t.Errorf("gone or changed, which breaks programs: %s", line)
		}
	}
	for _, line := range lines {
		if !slices.Contains(listed, line) {
			t.Errorf("new; if it is meant to stay for good, run this test with -update: %s", line)
		}
	}
}

func TestNoInternalTypeIsReachable(t *testing.T) {
	for _, line := range readAPI(t, os.DirFS("../../..")) {
		allowed := slices.ContainsFunc(mayNameInternals, func(start string) bool { return strings.HasPrefix(line, start) })
		if strings.Contains(line, "internal/") && !allowed {
			t.Errorf("it names an internal type: %s", line)
		}
	}
}

func TestWhatIsRead(t *testing.T) {
	module := fstest.MapFS{
		"jobs/a.go": {Data: []byte(`package jobs
			import wire "github.com/brinemesh/brine/internal/protocol/jobs"
			const Limit, hidden = 5, 6
			type Client struct { wire.Ledger; Name string; secret int }
			type Alias = wire.ID
			type private struct { Field int }
			func (c *Client) Job(a, b string) (job *wire.Job, err error)
			func (private) Method()`)},
		"jobs/a_test.go":       {Data: []byte("package jobs\nfunc InATest()")},
		"jobs/internal/b/b.go": {Data: []byte("package b\nfunc Inside()")},
		"cmd/c.go":             {Data: []byte("package c\nfunc Elsewhere()")},
	}

	want := []string{
		"jobs: const Limit = 5",
		"jobs: func (*Client) Job(string, string) (*internal/protocol/jobs.Job, error)",
		"jobs: type Alias = internal/protocol/jobs.ID",
		"jobs: type Client struct",
		"jobs: type Client, embeds internal/protocol/jobs.Ledger",
		"jobs: type Client, field Name string",
	}
	if got := readAPI(t, module); !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

// readAPI returns a sorted line for each exported name, method and field, on every operating system.
func readAPI(t *testing.T, module fs.FS) []string {
	t.Helper()

	var lines []string
	err := fs.WalkDir(module, ".", func(file string, entry fs.DirEntry, err error) error {
		root, _, _ := strings.Cut(file, "/")
		isPublic := slices.Contains(publicRoots, root)

		switch {
		case err != nil || file == ".":
			return err
		case entry.IsDir() && (!isPublic || entry.Name() == "internal" || entry.Name() == "testdata"):
			return fs.SkipDir
		case !isPublic || !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go"):
			return nil
		}

		found, err := readFile(module, file)
		lines = append(lines, found...)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}

	slices.Sort(lines)
	return slices.Compact(lines)
}

// fileReader collects the lines of one file.
type fileReader struct {
	pkg string
	// imports gives the path of each package by its name in the file.
	imports map[string]string
	lines   []string
}

func readFile(module fs.FS, file string) ([]string, error) {
	source, err := fs.ReadFile(module, file)
	if err != nil {
		return nil, err
	}
	syntax, err := parser.ParseFile(token.NewFileSet(), file, source, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}

	r := &fileReader{pkg: path.Dir(file), imports: map[string]string{}}
	for _, spec := range syntax.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
		name := path.Base(imported)
		if spec.Name != nil {
			name = spec.Name.Name
		}
		r.imports[name] = strings.TrimPrefix(imported, "github.com/brinemesh/brine/")
	}

	for _, declaration := range syntax.Decls {
		switch declaration := declaration.(type) {
		case *ast.FuncDecl:
			r.addFunction(declaration)
		case *ast.GenDecl:
			for _, spec := range declaration.Specs {
				r.addSpec(declaration.Tok, spec)
			}
		}
	}
	return r.lines, nil
}

func (r *fileReader) add(format string, args ...any) {
	r.lines = append(r.lines, r.pkg+": "+fmt.Sprintf(format, args...))
}

var qualifier = regexp.MustCompile(`\b\w+\.`)

// text spells an expression with the paths of its packages.
func (r *fileReader) text(expression ast.Expr) string {
	return qualifier.ReplaceAllStringFunc(types.ExprString(expression), func(prefix string) string {
		if imported, ok := r.imports[strings.TrimSuffix(prefix, ".")]; ok {
			return imported + "."
		}
		return prefix
	})
}

// typesOf leaves out the names, which no caller depends on.
func (r *fileReader) typesOf(list *ast.FieldList) string {
	if list == nil {
		return ""
	}

	var all []string
	for _, field := range list.List {
		for range max(len(field.Names), 1) {
			all = append(all, r.text(field.Type))
		}
	}
	return strings.Join(all, ", ")
}

func (r *fileReader) addFunction(f *ast.FuncDecl) {
	receiver := r.typesOf(f.Recv)
	if !f.Name.IsExported() || receiver != "" && !ast.IsExported(strings.TrimPrefix(receiver, "*")) {
		return
	}

	name := f.Name.Name
	if receiver != "" {
		name = "(" + receiver + ") " + name
	}
	results := r.typesOf(f.Type.Results)
	if f.Type.Results.NumFields() > 1 {
		results = "(" + results + ")"
	}
	r.add("func %s", strings.TrimSpace(name+"("+r.typesOf(f.Type.Params)+") "+results))
}

func (r *fileReader) addSpec(kind token.Token, spec ast.Spec) {
	switch spec := spec.(type) {
	case *ast.TypeSpec:
		if spec.Name.IsExported() {
			r.addType(spec)
		}
	case *ast.ValueSpec:
		for i, name := range spec.Names {
			if name.IsExported() {
				r.addValue(kind, spec, i)
			}
		}
	}
}

// addValue includes the value, which gives the type where none is declared.
func (r *fileReader) addValue(kind token.Token, spec *ast.ValueSpec, i int) {
	line := spec.Names[i].Name
	if spec.Type != nil {
		line += " " + r.text(spec.Type)
	}
	if i < len(spec.Values) {
		line += " = " + r.text(spec.Values[i])
	}
	r.add("%s %s", kind, line)
}

func (r *fileReader) addType(spec *ast.TypeSpec) {
	fields, isStruct := spec.Type.(*ast.StructType)
	switch {
	case spec.Assign.IsValid():
		r.add("type %s = %s", spec.Name, r.text(spec.Type))
		return
	case !isStruct:
		r.add("type %s %s", spec.Name, r.text(spec.Type))
		return
	}

	r.add("type %s struct", spec.Name)
	for _, field := range fields.Fields.List {
		if len(field.Names) == 0 {
			r.add("type %s, embeds %s", spec.Name, r.text(field.Type))
		}
		for _, name := range field.Names {
			if name.IsExported() {
				r.add("type %s, field %s %s", spec.Name, name, r.text(field.Type))
			}
		}
	}
}
