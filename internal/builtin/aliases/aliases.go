// Package aliases manages the mail system's aliases file.
package aliases

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{Name: "aliases.list_aliases", Platforms: function.Unix, ReadOnly: true, Outputter: "yaml", OldRun: list, Doc: "Return the mail aliases in /etc/aliases, or in the file that the option aliases.file names."},
	{Name: "aliases.get_target", Params: "alias:str", Platforms: function.Unix, ReadOnly: true, Outputter: "txt", OldRun: getTarget, Doc: "Return an alias's target, or an empty text."},
	{Name: "aliases.has_target", Params: "alias:str, target:list", Platforms: function.Unix, ReadOnly: true, Outputter: "txt", OldRun: hasTarget, Doc: "Return whether an alias has exactly this target, or list of them."},
	{Name: "aliases.set_target", Params: "alias:str, target:list", Platforms: function.Unix, Outputter: "txt", OldRun: setTarget, Doc: "Set an alias's target, or list of them, and run newaliases if it is installed."},
	{Name: "aliases.rm_alias", Params: "alias:str", Platforms: function.Unix, Outputter: "txt", OldRun: remove, Doc: "Remove an alias, and run newaliases if it is installed."},
}

// entry is an alias, which may go on in indented lines.
type entry struct {
	name, target, comment string
	lines                 []int
}

func parse(lines []string) (entries []entry) {
	for i, line := range lines {
		text, comment := cutComment(line)
		if strings.TrimSpace(text) == "" {
			continue
		}
		if strings.IndexAny(text, " \t") == 0 && len(entries) > 0 {
			last := &entries[len(entries)-1]
			last.target, last.lines = strings.TrimSpace(last.target+" "+strings.TrimSpace(text)), append(last.lines, i)
			continue
		}

		// A line that is not understood gets no name, and keeps the lines that continue it.
		name, target, ok := strings.Cut(text, ":")
		if !ok {
			name = ""
		}
		entries = append(entries, entry{strings.TrimSpace(name), strings.TrimSpace(target), comment, []int{i}})
	}
	return slices.DeleteFunc(entries, func(e entry) bool { return e.name == "" })
}

// cutComment splits a line before the space that leads to a # outside quotes.
func cutComment(line string) (text, comment string) {
	quoted := false
	for i, r := range line {
		if r == '"' {
			quoted = !quoted
		} else if r == '#' && !quoted && (i == 0 || line[i-1] == ' ' || line[i-1] == '\t') {
			text = strings.TrimRight(line[:i], " \t")
			return text, line[len(text):]
		}
	}
	return line, ""
}

func fileOf(c *function.Call) (string, error) {
	path, err := c.Invoke("config.option", []value.Value{value.Str("aliases.file")}, nil)
	if err != nil {
		return "", err
	}
	return cmp.Or(value.Text(path), "/etc/aliases"), nil
}

func read(c *function.Call) (*value.Dict, error) {
	path, err := fileOf(c)
	if err != nil {
		return nil, err
	}
	lines, err := linefile.Lines(path)
	targets := value.NewDict()
	for _, e := range parse(lines) {
		targets.Set(e.name, value.Str(e.target))
	}
	return targets, err
}

func list(c *function.Call) (value.Value, error) { return read(c) }

func getTarget(c *function.Call) (value.Value, error) {
	targets, err := read(c)
	if target, found := targets.Get(c.Str("alias")); found {
		return target, err
	}
	return value.Str(""), err
}

func targetOf(c *function.Call) (string, error) {
	target := strings.TrimSpace(strings.Join(c.Strings("target"), ", "))
	if _, comment := cutComment(target); target == "" || comment != "" {
		return "", function.BadArgument("target cannot be empty, or hold a comment")
	} else if strings.Contains(c.Str("alias"), ":") {
		return "", function.BadArgument("an alias cannot hold a colon")
	}
	return target, cmp.Or(function.CheckWords("an alias", c.Str("alias")), function.CheckLine("target", target))
}

func hasTarget(c *function.Call) (value.Value, error) {
	wanted, badTarget := targetOf(c)
	target, err := getTarget(c)
	return value.Bool(target == value.Str(wanted)), cmp.Or(badTarget, err)
}

func setTarget(c *function.Call) (value.Value, error) {
	target, err := targetOf(c)
	if err != nil {
		return value.None, err
	}
	return value.True, store(c, target)
}

func remove(c *function.Call) (value.Value, error) { return value.True, store(c, "") }

// storing keeps one job from taking back another's edit along with its own.
var storing sync.Mutex

func store(c *function.Call, target string) error {
	path, err := fileOf(c)
	if err != nil {
		return err
	}

	storing.Lock()
	defer storing.Unlock()

	restore, err := restorer(path)
	if err != nil {
		return err
	}
	changed, err := linefile.Edit(path, false, func(lines []string) []string { return withTarget(lines, c.Str("alias"), target) })
	if _, found := process.Which("newaliases"); !found || !changed {
		return err
	}

	// If the edit stayed, the next run would find nothing to do, and the mail server would keep its old aliases.
	if _, err := systool.Run(c.Ctx, "newaliases"); err != nil {
		return errors.Join(err, restore())
	}
	return nil
}

// restorer returns a function that makes the file what it is now.
func restorer(path string) (func() error, error) {
	target, err := fileops.Resolve(path)
	if err != nil {
		return nil, err
	}
	err = fileops.RequireRegular(target)
	if errors.Is(err, fs.ErrNotExist) {
		return func() error { return fileops.Remove(target) }, nil
	}
	if err != nil {
		return nil, err
	}

	old, err := fileops.Read(target)
	return func() error { return fileops.WriteText(target, old, "") }, err
}

// withTarget leaves one entry for an alias, where its first one was, or none for an empty target.
func withTarget(lines []string, name, target string) (edited []string) {
	dropped, owed := map[int]bool{}, target != ""
	for _, e := range parse(lines) {
		if e.name != name {
			continue
		}
		for _, i := range e.lines {
			dropped[i] = true
		}
		if first := e.lines[0]; owed {
			lines[first], dropped[first], owed = name+": "+target+e.comment, false, false
		}
	}
	for i, line := range lines {
		if !dropped[i] {
			edited = append(edited, line)
		}
	}
	if owed {
		edited = append(edited, name+": "+target)
	}
	return edited
}
