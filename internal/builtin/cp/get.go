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

// pathTemplates are the arguments that end those of cp.get_file and cp.get_dir.
type pathTemplates struct {
	Template  string            `arg:"template=None" doc:"the engine that renders path and dest, but not the content"`
	_         function.NoEffect `arg:"gzip=None" doc:"the copy is the same however it travels"`
	_         function.KeywordsOnly
	Pillar    *value.Dict          `arg:"pillar=None" doc:"data to merge over the pillar that the template sees"`
	Pillarenv function.Opt[string] `arg:"pillarenv=None" doc:"the environment of the pillar that the template sees"`
	_         function.IgnoredKeywords
}

// render returns the arguments path and dest, rendered if the call names a template engine.
func (t pathTemplates) render(c *function.Call, saltenv, source, dest string) (string, string, error) {
	if t.Template == "" {
		return source, dest, nil
	}

	pillar := value.NewDict().Set("pillar", value.None).Set("pillarenv", value.None)
	if t.Pillar != nil {
		pillar.Set("pillar", t.Pillar)
	}
	if t.Pillarenv.Set {
		pillar.Set("pillarenv", value.Str(t.Pillarenv.Value))
	}
	inner, err := c.ForTemplates(pillar)
	if err != nil {
		return "", "", err
	}

	source, err = render.Template(inner, t.Template, render.Source{Content: []byte(source), Saltenv: saltenv})
	if err != nil {
		return "", "", err
	}
	dest, err = render.Template(inner, t.Template, render.Source{Content: []byte(dest), Saltenv: saltenv})
	return source, dest, err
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
		return cachedPath(file)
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

type getFileArgs struct {
	Path string `arg:"path" doc:"the file's URL or absolute path"`
	Dest string `arg:"dest" doc:"the file to write, or a folder to write it in; if empty, the cache"`
	envArgs
	Makedirs bool `arg:"makedirs=False" doc:"make the missing folders of dest"`
	pathTemplates
}

func getFile(c *function.Call, args getFileArgs) (value.Value, error) {
	source, dest, err := args.render(c, args.Saltenv, args.Path, args.Dest)
	if err != nil {
		return nil, err
	}

	file, err := find(c, fetch.Request{URL: source, Saltenv: args.Saltenv})
	if file == nil {
		return value.Str(""), err
	}
	return copyTo(c, file, dest, args.Makedirs)
}

type getURLArgs struct {
	Path string               `arg:"path" doc:"the file's URL or absolute path"`
	Dest function.Opt[string] `arg:"dest=" doc:"the file to write, or a folder to write it in; if empty, the cache; None returns the content"`
	envArgs
	Makedirs   bool   `arg:"makedirs=False" doc:"make the missing folders of dest"`
	SourceHash string `arg:"source_hash=None" doc:"the digest that the file must have"`
}

func getURL(c *function.Call, args getURLArgs) (value.Value, error) {
	file, err := findVerified(c, fetch.Request{URL: args.Path, Saltenv: args.Saltenv}, args.SourceHash)
	if file == nil {
		return value.False, err
	}

	if !args.Dest.Set {
		return contentOf(file)
	}
	return copyTo(c, file, args.Dest.Value, args.Makedirs)
}

type getTemplateArgs struct {
	Path     string `arg:"path" doc:"the template's URL or absolute path"`
	Dest     string `arg:"dest" doc:"the file to write; if empty, one in the cache"`
	Template string `arg:"template=jinja" doc:"the engine that renders it"`
	envArgs
	Makedirs  bool        `arg:"makedirs=False" doc:"make the missing folders of dest"`
	Variables *value.Dict `arg:"**kwargs" doc:"become variables of the template"`
}

func getTemplate(c *function.Call, args getTemplateArgs) (value.Value, error) {
	file, err := find(c, fetch.Request{URL: args.Path, Saltenv: args.Saltenv})
	if file == nil {
		return value.Str(""), err
	}

	inner, err := c.ForTemplates(args.Variables)
	if err != nil {
		return nil, err
	}
	text, err := render.File(inner, args.Template, file, args.Variables)
	if err != nil {
		return nil, err
	}

	if args.Dest == "" {
		dest, err := fetch.InCache(c, "extrn_files", c.Saltenv(file.Saltenv), flatten(file.Name))
		if err != nil {
			return nil, err
		}
		return value.Str(dest), fileserver.Store(dest, strings.NewReader(text))
	}

	written, err := write(c, args.Dest, args.Makedirs, strings.NewReader(text))
	if written == value.False {
		return value.Str(""), err
	}
	return written, err
}

type getDirArgs struct {
	Path string `arg:"path" doc:"the folder's salt:// URL"`
	Dest string `arg:"dest" doc:"the folder to copy it into"`
	envArgs
	pathTemplates
}

func getDir(c *function.Call, args getDirArgs) (value.Value, error) {
	source, dest, err := args.render(c, args.Saltenv, args.Path, args.Dest)
	if err != nil {
		return nil, err
	}
	dir, err := findFolder(c, source, args.Saltenv)
	if err != nil {
		return nil, err
	}
	if gaps := dir.Gaps(dir.path); len(gaps) > 0 {
		return nil, gaps[0]
	}

	var written []string
	for _, entry := range dir.FilesUnder(dir.path) {
		target, err := dir.placeIn(dest, entry.Path)
		if err != nil {
			return nil, err
		}
		file, err := dir.fetch(c, entry)
		if err != nil {
			return nil, err
		}
		if _, err := copyTo(c, file, target, true); err != nil {
			return nil, err
		}
		written = append(written, target)
	}

	for _, empty := range dir.emptyDirs() {
		target, err := dir.placeIn(dest, empty)
		if err != nil {
			return nil, err
		}
		if err := fileops.MakeDirs(target, fileops.Perms{}); err != nil {
			return nil, err
		}
		written = append(written, target)
	}

	slices.Sort(written)
	return value.StrList(written), nil
}

// placeIn returns where one of the folder's paths goes when the folder is copied into dest.
func (f folder) placeIn(dest, name string) (string, error) {
	parent, _ := path.Split(f.path)
	relative, err := filepath.Localize(strings.TrimPrefix(name, parent))
	return filepath.Join(dest, relative), err
}
