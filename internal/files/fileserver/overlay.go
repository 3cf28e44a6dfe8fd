package fileserver

import (
	"slices"
	"strings"
)

// Annex is one remote of the git external pillar. It travels in the pillar
// tree's manifest, and no environment's name reaches its files.
type Annex struct {
	// Group counts the git entries of ext_pillar before the remote's.
	Group int `json:"group"`
	// Env is the environment that it serves. Empty means whichever is asked for.
	Env string `json:"env,omitempty"`
	// Mounted says that it only lends its files to the others of its group.
	Mounted bool `json:"mounted,omitempty"`
	// Trees are named for the environment that is asked for.
	Trees []Environment `json:"trees,omitempty"`
	// Fault says why it has no files.
	Fault string `json:"fault,omitempty"`
}

// AllFiles returns the files of every environment and annex.
func (m *Manifest) AllFiles() (files []File) {
	envs := slices.Clone(m.Envs)
	for _, annex := range m.Annexes {
		envs = append(envs, annex.Trees...)
	}
	for _, env := range envs {
		files = append(files, env.Files...)
	}
	return slices.Clip(files)
}

// Only returns a snapshot of one environment, which is made of this one's files.
func (s *Snapshot) Only(env Environment) *Snapshot {
	return &Snapshot{Manifest: &Manifest{Version: s.Version, Envs: []Environment{env}}, client: s.client}
}

// Overlay returns an environment in which the first layer that has a path provides it. The layers need not be sorted.
func Overlay(name string, layers ...Environment) Environment {
	env, taken := Environment{Name: name}, map[string]bool{}
	hidden := hiddenFolders{}
	for _, layer := range layers {
		env.Dirs = append(env.Dirs, layer.Dirs...)
		for _, link := range layer.Links {
			if !taken[link.Path] {
				env.Links = append(env.Links, link)
			}
		}

		for _, file := range layer.Files {
			if !taken[file.Path] {
				env.Files = append(env.Files, hidden.mask(file))
				taken[file.Path] = true
			}
		}

		// A layer's unreadable folders hide only the layers after it.
		for _, file := range layer.Files {
			hidden.note(file)
		}
	}

	slices.Sort(env.Dirs)
	env.Dirs = slices.Compact(env.Dirs)
	slices.SortFunc(env.Files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })

	// The sort is stable so that the first layer's link is the one that stays.
	slices.SortStableFunc(env.Links, func(a, b Link) int { return strings.Compare(a.Path, b.Path) })
	env.Links = slices.CompactFunc(env.Links, func(a, b Link) bool { return a.Path == b.Path })
	return env
}
