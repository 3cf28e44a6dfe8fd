package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/textfile"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

// maxIncludeDepth also ends a cycle of includes.
const maxIncludeDepth = 16

// written is what the user wrote, before any default.
type written struct {
	values *value.Dict
	// places says where each key was last set, such as "/etc/salt/minion:3".
	places map[string]string
	// defaults holds Salt's, for this daemon.
	defaults *value.Dict
	// warnings, inert and refusals become those of Common.
	warnings, inert, refusals []string
	// without is a file that is read as empty.
	without string
	// withSecret holds each file that sets cluster_secret, even if a later one replaces it.
	withSecret []string
}

// isSet is false for a key with no value, which stands for its default.
func (s *written) isSet(key string) bool { return !value.IsNone(s.values.At(key)) }

func (s *written) fault(key, format string, args ...any) error {
	return fmt.Errorf("%s: %s %w", cmp.Or(s.places[key], "settings"), key, fmt.Errorf(format, args...))
}

func (s *written) warn(key, format string, args ...any) {
	s.warnings = append(s.warnings, s.fault(key, format, args...).Error())
}

func (s *written) warnInert(key, daemon, reason string) {
	s.warn(key, "has no effect on brine's %s: %s", daemon, reason)
	s.inert = append(s.inert, s.warnings[len(s.warnings)-1])
}

func (s *written) refuse(key, format string, args ...any) {
	s.refusals = append(s.refusals, s.fault(key, format, args...).Error())
}

// A location says which files hold a daemon's settings.
type location struct {
	// usual is the main file in the settings folder. Included files are found from there.
	usual string
	// main is the file that is read in its place, if a variable names one.
	main string
}

// locate heeds Salt's variable for the main file only if no folder was chosen, as Salt does.
func locate(dir string, chosen bool, r role) (location, error) {
	usual := filepath.Join(dir, r.file)
	named := os.Getenv(r.fileVariable)
	if named == "" || chosen {
		return location{usual, usual}, nil
	}

	main, err := filepath.Abs(named)
	if err == nil {
		_, err = os.Stat(main)
	}
	if err != nil {
		return location{}, fmt.Errorf("%s: %w", r.fileVariable, err)
	}
	return location{usual, main}, nil
}

// readAll reads the main file, then default_include, then include. Each of
// the three replaces whole keys of those before it.
func (s *written) readAll(files location) error {
	main, err := s.readFile(files.main)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	main = main.Copy() // a missing file gives nil
	if !main.Has("default_include") {
		main.Set("default_include", value.Str(filepath.Base(files.usual)+".d/*.conf"))
	}

	s.values.Update(main)
	for _, key := range []string{"default_include", "include"} {
		included, err := s.readIncluded(key, main.At(key), files.usual, 0)
		if err != nil {
			return err
		}
		s.values.Update(included)
	}
	return nil
}

// Reread returns what the files now say of a setting that is a map, as if the file at without were not there.
func (c *Common) Reread(key, without string) (*value.Dict, error) {
	s := &written{values: value.NewDict(), places: map[string]string{}, without: without}
	if err := s.readAll(c.files); err != nil {
		return nil, err
	}

	v := s.values.Update(c.flagged).At(key)
	dict, ok := v.(*value.Dict)
	if !ok && !value.IsNone(v) {
		return nil, s.fault(key, "must be a map, but is %s", describe(v))
	}
	return dict.Copy(), nil
}

