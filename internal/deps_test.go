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

// A name in these tables stands for a package and all those beneath it.
var (
	// wings lists the layout from the top down. A package may import those of its own row, and of the rows below.
	wings = [][]string{
		{"e2e", "examples"},
		{"cmd"},
		{"agent", "controller", "jobs", "bus"},
		{"internal/worker"},
		{"internal/check", "internal/extension", "internal/returner"},
		{"internal/builtin"},
		{"internal/sls"},
		{"internal/function"},
		{"internal/files"},
		{"internal/protocol", "internal/daemon", "internal/schedule"},
		{"internal/host"},
		{"targeting"},
		{"internal/lang"},
	}

	// apart lists imports that the wings allow, and that must not be made all the same.
	apart = []struct{ importer, imported string }{
		{"agent", "controller"}, {"controller", "agent"}, {"bus", "jobs"}, {"examples", "internal"},
	}

	withoutNATS = []string{
		"targeting", "internal/lang", "internal/host", "internal/function", "internal/builtin",
		"internal/sls/state", "internal/sls/render", "internal/sls/pillar",
	}

	// Only bus may spell these.
	subjectPrefixes = []string{"brine.up", "brine.down", "brine.log", "$JS.", "$SYS."}

	// Only internal/host/httpclient may use these names of net/http, each of which makes requests with Go's defaults.
	httpClientNames = []string{
		"Client", "DefaultClient", "Transport", "DefaultTransport", "Get", "Head", "Post", "PostForm",
	}
)

func within(pkg string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return pkg == root || strings.HasPrefix(pkg, root+"/") })
}

// wingOf returns a package's row in wings, or -1.
func wingOf(pkg string) int {
	return slices.IndexFunc(wings, func(wing []string) bool { return within(pkg, wing...) })
}

func mayImport(importer, imported string) bool {
	for _, pair := range apart {
		if within(importer, pair.importer) && within(imported, pair.imported) {
			return false
		}
	}
	return wingOf(imported) >= wingOf(importer)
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
		case entry.IsDir() && file != "." && (entry.Name() == "testdata" || entry.Name() == "vendor" || strings.ContainsAny(entry.Name()[:1], "._")):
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
	if wingOf(pkg) < 0 {
		l.faultf("%s is outside the layout", file)
		return nil
	}
	for _, spec := range syntax.Imports {
		imported, own := strings.CutPrefix(unquote(spec.Path), modulePrefix)
		l.imports[pkg] = append(l.imports[pkg], imported)
		if imported == "os/user" && !within(pkg, "internal/host/passwd") {
			l.faultf("%s: use internal/host/passwd, since os/user sees no directory service without cgo", file)
		}
		if own && !mayImport(pkg, imported) {
			l.faultf("%s must not import %s", file, imported)
		}
	}
	for node := range ast.Preorder(syntax) {
		if literal, ok := node.(*ast.BasicLit); ok && !within(pkg, "internal/protocol/bus") {
			if text := unquote(literal); slices.ContainsFunc(subjectPrefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) }) {
				l.faultf("%s: only bus may spell the subject %q", positions.Position(literal.Pos()), text)
			}
		}
	}
	if !within(pkg, "internal/host/httpclient", "e2e") {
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
			l.faultf("%s: use internal/host/httpclient, not http.%s", positions.Position(selector.Pos()), selector.Sel.Name)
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
	if !slices.Contains(l.imports["targeting"], "internal/lang/value") {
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
		{"internal/worker/a.go", imports("agent"), "must not import agent"},
		{"agent/a.go", imports("cmd/brine"), "must not import cmd/brine"},
		{"bus/a.go", imports("jobs"), "must not import jobs"},
		{"bus/a.go", imports("internal/values"), "must not import internal/values"},
		{"targeting/a.go", imports("internal/daemon/config"), "must not import internal/daemon/config"},
		{"internal/lang/value/a.go", imports("internal/host/process"), "must not import internal/host/process"},
		{"internal/host/a/a.go", imports("internal/function"), "must not import internal/function"},
		{"internal/sls/a/a.go", imports("internal/builtin/cmd"), "must not import internal/builtin/cmd"},
		{"examples/a/a.go", imports("internal/lang/value"), "must not import internal/lang/value"},
		{
			"internal/builtin/a/a.go", imports("internal/protocol/jobs"),
			"internal/builtin/a -> internal/protocol/jobs -> internal/protocol/bus -> github.com/nats-io/nats.go",
		},
		{"internal/a/a.go", "", "outside the layout"},
		{"agent/a.go", "const s = `brine.up.x`", "a.go:2:11: only bus"},
		{"jobs/a.go", `var s = []string{"$JS.API"}`, "only bus"},
		{"agent/a.go", `import "net/http"; var c = http.Client{}`, "use internal/host/httpclient, not http.Client"},
		{"agent/a.go", `import web "net/http"; var get = web.Get`, "use internal/host/httpclient, not http.Get"},
		{"agent/a.go", `import "os/user"`, "use internal/host/passwd"},
		{"util/a.go", "", "outside the layout"},
		{"agent/a_test.go", imports("controller") + "\nconst s = `brine.up.x`", ""},
	} {
		module := fstest.MapFS{}
		for file, code := range map[string]string{
			"internal/protocol/bus/bus.go":   `import _ "github.com/nats-io/nats.go"; const s = "brine.down."`,
			"internal/protocol/jobs/jobs.go": imports("internal/protocol/bus"),
			c.file:                           c.code,
		} {
			module[file] = &fstest.MapFile{Data: []byte("package p\n" + code)}
		}
		faults := checkLayout(t, module).faults
		if len(faults) != min(1, len(c.fault)) || !strings.Contains(strings.Join(faults, ""), c.fault) {
			t.Errorf("%s with %s: want the fault %q, got %q", c.file, c.code, c.fault, faults)
		}
	}
}
