package pkgrepo

import (
	"errors"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/lang/value"
)

const apkRepositories = "/etc/apk/repositories"

// apkStore edits a file whose lines are an address, perhaps after an @tag.
type apkStore struct{ store }

// parseApkLine returns no name for a line that holds no repository.
func parseApkLine(line string) (name string, enabled bool) {
	rest, disabled := strings.CutPrefix(strings.TrimSpace(line), "#")
	words := strings.Fields(rest)
	tagged := len(words) == 2 && words[0][0] == '@'
	isOneAddress := tagged || len(words) == 1
	if !isOneAddress || !strings.Contains(words[len(words)-1], "/") {
		return "", false
	}
	return strings.Join(words, " "), !disabled
}

func describeApk(name string, enabled bool) *value.Dict {
	return value.NewDict().
		Set("file", value.Str(apkRepositories)).
		Set("uri", value.Str(name)).
		Set("enabled", value.Bool(enabled))
}

func (apkStore) List() (*value.Dict, error) {
	lines, err := linefile.Lines(apkRepositories)

	all := value.NewDict()
	for _, line := range lines {
		// An enabled line outranks a copy of it that is commented out.
		name, enabled := parseApkLine(line)
		if name != "" && (enabled || !all.Has(name)) {
			all.Set(name, describeApk(name, enabled))
		}
	}
	return all, err
}

func (a apkStore) Get() (*value.Dict, error) {
	all, err := a.List()
	found, _ := all.At(a.Name).(*value.Dict)
	return found.Copy(), err
}

func (a apkStore) Configure() (Edit, error) {
	if parsed, enabled := parseApkLine(a.Name); parsed != a.Name || !enabled {
		return Edit{}, errors.New("the repository must be a URL or a path, perhaps after an @tag")
	}
	before, err := a.Get()
	if err != nil {
		return Edit{}, err
	}

	enabled, line := a.enabled(before.At("enabled") != value.False), a.Name
	if !enabled {
		line = "#" + a.Name
	}

	edit := Edit{After: describeApk(a.Name, enabled), File: apkRepositories}
	if before.Len() > 0 {
		edit.Before = before
	}
	if !value.Equal(before, edit.After) {
		edit.Apply = func() error { return a.replace(line) }
	}
	return edit, nil
}

func (a apkStore) Remove() (Edit, error) {
	before, err := a.Get()
	if err != nil || before.Len() == 0 {
		return Edit{}, err
	}
	return Edit{Before: before, File: apkRepositories, Apply: func() error { return a.replace() }}, nil
}

// replace puts lines in the place of the repository's, or else at the end.
func (a apkStore) replace(with ...string) error {
	fits := func(line string) bool {
		found, _ := parseApkLine(line)
		return found == a.Name
	}

	err := a.editLines(apkRepositories, func(lines []string) []string {
		if at := slices.IndexFunc(lines, fits); at >= 0 {
			return slices.Insert(slices.DeleteFunc(lines, fits), at, with...)
		}
		return append(lines, with...)
	})
	if err != nil {
		return err
	}
	return a.afterEdit()
}
