// Package internal_test holds the module to its layout.
package internal_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
)

const modulePrefix = "github.com/brinemesh/brine/"

type importRule struct{ importers, allowed []string }

// A name in these tables stands for a package and all those beneath it.
var (
	leaves = []string{"internal/value", "internal/pyre", "internal/glob", "internal/suggest", "internal/textfile"}

	// mayImport gives the imports that each part may take from the module. The first row that fits applies.
	mayImport = []importRule{
		{leaves, leaves},
		{[]string{"targeting"}, append([]string{"targeting"}, leaves...)},
		{[]string{"bus"}, append([]string{"bus"}, leaves...)},
		{[]string{"jobs"}, []string{"jobs", "bus", "targeting", "internal"}},
		{[]string{"internal"}, []string{"internal", "jobs", "bus", "targeting"}},
		{[]string{"agent"}, []string{"agent", "internal", "jobs", "bus", "targeting"}},
		{[]string{"controller"}, []string{"controller", "internal", "jobs", "bus", "targeting"}},
		{[]string{"cmd"}, []string{"cmd", "agent", "controller", "internal", "jobs", "bus", "targeting"}},
		{[]string{"e2e"}, []string{"e2e", "agent", "controller", "internal", "jobs", "bus", "targeting"}},
		{[]string{"examples"}, []string{"examples", "agent", "controller", "jobs", "bus", "targeting"}},
	}

	withoutNATS = append([]string{
		"targeting", "internal/state", "internal/states", "internal/modules", "internal/jinja", "internal/render", "internal/pillar",
	}, leaves...)

	// Only bus may spell these.
	subjectPrefixes = []string{"brine.up", "brine.down", "brine.log", "$JS.", "$SYS."}

	// Only internal/httpclient may use these names of net/http, each of which makes requests with Go's defaults.
	httpClientNames = []string{
		"Client", "DefaultClient", "Transport", "DefaultTransport", "Get", "Head", "Post", "PostForm",
	}
)

func within(pkg string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return pkg == root || strings.HasPrefix(pkg, root+"/") })
}

// layout is what the module's source says, for every operating system and without its tests.
type layout struct {
	imports map[string][]string // by folder; the module's own packages are folders too
	faults  []string
}

func (l *layout) faultf(format string, args ...any) {
	l.faults = append(l.faults, fmt.Sprintf(format, args...))
}

func checkLayout(t *testing.T, module fs.FS) *layout {
	t.Helper()
	l := &layout{imports: map[string][]string{}}
	err := fs.WalkDir(module, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && file != "." && (entry.Name() == "testdata" || entry.Name() == "vendor" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case strings.HasSuffix(file, ".go") && !strings.HasSuffix(file, "_test.go"):
			return l.read(module, file)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, pkg := range slices.Sorted(maps.Keys(l.imports)) {
		if !within(pkg, withoutNATS...) {
			continue
		}
		if chain := l.chainToNATS(pkg, map[string]bool{}); chain != "" {
			l.faultf("%s must not depend on NATS: %s", pkg, chain)
		}
	}
	return l
}

func (l *layout) read(module fs.FS, file string) error {
	source, err := fs.ReadFile(module, file)
	if err != nil {
		return err
	}
	positions := token.NewFileSet()
	syntax, err := parser.ParseFile(positions, file, source, parser.SkipObjectResolution)
	if err != nil {
		return err
	}
	pkg := path.Dir(file)
	row := slices.IndexFunc(mayImport, func(rule importRule) bool { return within(pkg, rule.importers...) })
	if row < 0 {
		l.faultf("%s is outside the layout", file)
		return nil
	}
	for _, spec := range syntax.Imports {
		imported, own := strings.CutPrefix(unquote(spec.Path), modulePrefix)
		l.imports[pkg] = append(l.imports[pkg], imported)
		if imported == "os/user" && !within(pkg, "internal/passwd") {
			l.faultf("%s: use internal/passwd, since os/user sees no directory service without cgo", file)
		}
		if own && !within(imported, mayImport[row].allowed...) {
			l.faultf("%s must not import %s", file, imported)
		}
	}
	for node := range ast.Preorder(syntax) {
		if literal, ok := node.(*ast.BasicLit); ok && !within(pkg, "bus") {
			if text := unquote(literal); slices.ContainsFunc(subjectPrefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) }) {
				l.faultf("%s: only bus may spell the subject %q", positions.Position(literal.Pos()), text)
			}
		}
	}
	if !within(pkg, "internal/httpclient", "e2e") {
		l.findHTTPClients(positions, syntax)
	}
	return nil
}

