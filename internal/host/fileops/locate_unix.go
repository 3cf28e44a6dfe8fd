//go:build linux || darwin

package fileops

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// locate follows a path one name at a time. The caller closes the place.
func locate(path string, how lookup) (*place, error) {
	if path == "" {
		return nil, &fs.PathError{Op: "open", Path: path, Err: syscall.ENOENT}
	}

	// Most paths have no link on their way, and then one system call does the whole walk.
	w := walker{linksLeft: maxLinks, strict: how == followStrictly}
	var p *place
	var err error
	if parent := openParentWithoutLinks(path); parent != nil {
		p, err = w.resolveName(parent, filepath.Base(path), how != keepLink)
	} else {
		p, err = w.walk(nil, path, how != keepLink)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: cause(err)}
	}
	return p, nil
}

// walker follows one path, and the links on its way.
type walker struct {
	linksLeft int
	strict    bool
}

// walk follows a path from a folder, or if that is nil from the working directory.
func (w *walker) walk(from *folder, path string, follow bool) (*place, error) {
	here, err := startOf(from, path)
	if err != nil {
		return nil, err
	}

	names := slices.DeleteFunc(strings.Split(path, "/"), func(name string) bool { return name == "" || name == "." })
	if len(names) == 0 || names[len(names)-1] == ".." {
		names = append(names, ".")
	}

	last := len(names) - 1
	for i, name := range names[:last] {
		next, missing, err := w.descend(here, name)
		here.close()
		if err != nil {
			return nil, err
		}
		if missing != nil {
			missing.below = append(missing.below, names[i+1:]...)
			return missing, nil
		}
		here = next
	}

	namesFolder := strings.HasSuffix(path, "/") || strings.HasSuffix(path, "/.")
	p, err := w.resolveName(here, names[last], follow || namesFolder)
	if err == nil && namesFolder && p.info != nil && !p.info.IsDir() {
		p.close()
		return nil, syscall.ENOTDIR
	}
	return p, err
}

// descend enters the folder that a name leads to. If nothing is there, it returns that place instead.
func (w *walker) descend(here *folder, name string) (next *folder, missing *place, err error) {
	if next, err := here.enter(name); err == nil {
		return next, nil, nil
	}

	again, err := here.enter(".")
	if err != nil {
		return nil, nil, err
	}
	p, err := w.resolveName(again, name, true)
	if err != nil || p.info == nil {
		return nil, p, err
	}
	defer p.close()

	next, err = p.enter()
	return next, nil, err
}

// resolveName returns the place of a name, or with follow the one that it leads to. It takes the folder over.
func (w *walker) resolveName(here *folder, name string, follow bool) (*place, error) {
	p, err := here.placeOf(name)
	if err != nil {
		here.close()
		return nil, err
	}
	if !follow || !IsLink(p.info) {
		return p, nil
	}
	defer here.close()

	return w.follow(p)
}

// follow returns the place that a link leads to, if the rule allows it.
func (w *walker) follow(link *place) (*place, error) {
	w.linksLeft--
	if w.linksLeft < 0 {
		return nil, errors.New("it has too many symbolic links on its way")
	}

	target, info, err := link.folder.readlink(link.name)
	if err != nil {
		return nil, err
	}
	link.info = info

	end, err := followMagic(link, target)
	if end == nil && err == nil {
		end, err = w.walk(link.folder, target, true)
	}
	if err != nil {
		return nil, err
	}

	end.dangling = end.info == nil
	for _, author := range w.authorsOf(link) {
		if !end.isOpenTo(author) {
			end.close()
			return nil, fmt.Errorf("the symbolic link %s, of the user %d, leads to %s: %w",
				link.path(), author, end.path(), ErrUsersLink)
		}
	}
	return end, nil
}

// authorsOf returns the users, other than trusted ones, who can have put a link where it is.
func (w *walker) authorsOf(link *place) []int {
	authors := []int{DetailsOf(link.info).UID}
	if w.strict || DetailsOf(link.info).Links > 1 {
		owner, _ := link.folder.owner()
		authors = append(authors, owner)
	}
	authors = slices.DeleteFunc(authors, trusted)

	// Root often gives a link away, as file.symlink does with user, in a folder where that user cannot change it.
	if len(authors) > 0 && !w.strict && link.folder.isBeyondUsers() {
		return nil
	}
	return authors
}

// trusted reports whether a user is root, or the one that this process runs as.
func trusted(uid int) bool { return uid == 0 || uid == os.Geteuid() }

// isOpenTo reports whether a user gains nothing by leading this process to the place.
func (p *place) isOpenTo(uid int) bool {
	if p.info != nil && DetailsOf(p.info).UID == uid {
		return true
	}

	// In a folder of their own, users can make what is missing, and put a copy in place of what they can read.
	owner, _ := p.folder.owner()
	switch {
	case p.magic || slices.Contains(p.below, ".."):
		return false
	case p.info == nil:
		return owner == uid
	case p.info.IsDir():
		if allMayList := p.info.Mode()&0o005 == 0o005; !allMayList {
			return false
		}
		return owner == uid || p.name != "." && p.folder.isReplaceableBy(uid)
	}
	return owner == uid && p.info.Mode().IsRegular() && p.info.Mode()&0o004 != 0
}

// checkHardLink fails if a user can have made the place another name for a file that is not theirs.
func (p *place) checkHardLink() error {
	details := DetailsOf(p.info)
	if details.Links < 2 || p.info.IsDir() || p.magic {
		return nil
	}

	// Without the kernel's protection, a user could link to any file, and move that name about to be counted twice.
	if p.enclosed != nil && os.SameFile(p.enclosed, p.info) && hardLinksProtected() {
		return nil
	}

	owner, shared := p.folder.owner()
	inAnotherUsersFolder := !trusted(owner) && owner != details.UID
	if inAnotherUsersFolder || shared && !hardLinksProtected() {
		return fmt.Errorf("%s is a hard link to another user's file: %w", p.path(), ErrUsersLink)
	}
	return nil
}

// startOf opens the folder at which a path starts.
func startOf(from *folder, path string) (*folder, error) {
	switch {
	case filepath.IsAbs(path):
		return openFolder("/", "/")
	case from != nil:
		return from.enter(".")
	}

	cwd, err := syscall.Getwd()
	if err != nil {
		return nil, err
	}
	return openFolder(".", cwd)
}
