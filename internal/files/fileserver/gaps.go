package fileserver

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
)

// folderMark is the name of a File with a Fault that stands for all that its folder holds.
const folderMark = "*"

// Gap is a path that an environment has, or may have, but cannot serve. It must never count as absent,
// so as an error it is no fs.ErrNotExist.
type Gap struct {
	Path, Fault string
	// Folder says that what the path holds is unknown.
	Folder bool
}

func (g *Gap) Error() string {
	return fmt.Sprintf("the file server cannot read %s: %s", g.Path, g.Fault)
}

// Refusal returns the File that stands for a file or a folder which is not served.
func Refusal(name string, isDir bool, fault string) File {
	if isDir {
		name = path.Join(name, folderMark)
	}
	return File{Path: name, Fault: fault, Refused: true}
}

// unreadableFolder returns the File that stands for a folder which cannot be listed.
func unreadableFolder(dir string, err error) File {
	fault := fmt.Sprintf("the folder %s cannot be read: %v", dir, withoutPath(err))
	return File{Path: path.Join(dir, folderMark), Fault: fault}
}

// gap returns nil for a file that is served.
func (f File) gap() *Gap {
	switch {
	case f.Fault == "":
		return nil
	case path.Base(f.Path) == folderMark:
		return &Gap{Path: path.Dir(f.Path), Fault: f.Fault, Folder: true}
	}
	return &Gap{Path: f.Path, Fault: f.Fault}
}

// NotUTF8 is the Fault of a name that no manifest can hold.
const NotUTF8 = "its name is not UTF-8"

// LeadsOut returns the Fault of a link that is not followed.
func LeadsOut(link string) string { return link + " is a link that leads out of the roots" }

// LeadsNowhere returns the Fault of a link that cannot be followed.
func LeadsNowhere(link string) string { return link + " is a link that leads nowhere" }

// IsEditorLock reports whether a link that leads nowhere is the mark that Emacs puts beside a file with unsaved edits.
// It stands for no file, and so is no Gap.
func IsEditorLock(link string) bool { return strings.HasPrefix(path.Base(link), ".#") }

// Obstacle says what may hide a path that is not among Files, or returns "".
func (e *Environment) Obstacle(name string) string {
	if !isServable(name) {
		return ""
	}

	// Any folder on the way may be one that cannot be listed, or a link that is not followed.
	for ; name != "."; name = path.Dir(name) {
		mark, _ := e.listed(path.Join(path.Dir(name), folderMark))
		if mark.Fault != "" {
			return mark.Fault
		}

		link, isLink := e.link(name)
		if !isLink {
			continue
		}
		if file, _ := e.listed(name); file.Fault != "" {
			return file.Fault
		}
		// A manifest that an earlier release published has no File for such a link.
		if link.Outside {
			return LeadsOut(name)
		}
	}
	return ""
}

// isServable reports whether a manifest could have a path.
func isServable(name string) bool {
	return name != "" && !path.IsAbs(name) && !slices.Contains(strings.Split(name, "/"), "..")
}

// Gaps returns all that keeps a folder from being copied whole: what hides the
// folder itself, and what cannot be served below it. The top folder is "".
func (e *Environment) Gaps(dir string) []*Gap {
	dir = tidy(dir)
	if fault := e.Obstacle(dir); fault != "" {
		return []*Gap{{Path: dir, Fault: fault, Folder: true}}
	}

	var gaps []*Gap
	found := map[string]bool{}
	for _, file := range e.FilesUnder(dir) {
		if gap := file.gap(); gap != nil {
			gaps = append(gaps, gap)
			found[gap.Path] = true
		}
	}

	for _, link := range e.LinksUnder(dir) {
		if link.Outside && !found[link.Path] {
			gaps = append(gaps, &Gap{Path: link.Path, Fault: LeadsOut(link.Path), Folder: true})
		}
	}
	return gaps
}

// CheckListing fails if a list of the paths that start with a prefix would lack some, other than git's own.
func (e *Environment) CheckListing(prefix string) error {
	for _, gap := range e.Gaps("") {
		belongsToGit := slices.Contains(strings.Split(gap.Path, "/"), ".git")
		if gap.Folder && !belongsToGit && gap.overlaps(prefix) {
			return gap
		}
	}
	return nil
}

// CheckPillarGlob fails if what cannot be served may hold an SLS that fits a glob of dotted names.
func (e *Environment) CheckPillarGlob(pattern string) error {
	return e.checkGlob(pattern, math.MaxInt)
}

// CheckStateGlob is CheckPillarGlob for a state tree. There, a link that lies deeper than
// the glob has parts is taken for one that a state copies, such as nginx/files/enabled/default.
func (e *Environment) CheckStateGlob(pattern string) error {
	return e.checkGlob(pattern, strings.Count(pattern, "."))
}

// checkGlob takes a link that is not followed for a folder, if it lies below at most linkDepth folders.
func (e *Environment) checkGlob(pattern string, linkDepth int) error {
	// Only what stands before the first wildcard is known of a path that fits.
	prefix := strings.ReplaceAll(pattern, ".", "/")
	if i := strings.IndexAny(prefix, "*?["); i >= 0 {
		prefix = prefix[:i]
	}

	for _, gap := range e.Gaps("") {
		_, isLink := e.link(gap.Path)
		mayBeFolder := gap.Folder || isLink && strings.Count(gap.Path, "/") <= linkDepth
		// No SLS has a dot in the name of a folder.
		holdsSLS := mayBeFolder && (gap.Path == "." || !strings.Contains(gap.Path, "."))
		if holdsSLS && gap.overlaps(prefix) {
			return gap
		}
	}
	return nil
}

// overlaps reports whether a path below the gap can start with a prefix.
func (g *Gap) overlaps(prefix string) bool {
	return g.Path == "." || strings.HasPrefix(g.Path+"/", prefix) || strings.HasPrefix(prefix, g.Path+"/")
}

// hiddenFolders holds, by path, the marks of the folders that an earlier root or layer could not serve.
type hiddenFolders map[string]File

// note remembers a file if it is such a mark.
func (h hiddenFolders) note(file File) {
	if gap := file.gap(); gap != nil && gap.Folder {
		h[gap.Path] = file
	}
}

// mask gives a file a Fault if a hidden folder may hold a file that would take precedence over it.
func (h hiddenFolders) mask(file File) File {
	if len(h) == 0 {
		return file
	}

	for dir := file.Path; dir != "." && dir != "/"; {
		dir = path.Dir(dir)
		if mark, hidden := h[dir]; hidden {
			return File{Path: file.Path, Fault: mark.Fault, Refused: mark.Refused}
		}
	}
	return file
}
