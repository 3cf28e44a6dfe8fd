package fileops

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// pathElement is a folder, a link or a file that a path goes through or ends at.
type pathElement struct {
	path string
	info fs.FileInfo
}

// is reports whether the element would go if the file at a path without links were removed.
func (w pathElement) is(path string, info fs.FileInfo) bool {
	return os.SameFile(w.info, info) && (info.IsDir() || DetailsOf(info).Links == 1 || w.path == path)
}

// elementsOf lists all that exists on the way of an absolute path.
func elementsOf(path string, linksLeft *int) []pathElement {
	dir, name := filepath.Split(TrimSeparators(path))
	if name == "" {
		return nil
	}

	way := elementsOf(dir, linksLeft)
	dir = RealPath(dir)
	path = filepath.Join(dir, name)
	info, err := os.Lstat(path)
	if err != nil {
		return way
	}
	way = append(way, pathElement{path, info})

	target, err := os.Readlink(path)
	if err != nil || *linksLeft == 0 {
		return way
	}
	*linksLeft--
	return append(way, elementsOf(TargetPath(path, target), linksLeft)...)
}

// CheckSurvives fails if the loss of removed would take away what needed leads to, or anything on the way
// there, under any name.
func CheckSurvives(needed, removed string) error {
	removed = filepath.Clean(removed)
	info, err := Look(removed)
	if info == nil {
		return err
	}

	if !filepath.IsAbs(needed) {
		needed = RealPath(".") + string(filepath.Separator) + needed
	}
	linksLeft := maxLinks
	way := elementsOf(needed, &linksLeft)
	check := func(path string, info fs.FileInfo, _ int) error {
		for _, point := range way {
			if point.is(path, info) {
				return fmt.Errorf("%s cannot be replaced: %s would go with it", removed, needed)
			}
		}
		return nil
	}

	real := filepath.Join(RealPath(filepath.Dir(removed)), filepath.Base(removed))
	if err := check(real, info, 0); err != nil || !info.IsDir() {
		return err
	}
	// A bind mount can show a part of the folder elsewhere.
	return Walk(context.Background(), real, check)
}
