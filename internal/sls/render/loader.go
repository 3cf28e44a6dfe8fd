package render

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/textfile"
	"github.com/brinemesh/brine/internal/lang/value"
)

// loader finds the files that a source imports.
type loader struct {
	call   *function.Call
	source Source
}

// importKey finds an imported file's text, which many renders of a job share.
type importKey struct{ hash string }

func (l loader) Load(ctx context.Context, name string) (string, error) {
	text, err := l.load(ctx, name)
	if err != nil {
		return "", err
	}

	originsOf(l.call.Ctx).noteWritten(text)
	if l.source.Imported != nil {
		l.source.Imported(name)
	}
	return text, nil
}

func (l loader) load(ctx context.Context, name string) (string, error) {
	if path.IsAbs(name) || filepath.IsAbs(name) {
		return l.loadAbsolute(name)
	}

	tree := l.source.Tree
	if tree == nil {
		var err error
		tree, err = l.call.Files()
		if err != nil {
			return "", err
		}
	}

	file, err := tree.Stat(l.source.Saltenv, name)
	if err != nil {
		return "", err
	}
	return function.Remember(l.call, importKey{file.Hash}, func() (string, error) {
		content, err := tree.ReadFile(ctx, l.source.Saltenv, name)
		if err != nil {
			return "", err
		}
		return textfile.Decode(content)
	})
}

// loadAbsolute reads a file of this machine's roots. It does not ask the tree,
// where a file of the same name in an earlier root would hide it.
func (l loader) loadAbsolute(name string) (string, error) {
	for _, root := range l.roots() {
		below, err := filepath.Rel(root, name)
		if err != nil || !filepath.IsLocal(below) {
			continue
		}

		file, err := os.OpenInRoot(root, below)
		if err != nil {
			return "", err
		}
		content, err := io.ReadAll(file)
		_ = file.Close() // it was only read
		if err != nil {
			return "", err
		}
		return textfile.Decode(content)
	}

	return "", fs.ErrNotExist
}

// roots returns the folders of file_roots and pillar_roots, in every environment.
func (l loader) roots() []string {
	var roots []string
	settings := l.call.Env.Settings
	for _, byEnv := range []*value.Dict{settings.FileRoots, settings.PillarRoots} {
		for _, listed := range byEnv.All() {
			for _, folder := range value.Texts(listed) {
				root := strings.ReplaceAll(folder, "__env__", l.source.Saltenv)
				matches, _ := filepath.Glob(root) // a name that is no valid pattern stands for itself
				roots = append(roots, root)
				roots = append(roots, matches...)
			}
		}
	}

	return roots
}
