package file

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

var findFunctions = []function.Function{{
	Name: "file.find", Run: function.With(find),
	Doc: "List the paths below a folder that meet every criterion.\n\n" +
		"The criteria are name, iname, regex, iregex, type, owner (or user), group, size, mtime and grep. " +
		"The actions are print, delete and exec.",
}}

type findArgs struct {
	Path     string            `arg:"path" doc:"where to start; it may hold a shell's wildcards"`
	Words    []string          `arg:"*args" doc:"delete or print, which stand for delete=f and print=path"`
	MinDepth int               `arg:"mindepth=0" doc:"pass over what lies fewer levels below the start"`
	MaxDepth function.Opt[int] `arg:"maxdepth=None" doc:"go at most this many levels below the start"`
	Test     bool              `arg:"test=False" doc:"only report what delete and exec would do"`
	Options  *value.Dict       `arg:"**kwargs" doc:"are the criteria and the actions"`
}

// candidate is a path under review, with what it leads to.
type candidate struct {
	path string
	fs.FileInfo
}

type (
	criterion func(candidate) (bool, error)
	action    func(candidate) (value.Value, error)
)

type finder struct {
	criteria []criterion
	actions  []action
	results  []value.Value
}

func find(c *function.Call, a findArgs) (value.Value, error) {
	f, err := newFinder(c, a)
	if err != nil {
		return nil, err
	}

	visit := func(path string, _ fs.FileInfo, depth int) error {
		if depth >= a.MinDepth {
			if err := f.review(path); err != nil {
				return err
			}
		}
		if a.MaxDepth.Set && depth >= a.MaxDepth.Value {
			return fs.SkipDir
		}
		return nil
	}

	for _, top := range fileops.Glob(expand(c, a.Path)) {
		err := visit(top, nil, 0)
		if err == nil && fileops.IsDir(top) {
			err = fileops.Walk(c.Ctx, top, visit)
		}
		if err != nil && !errors.Is(err, fs.SkipDir) {
			return nil, err
		}
	}

	slices.SortStableFunc(f.results, func(a, b value.Value) int {
		order, _ := value.Compare(a, b) // unlike values keep their places
		return order
	})
	return value.NewList(f.results...), nil
}

// bareOptions holds the settings of the options that may be given without one.
var bareOptions = map[string]string{"delete": "f", "print": "path"}

func newFinder(c *function.Call, a findArgs) (*finder, error) {
	options := a.Options.Copy()
	for _, word := range a.Words {
		options.Set(word, value.Str(bareOptions[word]))
	}

	deleteAction, execAction := action(deleteCandidate), runOnCandidate
	if a.Test {
		deleteAction, execAction = printer(c, []string{"path"}), showCommand
	}

	f := &finder{}
	for key, v := range options.All() {
		name, setting := value.Text(key), value.Text(v)
		switch {
		case strings.HasPrefix(name, "_"):
		case setting == "" || value.IsNone(v):
			return nil, function.BadArgument("option '%s' needs a value", name)
		case name == "print":
			f.actions = append(f.actions, printer(c, splitList(setting)))
		case name == "exec":
			f.actions = append(f.actions, execAction(c, setting))
		default:
			meets, err := newCriterion(c, name, setting)
			if err != nil {
				return nil, function.BadArgument("option '%s': %v", name, err)
			}
			f.criteria = append(f.criteria, meets)

			// delete is both: its setting chooses the types of file.
			if name == "delete" {
				f.actions = append(f.actions, deleteAction)
			}
		}
	}

	if len(f.actions) == 0 {
		f.actions = []action{printer(c, []string{"path"})}
	}
	return f, nil
}

// review runs the actions on a path that meets every criterion.
func (f *finder) review(path string) error {
	info, err := status(path, true)
	if errors.Is(err, errNotFound) {
		return fs.SkipDir // it has just gone
	}
	if err != nil {
		return err
	}

	for _, meets := range f.criteria {
		if ok, err := meets(candidate{path, info}); !ok {
			return err
		}
	}

	for _, act := range f.actions {
		result, err := act(candidate{path, info})
		if err != nil {
			return err
		}
		f.results = append(f.results, result)
	}
	return nil
}

// splitList splits at commas and spaces.
func splitList(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }

func printer(c *function.Call, fields []string) action {
	return func(f candidate) (value.Value, error) {
		row := value.NewList()
		for _, field := range fields {
			v, err := f.field(c, field)
			if err != nil || len(fields) == 1 {
				return v, err
			}
			row.Append(v)
		}
		return row, nil
	}
}

func (f candidate) field(c *function.Call, name string) (value.Value, error) {
	switch name {
	case "path":
		return value.Str(f.path), nil
	case "name":
		return value.Str(filepath.Base(f.path)), nil
	case "type":
		return value.Str(kindOf(f).letter), nil
	case "mode":
		return value.Int(f.Mode().Perm()), nil
	case "mtime":
		return value.Int(f.ModTime().Unix()), nil
	case "size", "user", "group":
		return describe(c, f).At(name), nil
	case "md5":
		if !f.Mode().IsRegular() {
			return value.Str(""), nil
		}
		sum, err := hashFile(f.path, "md5")
		return value.Str(sum), err
	}

	return nil, function.BadArgument("print takes path, name, type, mode, mtime, size, user, group and md5")
}

func deleteCandidate(f candidate) (value.Value, error) {
	return value.Str(f.path), fileops.Remove(f.path)
}

// commandFor splits the command before it puts the path in, so that no file's name can add arguments.
func commandFor(f candidate, command string) ([]string, error) {
	words, err := Words(value.Str(command))
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], "{}", f.path)
	}
	return words, err
}

func runOnCandidate(c *function.Call, command string) action {
	return func(f candidate) (value.Value, error) {
		words, err := commandFor(f, command)
		if err != nil {
			return nil, err
		}
		result, err := runTool(c, words, value.NewDict().Set("rstrip", value.False))
		if err != nil {
			return nil, err
		}

		heading := strings.ReplaceAll(command, "{}", f.path)
		return value.Str(fmt.Sprintf("%s:\n%s\n", heading, value.Text(result.At("stdout")))), nil
	}
}

// showCommand stands in for runOnCandidate under the argument test.
func showCommand(_ *function.Call, command string) action {
	return func(f candidate) (value.Value, error) {
		words, err := commandFor(f, command)
		return value.Str(strings.Join(words, " ") + ":\n\n"), err
	}
}
