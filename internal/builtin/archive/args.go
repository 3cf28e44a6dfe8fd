package archive

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
)

// These are the parameters that several functions share.

type zipFileArg struct {
	ZipFile string `arg:"zip_file" doc:"the archive's path"`
}

type rarFileArg struct {
	RarFile string `arg:"rarfile" doc:"the archive's path"`
}

type destArg struct {
	Dest string `arg:"dest" doc:"the folder to extract into"`
}

type sourcesArg struct {
	Sources value.Value `arg:"sources" doc:"the files and folders to pack, as a list or with commas between them; each may be a glob"`
}

type excludesArg struct {
	Excludes value.Value `arg:"excludes=None" doc:"entries to leave out, as a list or with commas between them"`
}

type cwdArg struct {
	Cwd string `arg:"cwd=None" doc:"the absolute path of the folder from which relative sources start"`
}

type runasArg struct {
	Runas string `arg:"runas=None" doc:"the user to run the program as"`
}

type passwordArg struct {
	Password string `arg:"password=None" doc:"the password of an encrypted zip archive"`
}

type extractPermsArg struct {
	ExtractPerms bool `arg:"extract_perms=True" doc:"give a zip's files the modes that it records"`
}

type formatArg struct {
	Format string `arg:"archive_format=None" doc:"tar or zip; by default as the archive's name says"`
}

type templateArg struct {
	Template string `arg:"template=None" doc:"the engine that renders the paths and options"`
}

// render returns the texts, rendered if the call names an engine.
func (a templateArg) render(c *function.Call, texts ...string) ([]string, error) {
	if a.Template == "" {
		return texts, nil
	}

	rendered := make([]string, len(texts))
	for i, text := range texts {
		var err error
		rendered[i], err = render.Template(c, a.Template, render.Source{Content: []byte(text)})
		if err != nil {
			return nil, err
		}
	}
	return rendered, nil
}

type trimArg struct {
	TrimOutput value.Value `arg:"trim_output=False" doc:"how many names to report at most; True means 100"`
}

// trim shortens a list of names. With note, a last item says so.
func (a trimArg) trim(names []string, note bool) []string {
	const usual = 100
	limit, err := strconv.Atoi(value.Text(a.TrimOutput))
	if err != nil {
		limit = usual
	}

	switch {
	case !value.Truth(a.TrimOutput) || limit < 0 || len(names) <= limit:
		return names
	case !note:
		return names[:limit]
	}
	return append(names[:limit:limit], fmt.Sprintf("List trimmed after %d files.", limit))
}

// expand returns the sources, with each glob replaced by its matches. A relative one is looked for in cwd.
func expand(cwd string, sources []string) []string {
	var paths []string
	for _, source := range sources {
		if !glob.HasMagic(source) {
			paths = append(paths, source)
			continue
		}

		prefix := ""
		if cwd != "" && !filepath.IsAbs(source) {
			prefix = cwd + string(filepath.Separator)
		}
		for _, match := range fileops.Glob(prefix + source) {
			paths = append(paths, strings.TrimPrefix(match, prefix))
		}
	}
	return paths
}
