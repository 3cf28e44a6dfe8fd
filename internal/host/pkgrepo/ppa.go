package pkgrepo

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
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

// findArchive returns the settings of the archive's source, if that is enabled.
func (a aptStore) findArchive(archive string) (*value.Dict, error) {
	if !strings.Contains(archive, "/") {
		archive += "/ppa"
	}
	all, err := a.sources()
	for _, s := range all {
		if !s.disabled && strings.Contains(s.uri, "ppa.launchpad") && strings.Contains(s.uri, ".net/"+archive+"/ubuntu") {
			return s.describe(), nil
		}
	}
	return value.NewDict(), err
}

func (a aptStore) editArchive(archive string, present bool) (edit Edit, err error) {
	found, err := a.findArchive(archive)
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
