package pillar

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
	"github.com/brinemesh/brine/internal/sls/topfile"
	"github.com/brinemesh/brine/targeting"
)

// fileTree is the Source that makes keys of the folders and files under hosts/ID and nodegroups/NAME.
type fileTree struct{ used *usage }

type fileTreeConfig struct {
	RootDir           string                 `arg:"root_dir"`
	FollowDirLinks    bool                   `arg:"follow_dir_links=False"`
	_                 function.NoEffect      `arg:"debug=False" doc:"Salt only logs more"`
	KeepNewline       value.Value            `arg:"keep_newline=False"`
	RenderDefault     string                 `arg:"render_default=None"`
	RendererBlacklist function.Opt[[]string] `arg:"renderer_blacklist=None"`
	RendererWhitelist function.Opt[[]string] `arg:"renderer_whitelist=None"`
	Template          bool                   `arg:"template=False"`
}

// treeReader reads the folders of one file_tree entry for one agent.
type treeReader struct {
	call *function.Call
	args fileTreeConfig
	used *usage
}

func (t fileTree) Fetch(c *function.Call, config value.Value, _ *value.Dict) (*value.Dict, error) {
	args, err := bindConfig[fileTreeConfig](config)
	if err != nil {
		return nil, err
	}

	// The entry's own lists of renderers replace those of the settings.
	lists := value.NewDict()
	if args.RendererBlacklist.Set {
		lists.Set("renderer_blacklist", value.StrList(args.RendererBlacklist.Value))
	}
	if args.RendererWhitelist.Set {
		lists.Set("renderer_whitelist", value.StrList(args.RendererWhitelist.Value))
	}

	r := treeReader{c.Derive(function.Overlay{Opts: lists}), args, t.used}
	roots, err := r.roots()
	if err != nil {
		return nil, err
	}

	// A host's files come last, so that they win over its nodegroups'.
	pillar := value.NewDict()
	for _, root := range roots {
		groupsErr := r.addChosen(pillar, filepath.Join(root, "nodegroups"), r.inNodegroup)
		hostErr := r.addChosen(pillar, filepath.Join(root, "hosts"), r.isAgent)
		if err := errors.Join(groupsErr, hostErr); err != nil {
			return nil, err
		}
	}
	return pillar, nil
}

// roots takes a relative root_dir from each of the pillarenv's roots.
func (r treeReader) roots() (roots []string, err error) {
	dir, settings := r.args.RootDir, r.call.Env.Settings
	if filepath.IsAbs(dir) {
		_, err := os.Stat(dir)
		return []string{dir}, err
	}

	if settings.Pillarenv == "" {
		return nil, errors.New("a relative root_dir needs a pillarenv")
	}

	for _, folder := range value.Texts(settings.PillarRoots.At(settings.Pillarenv)) {
		roots = append(roots, filepath.Join(folder, dir))
	}
	return slices.Compact(roots), nil
}

func (r treeReader) isAgent(name string) (bool, error) { return name == r.call.Env.ID, nil }

func (r treeReader) inNodegroup(name string) (bool, error) {
	groups := r.call.Env.Settings.Nodegroups
	if !groups.Has(name) {
		return false, nil
	}
	agent := topfile.Subject{ID: r.call.Env.ID, Grains: r.call.Env.Grains.All(), Nodegroups: groups}
	return agent.Matches(targeting.Target{Type: targeting.Nodegroup, Expr: name})
}

// addChosen merges the chosen folders of parent into pillar. It compares the names that are
// there, so an id never becomes part of a path, and its case counts on any file system.
func (r treeReader) addChosen(pillar *value.Dict, parent string, chosen func(name string) (bool, error)) error {
	entries, err := os.ReadDir(parent)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	for _, entry := range entries {
		wanted, err := chosen(entry.Name())
		if err != nil {
			return err
		}
		if !wanted {
			continue
		}

		r.used.note(filepath.Join(parent, entry.Name()), false)
		data, err := r.readDir(filepath.Join(parent, entry.Name()), "", nil)
		if err != nil {
			return err
		}
		value.Merge(pillar, data, false)
	}

	return nil
}

// readDir returns a key for each entry of the folder within top.
// above holds the folders on the way to it, to end cycles of links.
func (r treeReader) readDir(top, within string, above []fs.FileInfo) (*value.Dict, error) {
	entries, err := os.ReadDir(filepath.Join(top, within))
	if err != nil {
		return nil, err
	}

	data := value.NewDict()
	for _, entry := range entries {
		name := path.Join(within, entry.Name())
		info, err := os.Stat(filepath.Join(top, name))

		// A folder that is not entered becomes an empty dict.
		var item value.Value = value.NewDict()
		switch {
		case err == nil && !info.IsDir() && !info.Mode().IsRegular():
			continue
		case err != nil:
		case !info.IsDir():
			item, err = r.readFile(filepath.Join(top, name), name, info.Size())
		case slices.ContainsFunc(above, func(other fs.FileInfo) bool { return os.SameFile(info, other) }):
		case entry.IsDir() || r.args.FollowDirLinks:
			item, err = r.readDir(top, name, append(above, info))
		}

		if err != nil {
			return nil, err
		}
		data.Set(entry.Name(), item)
	}

	return data, nil
}

func (r treeReader) readFile(file, name string, size int64) (value.Value, error) {
	if size > fileserver.MaxRead {
		return nil, fmt.Errorf("%s is larger than %d MiB", file, fileserver.MaxRead>>20)
	}

	content, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	if !r.keepsNewline(name) {
		content = bytes.TrimSuffix(content, []byte("\n"))
	}

	switch {
	case !utf8.Valid(content):
		return value.Bytes(content), nil
	case r.args.Template:
		return render.Data(r.call, render.Source{Name: name, Content: content, Pipeline: r.args.RenderDefault})
	}

	render.Vouch(r.call.Ctx, value.Str(content), nil)
	return value.Str(content), nil
}

func (r treeReader) keepsNewline(name string) bool {
	setting := r.args.KeepNewline
	patterns, isList := value.Sequence(setting)
	if !isList {
		return value.Truth(setting)
	}
	return slices.ContainsFunc(patterns, func(pattern value.Value) bool {
		return glob.Match(value.Text(pattern), name) || glob.Match(value.Text(pattern), "./"+name)
	})
}
