package cp

import (
	"cmp"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/httpclient"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
)

// paths returns the path and dest arguments, rendered if the call names a template engine.
func paths(c *function.Call) (source, dest string, err error) {
	both := []string{c.Str("path"), c.Str("dest")}
	if c.Str("template") != "" {
		inner, err := c.ForTemplates(value.NewDict().Set("pillar", c.Value("pillar")).Set("pillarenv", c.Value("pillarenv")))
		for i := 0; err == nil && i < len(both); i++ {
			both[i], err = render.Template(inner, c.Str("template"), render.Source{Content: []byte(both[i]), Saltenv: c.Str("saltenv")})
		}
		return both[0], both[1], err
	}
	return both[0], both[1], nil
}

// write replaces dest, and returns it. Without its folder, it returns False as Salt does.
func write(c *function.Call, dest string, makedirs bool, content io.Reader) (value.Value, error) {
	if makedirs {
		if err := fileops.MakeDirs(filepath.Dir(dest), fileops.Perms{}); err != nil {
			return nil, err
		}
	} else if !fileops.IsDir(filepath.Dir(dest)) {
		c.Retcode = function.RetcodeSoftFailure
		return value.False, nil
	}
	return value.Str(dest), fileops.Write{}.To(dest, content)
}

func copyTo(c *function.Call, file *fetch.File, dest string, makedirs bool) (value.Value, error) {
	if dest == "" {
		return cacheFile(c, file)
	}
	if fileops.IsDir(dest) || os.IsPathSeparator(dest[len(dest)-1]) {
		dest = filepath.Join(dest, baseName(file.Name))
	}

	content, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return write(c, dest, makedirs, content)
}

// baseName returns the name that a source gets in a folder.
func baseName(source string) string {
	address, err := httpclient.ParseURL(source)
	if err != nil {
		return filepath.Base(source)
	}

	_, name := path.Split(address.EscapedPath())
	return cmp.Or(name, "index.html")
}

func getFile(c *function.Call) (value.Value, error) {
	source, dest, err := paths(c)
	if err != nil {
		return nil, err
	}
	file, err := find(c, source)
	if file == nil {
		return value.Str(""), err
	}
	return copyTo(c, file, dest, c.Bool("makedirs"))
}

func getURL(c *function.Call, file *fetch.File) (value.Value, error) {
	if !c.Has("dest") {
		return content(c, file)
	}
	return copyTo(c, file, c.Str("dest"), c.Bool("makedirs"))
}

func getTemplate(c *function.Call, file *fetch.File) (value.Value, error) {
	inner, err := c.ForTemplates(c.Extra)
	if err != nil {
		return nil, err
	}
	text, err := render.File(inner, c.Str("template"), file, c.Extra)
	if err != nil {
		return nil, err
	}
	if c.Str("dest") == "" {
		dest, err := fetch.InCache(c, "extrn_files", c.Saltenv(file.Saltenv), flatten(file.Name))
		if err != nil {
			return nil, err
		}
		return value.Str(dest), fileserver.Store(dest, strings.NewReader(text))
	}
	written, err := write(c, c.Str("dest"), c.Bool("makedirs"), strings.NewReader(text))
	if written == value.False {
		return value.Str(""), err
	}
	return written, err
}

// folder is a folder of the file server.
type folder struct {
	*fileserver.Environment
	path, saltenv string
}

// findFolder sets the retcode for a folder that the file server lacks, which reads as an empty one.
func findFolder(c *function.Call, source string) (folder, error) {
	dir, env, ok := fileserver.ParseURL(source, c.Saltenv(c.Str("saltenv")))
	if !ok {
		return folder{}, function.BadArgument("argument 'path' must start with salt://")
	}
	tree, err := c.Files()
	if err != nil {
		return folder{}, err
	}

	found := folder{tree.Env(env), dir, env}
	if len(found.FilesUnder(dir)) == 0 && !found.HasDir(strings.TrimRight(dir, "/")) {
		c.Retcode = function.RetcodeSoftFailure
	}
	return found, nil
}

func (f folder) fetch(c *function.Call, file fileserver.File) (*fetch.File, error) {
	return fetch.FromTree(c, f.saltenv, file.Path)
}

func (f folder) emptyDirs() []string {
	return slices.DeleteFunc(slices.Clone(f.DirsUnder(f.path)), func(dir string) bool {
		return len(f.FilesUnder(dir))+len(f.DirsUnder(dir)) > 0
	})
}

func getDir(c *function.Call) (value.Value, error) {
	source, dest, err := paths(c)
	if err != nil {
		return nil, err
	}
	dir, err := findFolder(c, source)
	if err != nil {
		return nil, err
	}
	if gaps := dir.Gaps(dir.path); len(gaps) > 0 {
		return nil, gaps[0]
	}

	parent, _ := path.Split(dir.path)
	var written []string
	place := func(name string) (string, error) {
		relative, err := filepath.Localize(strings.TrimPrefix(name, parent))
		written = append(written, filepath.Join(dest, relative))
		return written[len(written)-1], err
	}
	for _, entry := range dir.FilesUnder(dir.path) {
		target, err := place(entry.Path)
		if err != nil {
			return nil, err
		}
		file, err := dir.fetch(c, entry)
		if err == nil {
			_, err = copyTo(c, file, target, true)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, empty := range dir.emptyDirs() {
		target, err := place(empty)
		if err == nil {
			err = fileops.MakeDirs(target, fileops.Perms{})
		}
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(written)
	return value.StrList(written), nil
}
