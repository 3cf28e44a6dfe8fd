package pkgrepo

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/fileops"
	"github.com/brinemesh/brine/internal/systool"
	"github.com/brinemesh/brine/internal/value"
)

// archive returns the owner/name of the Launchpad archive that is meant, or "".
// As in Salt, the argument ppa counts only on Ubuntu and its kin.
func (a aptStore) archive(name string) string {
	if a.Str("ppa") != "" && slices.Contains([]string{"Ubuntu", "Mint", "neon", "Pop"}, value.Text(a.Grains().At("os"))) {
		return strings.TrimPrefix(a.Str("ppa"), "ppa:")
	}
	if archive, found := strings.CutPrefix(name, "ppa:"); found {
		return archive
	}
	return ""
}

// findArchive looks for the archive's address in both formats of sources file, since add-apt-repository may write either.
func findArchive(archive string) (*value.Dict, error) {
	if !strings.Contains(archive, "/") {
		archive += "/ppa"
	}
	for _, file := range slices.Concat([]string{aptSources}, fileops.Glob(aptSourcesFolder+"/*.list"), fileops.Glob(aptSourcesFolder+"/*.sources")) {
		lines, err := systool.Lines(file)
		if err != nil {
			return nil, err
		}
		for _, line := range lines {
			if !strings.Contains(line, "ppa.launchpad") || !strings.Contains(line, ".net/"+archive+"/ubuntu") {
				continue
			}
			if s, ok := parseSource(line); ok && !s.disabled {
				s.file = file
				return s.describe(), nil
			} else if uri, ok := strings.CutPrefix(line, "URIs:"); ok {
				return value.NewDict().Set("file", value.Str(file)).Set("uri", value.Str(strings.TrimSpace(uri))), nil
			}
		}
	}
	return value.NewDict(), nil
}

func (a aptStore) editArchive(archive string, present bool) (edit Edit, err error) {
	found, err := findArchive(archive)
	if found.Len() > 0 {
		edit.Before, edit.File = found, value.Text(found.At("file"))
	}
	command := []string{"add-apt-repository", "--yes", "--no-update", "ppa:" + archive}
	if present {
		edit.After = found
	} else {
		command = slices.Insert(command, 1, "--remove")
	}
	if present != (found.Len() > 0) {
		edit.Apply = func() error { return a.refreshUnless(a.manager.Run(command...)) }
	}
	return edit, err
}
