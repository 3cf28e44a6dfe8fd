package mirror

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// folder is a repository on this machine. Its layout is that of gitrepository-layout(5).
type folder struct {
	// dir holds the branches, the tags and the objects.
	dir string
}

// openFolder finds the repository of a work tree, or a bare one whose name may lack its ".git".
func openFolder(dir string) (origin, error) {
	for _, candidate := range []string{filepath.Join(dir, ".git"), dir, dir + ".git"} {
		common, err := commonDir(candidate)
		if err == nil {
			_, err = os.Stat(filepath.Join(common, "objects"))
		}
		if err == nil {
			return folder{common}, nil
		}
		if errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
	}

	return nil, errors.New("there is no git repository at that path")
}

// commonDir follows the pointers that a submodule or a linked work tree has in place of a repository.
func commonDir(dir string) (string, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return "", err
	}

	if info.Mode().IsRegular() {
		text, err := os.ReadFile(dir)
		if err != nil {
			return "", err
		}
		dir, err = follow(filepath.Dir(dir), strings.TrimPrefix(string(text), "gitdir: "))
		if err != nil {
			return "", err
		}
	}

	text, err := os.ReadFile(filepath.Join(dir, "commondir"))
	if errors.Is(err, fs.ErrNotExist) {
		return dir, nil
	}
	if err != nil {
		return "", err
	}
	return follow(dir, string(text))
}

// follow returns the real path that a line of one of git's files names, which may be relative to a folder.
func follow(dir, line string) (string, error) {
	path := strings.TrimRight(line, "\r\n")
	if !filepath.IsAbs(path) {
		// Join would settle a ".." before the links on the way are known.
		path = dir + string(filepath.Separator) + path
	}
	return filepath.EvalSymlinks(path)
}

func (f folder) refs() (map[string]string, error) {
	refs, err := openStorage(f.dir).IterReferences()
	if err != nil {
		return nil, err
	}

	listed := map[string]string{}
	err = refs.ForEach(func(ref *plumbing.Reference) error {
		if ref.Type() == plumbing.HashReference && !strings.HasSuffix(ref.Name().String(), ".lock") {
			listed[ref.Name().String()] = ref.Hash().String()
		}
		return nil
	})
	return listed, err
}

// objects opens each alternate itself, since go-git misreads relative ones, and follows no chain of them.
func (f folder) objects(objectRequest) (stores, error) {
	var opened stores
	dirs := []string{filepath.Join(f.dir, "objects")}
	for i := 0; i < len(dirs); i++ {
		borrowed, err := alternates(dirs[i])
		if err != nil {
			return nil, err
		}

		for _, dir := range borrowed {
			if !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
		opened = append(opened, openStorage(filepath.Dir(dirs[i])))
	}

	return opened, nil
}

// alternates returns the folders of objects that one borrows from.
func alternates(objects string) ([]string, error) {
	text, err := os.ReadFile(filepath.Join(objects, "info", "alternates"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	var dirs []string
	for line := range strings.SplitSeq(string(text), "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		if unquoted, err := strconv.Unquote(line); err == nil {
			line = unquoted
		}

		dir, err := follow(objects, line)
		if errors.Is(err, fs.ErrNotExist) {
			continue // as git does: the objects may have been copied since, and one that is missing fails the fetch
		}
		if err != nil {
			return nil, fmt.Errorf("read the repository's alternates: %w", err)
		}
		dirs = append(dirs, dir)
	}
	return dirs, nil
}

func (folder) close() {}
