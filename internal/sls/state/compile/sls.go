package compile

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
)

// Selection is the SLS names, or globs of them, that are wanted of one environment.
type Selection struct {
	Saltenv string
	Names   []string
}

// tree is the job's state tree.
type tree struct {
	call  *function.Call
	files *fileserver.Snapshot
	// listed holds the SLS names of each environment that a glob has searched.
	listed map[string][]string
}

func openTree(c *function.Call) (*tree, error) {
	files, err := c.Files()
	return &tree{c, files, map[string][]string{}}, err
}

// expand returns the SLS names that fit a glob, or else the text itself.
func (t *tree) expand(env, pattern string) ([]string, error) {
	if !glob.HasMagic(pattern) {
		return []string{pattern}, nil
	}
	if err := t.files.Env(env).CheckStateGlob(pattern); err != nil {
		return nil, err
	}

	if t.listed[env] == nil {
		t.listed[env] = render.ListSLS(t.files.Env(env))
	}
	found := slices.DeleteFunc(slices.Clone(t.listed[env]), func(sls string) bool { return !glob.Match(pattern, sls) })
	if len(found) == 0 {
		return []string{pattern}, nil
	}
	return found, nil
}

// matching is expand, with a failure among the loader's errors.
func (l *loader) matching(env, pattern string) []string {
	names, err := l.expand(env, pattern)
	if err != nil {
		l.errorf("The SLS files that fit '%s' cannot be listed: %v", pattern, err)
	}
	return names
}

func (t *tree) render(env, path, sls string) (value.Value, error) {
	content, err := t.files.ReadFile(t.call.Ctx, env, path)
	if err != nil {
		return value.None, err
	}
	return render.Data(t.call, render.Source{Name: path, Content: content, Saltenv: env, SLS: sls})
}

// locate names the file of an SLS, and the line on which an id stands unless a template made it.
func (t *tree) locate(env, sls, id string) string {
	path, ok := render.FindSLS(t.files.Env(env), sls)
	if !ok {
		return ""
	}

	content, _ := t.files.ReadFile(t.call.Ctx, env, path) // without it, the path alone serves

	// A line at the margin is preferred, since an indented one may be an argument of the same name.
	for _, indent := range []string{"", " \t"} {
		for i, line := range strings.Split(string(content), "\n") {
			rest, found := strings.CutPrefix(strings.TrimLeft(line, indent+`"'`), id)
			if found && strings.HasPrefix(strings.TrimLeft(rest, `"' `), ":") {
				return fmt.Sprintf(" (%s, line %d)", path, i+1)
			}
		}
	}
	return " (" + path + ")"
}

// loader gathers SLS files into high data.
type loader struct {
	*High
	*tree
	selected  []Selection
	loaded    map[file]bool
	nextOrder int
}

type file struct{ env, sls string }

func (f file) String() string { return f.env + ":" + f.sls }

func newLoader(c *function.Call, selected []Selection) (*loader, error) {
	t, err := openTree(c)
	return &loader{
		High:      &High{Data: value.NewDict(), locate: t.locate},
		tree:      t,
		selected:  selected,
		loaded:    map[file]bool{},
		nextOrder: firstAutoOrder,
	}, err
}

// Load renders SLS files and all that they include. Faults in them come back as Errors.
func Load(c *function.Call, selected ...Selection) (*High, error) {
	l, err := newLoader(c, selected)
	if err != nil {
		return nil, err
	}

	for _, selection := range selected {
		if !l.files.HasEnv(selection.Saltenv) && selection.Saltenv != "base" {
			l.errorf("No matching salt environment for environment '%s' found", selection.Saltenv)
			continue
		}

		for _, pattern := range selection.Names {
			for _, sls := range l.matching(selection.Saltenv, pattern) {
				if !l.load(file{selection.Saltenv, sls}) {
					l.errorf("No matching sls found for '%s' in env '%s'", sls, selection.Saltenv)
				}
			}
		}
	}

	return l.High, l.err()
}

// LoadLocal renders an SLS file that lies on this machine, outside the tree.
func LoadLocal(c *function.Call, path string) (*High, error) {
	l, err := newLoader(c, nil)
	if err != nil {
		return nil, err
	}

	content, err := os.ReadFile(path)
	if err != nil {
		return nil, Errors{"The SLS cannot be read: " + err.Error()}
	}

	f := file{c.Saltenv(""), path}
	data, err := render.Data(c, render.Source{Name: path, Content: content, Saltenv: f.env})
	l.addFile(f, path, data, err)
	return l.High, l.err()
}

// load adds an SLS, unless it has been added already. It reports whether the file exists.
func (l *loader) load(f file) bool {
	if l.loaded[f] {
		return true
	}

	path, ok := render.FindSLS(l.files.Env(f.env), f.sls)
	if ok {
		l.loaded[f] = true
		data, err := l.render(f.env, path, f.sls)
		l.addFile(f, path, data, err)
	}
	return ok
}