func (l *layout) findHTTPClients(positions *token.FileSet, syntax *ast.File) {
	i := slices.IndexFunc(syntax.Imports, func(spec *ast.ImportSpec) bool { return unquote(spec.Path) == "net/http" })
	if i < 0 {
		return
	}
	importedAs := "http"
	if alias := syntax.Imports[i].Name; alias != nil {
		importedAs = alias.Name
	}

	for node := range ast.Preorder(syntax) {
		selector, ok := node.(*ast.SelectorExpr)
		if !ok || !slices.Contains(httpClientNames, selector.Sel.Name) {
			continue
		}
		if name, ok := selector.X.(*ast.Ident); ok && name.Name == importedAs {
			l.faultf("%s: use internal/httpclient, not http.%s", positions.Position(selector.Pos()), selector.Sel.Name)
		}
	}
}

// unquote returns "" for a number.
func unquote(literal *ast.BasicLit) string {
	text, _ := strconv.Unquote(literal.Value)
	return text
}

// chainToNATS returns the imports that lead from pkg to a NATS library, or "".
func (l *layout) chainToNATS(pkg string, visited map[string]bool) string {
	if within(pkg, "github.com/nats-io") {
		return pkg
	}
	visited[pkg] = true
	for _, imported := range l.imports[pkg] {
		if visited[imported] {
			continue
		}
		if chain := l.chainToNATS(imported, visited); chain != "" {
			return pkg + " -> " + chain
		}
	}
	return ""
}

func TestLayout(t *testing.T) {
	l := checkLayout(t, os.DirFS(".."))
	if !slices.Contains(l.imports["targeting"], "internal/value") {
		t.Fatal("the module's imports were not read: has its path changed?")
	}
	for _, fault := range l.faults {
		t.Error(fault)
	}
}

func TestLayoutFaultsAreFound(t *testing.T) {
	imports := func(pkg string) string { return `import _ "` + modulePrefix + pkg + `"` }
	for _, c := range []struct{ file, code, fault string }{
		{"agent/internal/a/a_windows.go", imports("controller"), "must not import controller"},
		{"controller/a.go", imports("agent/proxy"), "must not import agent/proxy"},
		{"internal/a/a.go", imports("agent"), "must not import agent"},
		{"agent/a.go", imports("cmd/brine"), "must not import cmd/brine"},
		{"bus/a.go", imports("jobs"), "must not import jobs"},
		{"bus/a.go", imports("internal/values"), "must not import internal/values"},
		{"targeting/a.go", imports("internal/config"), "must not import internal/config"},
		{"internal/value/a.go", imports("internal/yaml"), "must not import internal/yaml"},
		{"internal/modules/a/a.go", imports("jobs"), "internal/modules/a -> jobs -> bus -> github.com/nats-io/nats.go"},
		{"agent/a.go", "const s = `brine.up.x`", "a.go:2:11: only bus"},
		{"jobs/a.go", `var s = []string{"$JS.API"}`, "only bus"},
		{"agent/a.go", `import "net/http"; var c = http.Client{}`, "use internal/httpclient, not http.Client"},
		{"agent/a.go", `import web "net/http"; var get = web.Get`, "use internal/httpclient, not http.Get"},
		{"agent/a.go", `import "os/user"`, "use internal/passwd"},
		{"util/a.go", "", "outside the layout"},
		{"agent/a_test.go", imports("controller") + "\nconst s = `brine.up.x`", ""},
	} {
		module := fstest.MapFS{}
		for file, code := range map[string]string{
			"bus/bus.go":   `import _ "github.com/nats-io/nats.go"; const s = "brine.down."`,
			"jobs/jobs.go": imports("bus"),
			c.file:         c.code,
		} {
			module[file] = &fstest.MapFile{Data: []byte("package p\n" + code)}
		}
		faults := checkLayout(t, module).faults
		if len(faults) != min(1, len(c.fault)) || !strings.Contains(strings.Join(faults, ""), c.fault) {
			t.Errorf("%s with %s: want the fault %q, got %q", c.file, c.code, c.fault, faults)
		}
	}
}
