package pkgrepo

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// findPPA returns the settings of the archive's source, if that is enabled.
func (a aptStore) findPPA() (*value.Dict, error) {
	archive := a.Apt.PPA
	if !strings.Contains(archive, "/") {
		archive += "/ppa"
	}

	all, err := a.sources()
	for _, s := range all {
		isArchive := strings.Contains(s.uri, "ppa.launchpad") && strings.Contains(s.uri, ".net/"+archive+"/ubuntu")
		if isArchive && !s.disabled {
			return s.describe(), nil
		}
	}
	return value.NewDict(), err
}

// planPPA returns the edit that adds the archive, or removes it.
func (a aptStore) planPPA(present bool) (Edit, error) {
	found, err := a.findPPA()
	if err != nil {
		return Edit{}, err
	}

	var edit Edit
	exists := found.Len() > 0
	if exists {
		edit.Before, edit.File = found, value.Text(found.At("file"))
	}

	command := []string{"add-apt-repository", "--yes", "--no-update", "ppa:" + a.Apt.PPA}
	if present {
		edit.After = found
	} else {
		command = slices.Insert(command, 1, "--remove")
	}

	if present != exists {
		edit.Apply = func() error {
			if err := a.manager.Run(command...); err != nil {
				return err
			}
			return a.afterEdit()
		}
	}
	return edit, nil
}