// addFile adds a rendered file, or the error of its render. Its includes get the earlier orders.
func (l *loader) addFile(f file, path string, data value.Value, err error) {
	document, isDict := data.(*value.Dict)
	switch {
	case err != nil:
		l.errorf("Rendering SLS '%s' failed: %v", f, err)
		return
	case !isDict && value.Truth(data):
		l.errorf("SLS '%s' (%s) does not render to a dictionary", f, path)
		return
	}

	origin := value.NewDict().Set("__sls__", value.Str(f.sls)).Set("__env__", value.Str(f.env))
	var includes []value.Value
	var own []declaration
	for key, v := range document.All() {
		v = value.Clone(v) // YAML aliases share parts, which are about to change
		switch id := value.Text(key); id {
		case "include":
			includes = l.list(f, id, v)
		case "exclude":
			l.Exclude(l.list(f, id, v)...)
		case "extend":
			l.addExtend(f, v, origin)
		default:
			own = append(own, declarationsOf(id, l.add(key, v, origin))...)
		}
	}

	for _, entry := range includes {
		l.include(f, path, entry)
	}

	for _, d := range own {
		if l.call.Env.Settings.StateAutoOrder && !d.has("order") {
			d.arguments.Append(newPair("order", value.Int(l.nextOrder)))
			l.nextOrder++
		}
	}
}

func (l *loader) list(f file, keyword string, v value.Value) []value.Value {
	items, ok := value.Sequence(v)
	if !ok {
		l.errorf("'%s' in SLS '%s'%s must be a list", keyword, f, l.tree.locate(f.env, f.sls, keyword))
	}
	return items
}

// addExtend keeps a file's extend for later, when all ids are known.
func (l *loader) addExtend(f file, v value.Value, origin *value.Dict) {
	extensions, ok := v.(*value.Dict)
	if !ok {
		l.errorf("'extend' in SLS '%s'%s must be a dictionary", f, l.tree.locate(f.env, f.sls, "extend"))
	}

	for id, given := range extensions.All() {
		if body := l.normalize(value.Text(id), given, origin); body != nil {
			listAt(l.Data, "__extend__").Append(newPair(value.Text(id), body))
		}
	}
}

// anyEnvironment, in an include, stands for whichever selected environment has the SLS.
const anyEnvironment = "_xenv"

// include loads one entry of an include list: a name or a glob, alone or under its environment.
func (l *loader) include(from file, path string, entry value.Value) {
	env, name := pair(entry)
	if env == "" {
		env, name = from.env, entry
	}

	fail := func(reason string) {
		location := l.tree.locate(from.env, from.sls, "include")
		l.errorf("SLS '%s'%s includes '%s', %s", from, location, value.Text(name), reason)
	}
	pattern, ok := absolute(value.Text(name), from.sls, path)
	if !ok {
		fail("which lies beyond the top of the tree")
		return
	}

	if env == anyEnvironment {
		holders := l.holders(pattern)
		env = from.env
		if len(holders) == 1 {
			env = holders[0]
		} else if len(holders) > 1 && !slices.Contains(holders, env) {
			fail("which several environments have: " + strings.Join(holders, ", "))
			return
		}
	}

	for _, sls := range l.matching(env, pattern) {
		if !l.load(file{env, sls}) {
			fail(fmt.Sprintf("but saltenv '%s' has no SLS '%s'", env, sls))
		}
	}
}

// holders returns the selected environments that have an SLS which fits a pattern.
func (l *loader) holders(pattern string) []string {
	var envs []string
	for _, selection := range l.selected {
		names := l.matching(selection.Saltenv, pattern)
		if len(names) == 0 {
			continue
		}
		if _, ok := render.FindSLS(l.files.Env(selection.Saltenv), names[0]); ok {
			envs = append(envs, selection.Saltenv)
		}
	}
	return envs
}

// absolute resolves a name's leading dots: the first stands for the including
// file's folder, and each further one for a folder higher.
func absolute(name, sls, path string) (string, bool) {
	rest := strings.TrimLeft(name, ".")
	levels := len(name) - len(rest)
	if levels == 0 {
		return name, true
	}

	// web/init.sls counts as web.init, so that one dot means the folder web.
	parts := strings.Split(strings.ReplaceAll(sls, "/", "."), ".")
	if strings.HasSuffix(path, "/init.sls") && parts[len(parts)-1] != "init" {
		parts = append(parts, "init")
	}
	if levels > len(parts) {
		return "", false
	}

	folder := parts[:len(parts)-levels]
	return strings.TrimSuffix(strings.Join(append(folder, rest), "."), "."), true
}
