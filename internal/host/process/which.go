package process

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// ErrNoProgram is wrapped by the error for a command whose program cannot be found.
var ErrNoProgram = errors.New("no such program, or it is not executable")

// Which returns the path of a program, looking in PATH and then in the
// system's usual folders.
func Which(name string) (string, bool) {
	return find(name, os.Getenv("PATH")+string(filepath.ListSeparator)+systemPath, "")
}

// find resolves a program for a command that will run in dir.
func find(name, search, dir string) (string, bool) {
	folders := filepath.SplitList(search)
	if filepath.Base(name) != name {
		folders = []string{"."}
	}

	for _, folder := range folders {
		if folder == "" {
			continue
		}

		path := name
		if !filepath.IsAbs(path) {
			path = filepath.Join(folder, path)
		}
		if !filepath.IsAbs(path) {
			path, _ = filepath.Abs(filepath.Join(dir, path))
		}
		if path, err := exec.LookPath(path); err == nil {
			return path, true
		}
	}

	return "", false
}

func searchPath(env []string) string {
	for _, entry := range slices.Backward(env) {
		if name, path, _ := strings.Cut(entry, "="); name == "PATH" || foldsNames && strings.EqualFold(name, "PATH") {
			return path
		}
	}
	return systemPath
}