// readIncluded merges the files that one setting names: maps deeply, and lists end to end.
func (s *written) readIncluded(key string, setting value.Value, from string, depth int) (*value.Dict, error) {
	merged := value.NewDict()
	if !value.Truth(setting) {
		return merged, nil
	}

	patterns, ok := texts(setting)
	switch {
	case !ok:
		return nil, s.fault(key, "must be a path or a list of paths, not %s", describe(setting))
	case depth > maxIncludeDepth:
		return nil, s.fault(key, "nests more than %d files deep; does a file include itself?", maxIncludeDepth)
	}

	for _, pattern := range patterns {
		paths, err := matchFiles(filepath.Dir(from), pattern)
		if err != nil {
			return nil, s.fault(key, "cannot use %q: %w", pattern, err)
		}
		if len(paths) == 0 && key == "include" {
			s.warn(key, "%q matches no file", pattern)
		}

		for _, path := range paths {
			file, err := s.readFile(path)
			if err != nil {
				return nil, err
			}

			nested, err := s.readIncluded("include", file.At("include"), path, depth+1)
			if err != nil {
				return nil, err
			}
			value.Merge(merged, file.Update(nested), true)
		}
	}

	return merged, nil
}

// matchFiles returns the files that fit a pattern, which may be relative to dir or to the home folder.
func matchFiles(dir, pattern string) ([]string, error) {
	if rest, ok := strings.CutPrefix(pattern, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, err
		}
		dir, pattern = home, rest
	}
	if !filepath.IsAbs(pattern) {
		literalDir := strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(dir)
		pattern = filepath.Join(literalDir, pattern)
	}

	paths, err := matchPaths(pattern)
	return slices.DeleteFunc(paths, isFolder), err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// matchPaths expands an absolute pattern as a shell does: in order, and without hidden names.
func matchPaths(pattern string) ([]string, error) {
	pattern = strings.ReplaceAll(pattern, "[!", "[^")

	// Glob takes a folder that it may not read for an empty one.
	if strings.ContainsAny(filepath.Base(pattern), "*?[") {
		folders, _ := filepath.Glob(filepath.Dir(pattern))
		for _, folder := range folders {
			if _, err := os.ReadDir(folder); errors.Is(err, fs.ErrPermission) {
				return nil, err
			}
		}
	}

	paths, err := filepath.Glob(pattern)
	return slices.DeleteFunc(paths, func(path string) bool {
		return filepath.Base(path)[0] == '.' && filepath.Base(pattern)[0] != '.'
	}), err
}

func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}

	text, err := textfile.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

func (s *written) readFile(path string) (*value.Dict, error) {
	if path == s.without {
		return value.NewDict(), nil
	}

	text, err := readText(path)
	if err != nil {
		return nil, err
	}

	document, lines, err := yaml.LoadWithLines(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	dict, ok := document.(*value.Dict)
	if !ok && value.Truth(document) {
		return nil, fmt.Errorf(`%s: settings must be lines of "key: value", but the file holds %s`, path, describe(document))
	}
	if value.Truth(dict.At("cluster_secret")) {
		s.withSecret = append(s.withSecret, path)
	}

	for key, line := range lines {
		s.places[key] = fmt.Sprintf("%s:%d", path, line)
	}
	return dict.Copy(), nil
}

// override applies the variables, then the flags.
func (s *written) override(r role, flags map[string]string, fields []field) error {
	set := func(key, text, place string) error {
		s.places[key] = place
		v, err := yaml.Load(text)
		_, isList := v.(*value.List)
		isQuoted := strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'")
		if f, ok := fieldFor(fields, key); ok && f.takesText() && (err != nil || !isList && !isQuoted) {
			v, err = value.Str(text), nil // so that the id 007 and the address [::1]:4222 survive
		}
		if err != nil {
			return s.fault(key, "is not valid YAML: %w", err)
		}

		s.values.Set(key, v)
		return nil
	}

	for _, key := range slices.Concat(commonVariables, r.variables) {
		name := "BRINE_" + strings.ToUpper(strings.TrimPrefix(key, "brine_"))
		if _, beaten := flags[key]; !beaten && os.Getenv(name) != "" {
			if err := set(key, os.Getenv(name), name); err != nil {
				return err
			}
		}
	}

	for _, key := range slices.Sorted(maps.Keys(flags)) {
		if err := set(key, flags[key], "command line"); err != nil {
			return err
		}
	}
	return nil
}
