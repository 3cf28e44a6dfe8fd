package gitfs

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/files/gitfs/mirror"
)

// Only returns the state tree that some backends make. The first that has a path provides it.
func (t *Trees) Only(backends []string) fileserver.Source {
	names := make([]string, len(backends))
	for i, backend := range backends {
		names[i] = config.Backend(backend)
	}

	build := func(roots *fileserver.Manifest, from *lister) *fileserver.Manifest {
		return t.stack(names, roots, from)
	}
	s := &source{roots: t.roots, build: build}
	if slices.Contains(names, "gitfs") {
		s.remotes = t.ofKind(ForStates)
	}
	return s
}

// stack returns a manifest in which each environment is the overlay of what the backends have of it.
func (t *Trees) stack(backends []string, roots *fileserver.Manifest, from *lister) *fileserver.Manifest {
	stacked := &fileserver.Manifest{Settings: roots.Settings}
	if !slices.Contains(backends, "roots") {
		roots = &fileserver.Manifest{}
	}

	var fromGit []string
	for r, version := range from.versions {
		fromGit = append(fromGit, r.envs(version)...)
	}
	slices.Sort(fromGit)

	var names []string
	for _, env := range roots.Envs {
		names = append(names, env.Name)
	}

	// A remote may serve these two without a ref of that name, through all_saltenvs or fallback.
	for _, name := range slices.Concat([]string{"base"}, slices.Compact(fromGit), []string{fileserver.AnyEnv}) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}

	for _, name := range names {
		var layers []fileserver.Environment
		for _, backend := range backends {
			if backend == "gitfs" {
				layers = append(layers, t.layers(name, from)...)
			} else if backend == "roots" && roots.HasEnv(name) {
				layers = append(layers, *roots.Env(name))
			}
		}

		if len(layers) > 0 {
			env := fileserver.Overlay(name, layers...)
			env.Implied = roots.Env(name).Implied && !slices.Contains(fromGit, name)
			stacked.Envs = append(stacked.Envs, env)
		}
	}

	return stacked
}

// layers returns what each remote has of an environment, in the order of the settings.
func (t *Trees) layers(env string, from *lister) (layers []fileserver.Environment) {
	for _, r := range from.remotes {
		if from.versions[r] == nil {
			continue
		}
		tree := r.treeFor(from.versions[r], env)
		if tree == "" {
			continue
		}

		layers = append(layers, from.list(r, tree, mirror.View{
			Root:            *cmp.Or(r.Envs[env].Root, &r.Root),
			Mountpoint:      *cmp.Or(r.Envs[env].Mountpoint, &r.Mountpoint),
			Ignores:         t.roots.Ignores,
			SkipLinkedDirs:  !t.settings.FollowSymlinks,
			SkipLinkedFiles: t.settings.IgnoreSymlinks,
		}))
	}
	return layers
}

// addAnnexes returns the pillar tree with an annex for each remote.
func (t *Trees) addAnnexes(roots *fileserver.Manifest, from *lister) *fileserver.Manifest {
	whole := &fileserver.Manifest{Envs: roots.Envs}
	for _, r := range from.remotes {
		whole.Annexes = append(whole.Annexes, t.annex(r, from))
	}
	return whole
}

// annex lists one remote of the git pillar.
func (t *Trees) annex(r *remote, from *lister) fileserver.Annex {
	annex := fileserver.Annex{Group: r.group, Mounted: r.Mountpoint != "", Env: r.Env}
	if r.Branch == r.Base {
		annex.Env = cmp.Or(annex.Env, "base")
	} else if r.Branch != fileserver.AnyEnv {
		annex.Env = cmp.Or(annex.Env, r.Branch)
	}

	view := mirror.View{Root: r.Root, Mountpoint: r.Mountpoint, SkipLinkedDirs: !t.settings.FollowSymlinks}
	add := func(name, tree string) {
		if tree != "" {
			env := from.list(r, tree, view)
			env.Name = name
			annex.Trees = append(annex.Trees, env)
		}
	}

	switch version := from.versions[r]; {
	case version == nil:
		annex.Fault = fmt.Sprintf("the remote %s has never been fetched", r.Label)
	case r.Branch != fileserver.AnyEnv:
		add(fileserver.AnyEnv, cmp.Or(r.find(version, r.Branch), r.find(version, r.Fallback)))
		if annex.Trees == nil {
			annex.Fault = fmt.Sprintf("the remote %s has no branch or tag '%s'", r.Label, r.Branch)
		}
	case r.AllSaltenvs != "":
		annex.Env = ""
		add(fileserver.AnyEnv, r.treeFor(version, fileserver.AnyEnv))
	default:
		// The branch is __env__, so each environment has a tree of its own.
		names := append(r.envs(version), fileserver.AnyEnv)
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			add(name, r.treeFor(version, name))
		}
	}
	return annex
}
