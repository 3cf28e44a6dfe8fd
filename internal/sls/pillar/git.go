package pillar

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// checkout is what one git remote holds for this compilation.
type checkout struct {
	env     string
	mounted bool
	files   fileserver.Environment
}

// fromGit compiles the next git entry of ext_pillar: each of its remotes as a
// pillar tree of its own. Their files are part of the compilation's one snapshot.
func (c *compilation) fromGit() (*value.Dict, error) {
	checkouts, err := c.checkouts(c.gitEntries)
	c.gitEntries++
	if err != nil {
		return nil, err
	}

	pillar := value.NewDict()
	for i, own := range checkouts {
		if own.mounted {
			continue
		}

		// A remote can include the files of the others of its environment, but its own come first.
		layers := []fileserver.Environment{own.files}
		for j, other := range checkouts {
			if j != i && other.env == own.env && c.settings.GitPillarIncludes {
				layers = append(layers, other.files)
			}
		}

		call := c.call.Derive(function.Overlay{Opts: value.NewDict().Set("saltenv", value.Str(own.env))})
		inner := &compilation{
			call:     call,
			settings: call.Env.Settings,
			tree:     c.tree.Only(fileserver.Overlay(own.env, layers...)),
			names:    map[string][]string{},
			remote:   fmt.Sprintf(" of git remote %d.%d", c.gitEntries, i+1),
			used:     c.used,
			renders:  c.renders,
		}

		inner.addFiles(pillar)
		c.faults = append(c.faults, inner.faults...)
	}

	return pillar, nil
}

// checkouts returns what the remotes of one git entry hold for the environment that is asked for.
func (c *compilation) checkouts(group int) (checkouts []checkout, err error) {
	annexes := slices.DeleteFunc(slices.Clone(c.tree.Annexes), func(annex fileserver.Annex) bool {
		return annex.Group != group
	})
	if len(annexes) == 0 {
		return nil, errors.New(
			"the entry has no remotes, or the trees were published without them; if so, run `brine files push`")
	}

	only := c.settings.Pillarenv
	asked := cmp.Or(only, c.call.Saltenv(""))
	for _, annex := range annexes {
		env, trees := cmp.Or(annex.Env, asked), fileserver.Manifest{Envs: annex.Trees}
		switch {
		case only != "" && env != only:
			// pillarenv rules it out.
		case annex.Fault != "":
			return nil, errors.New(annex.Fault)
		case trees.HasEnv(asked):
			checkouts = append(checkouts, checkout{env, annex.Mounted, *trees.Env(asked)})
		}
	}

	return checkouts, nil
}
