// Package conformance reads, runs and judges the cases that e2e/testdata/README.md describes.
package conformance

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"
)

const pendingFile = "pending.txt"

// Case is one scenario, and what should come of it.
type Case struct {
	// Name is the file's path without "cases/" and ".txt".
	Name string
	// Tools are the commands that it needs beyond those of a base system.
	Tools []string

	minions  []string
	files    []txtar.File
	commands []command
}

type command struct {
	script string
	want   string // in the form that render gives
	// needs names the missing feature that keeps a pending command from passing.
	needs string
}

// Load reads the cases in a testdata folder, and marks their pending commands.
func Load(testdata fs.FS) ([]*Case, error) {
	var cases []*Case
	err := fs.WalkDir(testdata, ".", func(file string, _ fs.DirEntry, err error) error {
		top, _, _ := strings.Cut(file, "/")
		isCase := (top == "cases" || top == "promises") && path.Ext(file) == ".txt"
		if err != nil || !isCase {
			return err
		}

		text, err := fs.ReadFile(testdata, file)
		if err != nil {
			return err
		}

		c, err := parse(strings.TrimPrefix(strings.TrimSuffix(file, ".txt"), "cases/"), string(text))
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}

		cases = append(cases, c)
		return nil
	})

	if err != nil {
		return nil, err
	}

	pending, err := fs.ReadFile(testdata, pendingFile)
	if err != nil {
		return nil, err
	}

	for i, line := range strings.Split(string(pending), "\n") {
		if err := markPending(cases, line); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", pendingFile, i+1, err)
		}
	}
	return cases, nil
}

func parse(name, text string) (*Case, error) {
	archive := txtar.Parse([]byte(strings.ReplaceAll(text, "\r\n", "\n")))
	c := &Case{Name: name, Tools: slices.Clone(commonTools)}
	if err := c.readHeader(string(archive.Comment)); err != nil {
		return nil, err
	}

	var wants []any
	for _, file := range archive.Files {
		if file.Name != "want" {
			c.files = append(c.files, file)
			continue
		}

		documents, err := decodeAll(string(file.Data))
		if err != nil {
			return nil, fmt.Errorf("want: %w", err)
		}
		if len(documents) == 1 {
			wants, _ = documents[0].([]any)
		}
	}

	if len(wants) == 0 || len(wants) != len(c.commands) {
		return nil, fmt.Errorf("%d commands, but %d results in want", len(c.commands), len(wants))
	}

	for i, want := range wants {
		c.commands[i].want = render(want)
	}
	return c, nil
}

// readHeader takes the commands, minions and tools from the text before a case's files.
func (c *Case) readHeader(text string) error {
	for line := range strings.SplitSeq(text, "\n") {
		if script, ok := strings.CutPrefix(line, "$ "); ok {
			c.commands = append(c.commands, command{script: script})
		} else if ids, ok := strings.CutPrefix(line, "minions:"); ok {
			c.minions = strings.Fields(ids)
		} else if tools, ok := strings.CutPrefix(line, "tools:"); ok {
			c.Tools = append(c.Tools, strings.Fields(tools)...)
		} else if strings.HasPrefix(line, ">") {
			if len(c.commands) == 0 {
				return errors.New(`a ">" line comes before any command`)
			}
			c.commands[len(c.commands)-1].script += "\n" + line[min(2, len(line)):]
		}
	}
	return nil
}

// markPending applies a line such as "mesh/targeting: 10 11  # pillar".
func markPending(cases []*Case, line string) error {
	entry, needs, _ := strings.Cut(line, "#")
	entry, needs = strings.TrimSpace(entry), strings.TrimSpace(needs)
	if entry == "" {
		return nil
	}

	name, list, _ := strings.Cut(entry, ":")
	numbers := strings.Fields(strings.ReplaceAll(list, ",", " "))
	if needs == "" || len(numbers) == 0 {
		return errors.New(`expected "case: command numbers  # what they need"`)
	}

	i := slices.IndexFunc(cases, func(c *Case) bool { return c.Name == name })
	if i < 0 {
		return fmt.Errorf("there is no case %q", name)
	}

	commands := cases[i].commands
	for _, number := range numbers {
		n, err := strconv.Atoi(number)
		if err != nil || n < 1 || n > len(commands) {
			return fmt.Errorf("%s has no command %s", name, number)
		}
		commands[n-1].needs = needs
	}
	return nil
}
