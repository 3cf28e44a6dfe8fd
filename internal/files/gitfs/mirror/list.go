package mirror

import (
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/brinemesh/brine/internal/files/fileserver"
)

// maxLinks is how many links one path may lead through.
const maxLinks = 40

// View says which part of a tree is served, and where.
type View struct {
	Root, Mountpoint string
	// Ignores, if not nil, is asked about each served path.
	Ignores                         func(path string) bool
	SkipLinkedDirs, SkipLinkedFiles bool
}

// List returns what a view shows of a tree. Links are resolved among the tree's
// own entries and never on a disk, so none can lead out of the repository.
func (v *Version) List(tree string, view View) fileserver.Environment {
	l := &lister{Version: v, View: view}
	at, outside := l.resolve(trail{{Mode: filemode.Dir, ID: tree}}, view.Root)
	if outside {
		l.refuse(view.Mountpoint, true, "the root "+view.Root+" leads out of the repository")
	}
	if at != nil && at.last().Mode == filemode.Dir {
		for dir := view.Mountpoint; dir != "" && dir != "."; dir = path.Dir(dir) {
			l.env.Dirs = append(l.env.Dirs, dir)
		}
		l.walk(at, view.Mountpoint, nil)
	}
	return fileserver.Overlay("", l.env)
}

// lister collects the Environment of one call of List.
type lister struct {
	*Version
	View
	env fileserver.Environment
}

// trail holds the entries from the top of the repository down to one.
type trail []entry

func (t trail) last() entry { return t[len(t)-1] }

// resolve returns nil if the path leads nowhere, and says whether that is because it leaves the repository.
func (l *lister) resolve(at trail, target string) (_ trail, outside bool) {
	steps := strings.Split(target, "/")
	// The loop stops with steps left if the links form a cycle.
	for links := 0; len(steps) > 0 && links <= maxLinks; {
		step := steps[0]
		steps = steps[1:]

		switch {
		case path.IsAbs(target), step == ".." && len(at) == 1:
			return nil, true
		case at.last().Mode != filemode.Dir:
			return nil, false
		case step == "..":
			at = at[:len(at)-1]
		case step != "" && step != ".":
			entries := l.Trees[at.last().ID]
			i := slices.IndexFunc(entries, func(e entry) bool { return e.Name == step })
			if i < 0 {
				return nil, false
			}
			if entries[i].Mode == filemode.Symlink {
				links++
				target = entries[i].Target
				steps = append(strings.Split(target, "/"), steps...)
			} else {
				at = append(slices.Clip(at), entries[i])
			}
		}
	}

	if len(steps) > 0 {
		return nil, false
	}
	return at, false
}

// walk adds a folder. above holds the trees on the way to it, to end cycles of links.
func (l *lister) walk(dir trail, served string, above []string) {
	above = append(above, dir.last().ID)
	for _, e := range l.Trees[dir.last().ID] {
		name, at := path.Join(served, e.Name), append(slices.Clip(dir), e)
		if l.Ignores != nil && l.Ignores(name) {
			continue
		}
		if e.NotUTF8 {
			l.refuse(name, e.Mode == filemode.Dir, fileserver.NotUTF8)
			continue
		}
		if e.Mode == filemode.Symlink {
			at = l.follow(dir, e.Target, name)
		}

		switch {
		case at == nil:
			// It is a link that is not followed.
		case at.last().Mode != filemode.Dir:
			content, mode := l.Blobs[at.last().ID], uint32(0o644)
			if at.last().Mode == filemode.Executable {
				mode = 0o755
			}
			file := fileserver.File{Path: name, Size: content.Size, Mode: mode, Hash: content.SHA256}
			l.env.Files = append(l.env.Files, file)
		case slices.Contains(above, at.last().ID):
			// It is a link back to a folder above.
		case len(l.env.Files)+len(l.env.Dirs) > fileserver.MaxEntries:
			l.refuse(name, true, "links between folders make too many files")
		default:
			l.env.Dirs = append(l.env.Dirs, name)
			l.walk(at, name, above)
		}
	}
}

// follow records a link, and returns what it leads to if that is to be served.
func (l *lister) follow(dir trail, target, name string) trail {
	at, outside := l.resolve(dir, target)
	isDir := at != nil && at.last().Mode == filemode.Dir
	if l.SkipLinkedFiles && !isDir {
		return nil
	}
	l.env.Links = append(l.env.Links, fileserver.Link{Path: name, Target: target, Outside: outside})

	switch {
	case outside:
		l.refuse(name, false, fileserver.LeadsOut(name))
	case at == nil && !fileserver.IsEditorLock(name):
		l.refuse(name, false, fileserver.LeadsNowhere(name))
	case isDir && l.SkipLinkedDirs:
		return nil
	}
	return at
}

// refuse lists what is not served, so that no reader takes it for absent.
func (l *lister) refuse(name string, isDir bool, fault string) {
	l.env.Files = append(l.env.Files, fileserver.Refusal(name, isDir, fault))
}
