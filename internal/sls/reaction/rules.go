// Package reaction turns an event into the jobs that a site's reaction files ask for.
//
// [Rules] say which files an event's tag calls for. [Render] takes one file and the event, and gives a [Reaction]
// for each job. The package starts nothing: that is for the daemon whose events they are.
package reaction

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/textfile"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

// User is recorded as the one who asked for a reaction's job.
const User = "Reactor"

const treeScheme = "salt://"

// Rule names the reaction files of the events whose tags match a glob.
type Rule struct {
	Tag   string   `json:"tag"`
	Files []string `json:"files"`
}

// Rules is a reactor setting.
type Rules []Rule

// ReadRules reads the reactor setting: a list, or the name of a file that holds one.
func ReadRules(setting value.Value) (Rules, error) {
	path, inFile := setting.(value.Str)
	if !inFile || path == "" {
		return parseRules(setting)
	}

	content, err := os.ReadFile(string(path))
	if err != nil {
		return nil, fmt.Errorf("reactor: %w", err)
	}

	text, err := textfile.Decode(content)
	if err == nil {
		setting, err = yaml.Load(text)
	}
	if err != nil {
		return nil, fmt.Errorf("reactor: %s: %w", path, err)
	}
	return parseRules(setting)
}

func parseRules(setting value.Value) (rules Rules, err error) {
	if setting == nil || !value.Truth(setting) {
		return nil, nil
	}

	items, isList := value.Sequence(setting)
	if !isList {
		return nil, errors.New("reactor must be a list of tags with their files, or the name of a file that holds one")
	}

	for i, item := range items {
		entry, _ := item.(*value.Dict)
		if entry.Len() != 1 {
			return nil, fmt.Errorf("reactor: item %d must be one tag with its files", i+1)
		}

		for tag, files := range entry.All() {
			rule, err := NewRule(value.Text(tag), files)
			if err != nil {
				return nil, fmt.Errorf("reactor: %w", err)
			}
			rules = append(rules, rule)
		}
	}

	return rules, nil
}

// NewRule takes one file, or a list of them.
func NewRule(tag string, files value.Value) (Rule, error) {
	rule := Rule{Tag: tag}
	for _, item := range value.Items(files) {
		name, _ := item.(value.Str)
		if !InTree(string(name)) && !filepath.IsAbs(string(name)) {
			return rule, fmt.Errorf("a file of %s is %s, which is neither an absolute path nor a salt:// address",
				tag, value.Repr(item))
		}
		rule.Files = append(rule.Files, string(name))
	}
	return rule, nil
}

// InTree reports whether a file is in the state tree, and not on the daemon's own disk.
func InTree(file string) bool { return strings.HasPrefix(file, treeScheme) }

// Files returns the reaction files of a tag, each once.
func (rules Rules) Files(tag string) (files []string) {
	for _, rule := range rules {
		if !glob.Match(rule.Tag, tag) {
			continue
		}
		for _, file := range rule.Expand() {
			if !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	return files
}

// Expand returns the rule's files. A glob of paths that matches nothing stays, to be reported as missing.
func (rule Rule) Expand() (files []string) {
	for _, file := range rule.Files {
		var found []string
		if glob.HasMagic(file) && !InTree(file) {
			found, _ = filepath.Glob(strings.ReplaceAll(file, "[!", "[^"))
			// As in a shell, a glob passes over hidden files, such as an editor's.
			found = slices.DeleteFunc(found, func(path string) bool {
				return filepath.Base(path)[0] == '.' && filepath.Base(file)[0] != '.'
			})
		}
		if len(found) == 0 {
			found = []string{file}
		}
		files = append(files, found...)
	}

	return files
}

// Describe returns the rules as the setting spells them.
func (rules Rules) Describe() *value.List {
	list := value.NewList()
	for _, rule := range rules {
		list.Append(value.NewDict().Set(rule.Tag, value.StrList(rule.Files)))
	}
	return list
}
