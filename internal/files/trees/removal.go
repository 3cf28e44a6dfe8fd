package trees

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// OpOwn asks what the controllers have on their own disks.
const OpOwn bus.ControlOp[struct{}, Own] = "files.own"

// Own is the trees on the controllers' own disks, by controller. Those that have none are left out.
type Own struct {
	Listings map[string]*Listing `json:"listings"`
	// Down names the controllers that had trees when they last ran.
	Down []string `json:"down,omitempty"`
}

// Removals describes what a push of next would remove from the first controller that would lose much.
func (o Own) Removals(next *Listing) []string {
	// What is down cannot be compared, so only the lack of a whole tree shows.
	if len(o.Listings) == 0 && len(o.Down) > 0 && (countFiles(next.States) == 0 || countFiles(next.Pillar) == 0) {
		return []string{"what controller " + o.Down[0] + ", which is down, has in the tree that is empty here"}
	}

	for _, name := range slices.Sorted(maps.Keys(o.Listings)) {
		if removals := o.Listings[name].Removals(next); len(removals) > 0 {
			removals[len(removals)-1] += " on controller " + name
			return removals
		}
	}
	return nil
}

// Lacking describes what a withdrawal of the served version would remove.
func (o Own) Lacking(served *Listing) []string {
	if len(o.Listings) == 0 {
		return served.Removals(&Listing{States: &fileserver.Manifest{}, Pillar: &fileserver.Manifest{}})
	}

	for _, name := range slices.Sorted(maps.Keys(o.Listings)) {
		if removals := served.Removals(o.Listings[name]); len(removals) > 0 {
			removals[len(removals)-1] += ", which controller " + name + " lacks"
			return removals
		}
	}
	return nil
}

// RemovalError refuses a change that would take much of what is being served away.
type RemovalError struct {
	// Removals each complete "it would remove".
	Removals []string
}

func (e *RemovalError) Error() string { return "it would remove " + strings.Join(e.Removals, ", and ") }

// Removals describes each tree, or else each environment, of which next lacks more than half.
// A file that is only edited, or only moved within its environment, is not lacking.
func (l *Listing) Removals(next *Listing) []string {
	return append(removalsOf("state tree", l.States, next.States), removalsOf("pillar tree", l.Pillar, next.Pillar)...)
}

func removalsOf(tree string, before, after *fileserver.Manifest) []string {
	var removals []string
	var lostInAll, all int

	later := filesByEnv(after)
	for name, files := range filesByEnv(before) {
		lost := countLost(files, later[name])
		if 2*lost > len(files) {
			removals = append(removals, fmt.Sprintf("%s of environment '%s' in the %s",
				share(lost, len(files)), name, tree))
		}
		lostInAll += lost
		all += len(files)
	}

	if all > 0 && lostInAll == all {
		return []string{fmt.Sprintf("%s of the %s", share(all, all), tree)}
	}
	slices.Sort(removals)
	return removals
}

// filesByEnv counts a remote of the git pillar with the environment that it serves.
func filesByEnv(manifest *fileserver.Manifest) map[string][]fileserver.File {
	envs := slices.Clone(manifest.Envs)
	for _, annex := range manifest.Annexes {
		for _, env := range annex.Trees {
			if annex.Env != "" {
				env.Name = annex.Env
			}
			envs = append(envs, env)
		}
	}

	files := map[string][]fileserver.File{}
	for _, env := range envs {
		files[env.Name] = append(files[env.Name], withoutToolFiles(env).Files...)
	}
	return files
}

// countLost counts the files of before that after has neither by path nor by content.
func countLost(before, after []fileserver.File) (lost int) {
	paths, hashes := map[string]bool{}, map[string]bool{}
	for _, file := range after {
		if file.Fault == "" {
			paths[file.Path] = true
			// Any two empty files are alike, so one says nothing of where another went.
			hashes[file.Hash] = file.Size > 0
		}
	}

	for _, file := range before {
		if file.Fault == "" && !paths[file.Path] && !hashes[file.Hash] {
			lost++
		}
	}
	return lost
}

// share puts "lost of all files" into words.
func share(lost, all int) string {
	switch {
	case all == 1:
		return "the one file"
	case lost == all:
		return fmt.Sprintf("all %d files", all)
	}
	return fmt.Sprintf("%d of the %d files", lost, all)
}
