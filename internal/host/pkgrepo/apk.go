package pkgrepo

import (
	"errors"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/lang/value"
)

const apkRepositories = "/etc/apk/repositories"

// apkStore edits a file whose lines are an address, perhaps after an @tag.
type apkStore struct{ request }

// parseApkLine returns no name for a line that holds no repository.
func parseApkLine(line string) (name string, enabled bool) {
	rest, disabled := strings.CutPrefix(strings.TrimSpace(line), "#")
	words := strings.Fields(rest)
	if tagged := len(words) == 2 && words[0][0] == '@'; !tagged && len(words) != 1 || !strings.Contains(words[len(words)-1], "/") {
		return "", false
	}
	return strings.Join(words, " "), !disabled
}

func describeApk(name string, enabled bool) *value.Dict {
	return value.NewDict().Set("file", value.Str(apkRepositories)).Set("uri", value.Str(name)).Set("enabled", value.Bool(enabled))
}

func (apkStore) List() (*value.Dict, error) {
	lines, err := linefile.Lines(apkRepositories)
	all := value.NewDict()
	for _, line := range lines {
		if name, enabled := parseApkLine(line); name != "" && (enabled || !all.Has(name)) {
			all.Set(name, describeApk(name, enabled))
		}
	}
	return all, err
}

func (a apkStore) Get(name string) (*value.Dict, error) {
	all, err := a.List()
	found, _ := all.At(name).(*value.Dict)
	return found.Copy(), err
}

func (a apkStore) Configure(name string) (Edit, error) {
	if parsed, enabled := parseApkLine(name); parsed != name || !enabled {
		return Edit{}, errors.New("the repository must be a URL or a path, perhaps after an @tag")
	}
	if a.Has("key_url") || a.Has("key_text") || a.Has("keyid") {
		return Edit{}, function.BadArgument("brine adds no keys for apk; put the key in /etc/apk/keys")
	}
	a.warnOf(append([]string{"type", "comments", "basedir", "gpgautoimport"}, aptOnly...)...)
	if err := a.IgnoreExtra(); err != nil {
		return Edit{}, err
	}

	before, err := a.Get(name)
	enabled, line := a.enabled(before.At("enabled") != value.False), name
	if !enabled {
		line = "#" + name
	}
	edit := Edit{After: describeApk(name, enabled), File: apkRepositories}
	if before.Len() > 0 {
		edit.Before = before
	}
	if !value.Equal(before, edit.After) {
		edit.Apply = func() error { return a.replace(name, line) }
	}
	return edit, err
}

func (a apkStore) Remove(name string) (Edit, error) {
	before, err := a.Get(name)
	if before.Len() == 0 {
		return Edit{}, err
	}
	return Edit{Before: before, File: apkRepositories, Apply: func() error { return a.replace(name) }}, err
}

// replace puts lines in the place of those of a repository, or else at the end.
func (a apkStore) replace(name string, with ...string) error {
	fits := func(line string) bool {
		found, _ := parseApkLine(line)
		return found == name
	}
	return a.refreshUnless(editLines(apkRepositories, func(lines []string) []string {
		if at := slices.IndexFunc(lines, fits); at >= 0 {
			return slices.Insert(slices.DeleteFunc(lines, fits), at, with...)
		}
		return append(lines, with...)
	}))
}
