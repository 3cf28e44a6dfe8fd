// Package archive makes, lists and extracts archives.
package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/file"
	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/unpack"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	sourceParams = "saltenv:str='base', source_hash:str=None, use_etag:bool=False"
	toolParams   = "template:str=None, cwd:str=None, runas:str=None"
	gzipParams   = "template:str=None, runas:str=None, options=None"
)

var functions = []function.Function{
	{Name: "archive.list", Params: "name:str, archive_format:str=None, options=None, strip_components:int=None, clean:bool=False, verbose:bool=False, " + sourceParams, OldRun: list,
		Doc: "List the entries of a tar or zip archive, which may be any kind of source.\n\noptions is a command that decompresses a tar of some other kind."},
	{Name: "archive.is_encrypted", Params: "name:str, clean:bool=False, " + sourceParams, OldRun: isEncrypted, Doc: "Report whether a zip archive needs a password."},
	{Name: "archive.unzip", OldRun: unzip, Doc: "Extract a zip archive, and return its entries.",
		Params: "zip_file:str, dest:str, excludes=None, !options=None, template:str=None, !runas=None, trim_output=False, password:str=None, extract_perms:bool=True"},
	{Name: "archive.zip", OldRun: zipUp, Doc: "Make a zip archive, and return its entries.",
		Params: "zip_file:str, sources, template:str=None, cwd:str=None, !runas=None, ~zip64=False(it is used wherever it is needed)"},
	{Name: "archive.tar", Params: "options:str, tarfile:str, sources=None, dest:str=None, cwd:str=None, template:str=None, runas:str=None", OldRun: tool(tarWords), Doc: "Run tar, and return its output."},
	{Name: "archive.gzip", Params: "sourcefile:str, " + gzipParams, OldRun: tool(compressor("gzip", "sourcefile")), Doc: "Run gzip on a file, and return its output."},
	{Name: "archive.gunzip", Params: "gzipfile:str, " + gzipParams, OldRun: tool(compressor("gunzip", "gzipfile")), Doc: "Run gunzip on a file, and return its output."},
	{Name: "archive.cmd_zip", Params: "zip_file:str, sources, " + toolParams, OldRun: tool(packer("zip_file", "zip", "-r")), Doc: "Run zip, and return its output."},
	{Name: "archive.cmd_unzip", OldRun: tool(unzipWords), Doc: "Run unzip, and return its output.",
		Params: "zip_file:str, dest:str, excludes=None, options=None, template:str=None, runas:str=None, trim_output=False, password:str=None"},
	{Name: "archive.rar", Params: "rarfile:str, sources, " + toolParams, OldRun: tool(packer("rarfile", "rar", "a", "-idp")), Doc: "Run rar, and return its output."},
	{Name: "archive.unrar", Params: "rarfile:str, dest:str, excludes=None, template:str=None, runas:str=None, trim_output=False", OldRun: tool(unrarWords), Doc: "Run unrar, and return its output."},
}

// entries lists the archive that the argument name stands for.
func entries(c *function.Call, archive unpack.Archive) ([]unpack.Entry, error) {
	source := file.SourceOptions(c, c.Str("saltenv"))
	source.URL = file.Path(c, "name")
	found, err := source.Fetch(c)
	if err == nil {
		archive.Path, err = found.Path()
	}
	if err != nil {
		return nil, err
	}
	if c.Bool("clean") {
		defer source.Uncache(c)
	}
	return archive.List(c.Ctx)
}

func list(c *function.Call) (value.Value, error) {
	format, formatErr := unpack.Format(c.Str("archive_format"), fetch.Redact(c.Str("name")))
	decompress, err := file.Words(c.Value("options"))
	if err = errors.Join(formatErr, err); err != nil {
		return nil, err
	}
	if c.Int("strip_components") < 0 {
		return nil, function.BadArgument("strip_components must not be negative")
	}
	found, err := entries(c, unpack.Archive{Format: format, Decompress: decompress, Strip: c.Int("strip_components")})
	if err != nil {
		return nil, err
	}
	listing := NewListing(found, format)
	if !c.Bool("verbose") {
		return value.StrList(slices.Sorted(slices.Values(slices.Concat(listing.dirs, listing.files, listing.links)))), nil
	}
	return value.NewDict().Set("dirs", value.StrList(listing.dirs)).Set("files", value.StrList(listing.files)).Set("links", value.StrList(listing.links)).
		Set("top_level_dirs", value.StrList(listing.topDirs())).Set("top_level_files", value.StrList(withSlashes(listing.files, 0))).
		Set("top_level_links", value.StrList(withSlashes(listing.links, 0))), nil
}

// Listing is an archive's paths by type, in order. A folder's ends in a slash.
type Listing struct{ dirs, files, links []string }

// NewListing sorts out the entries of an archive.
func NewListing(entries []unpack.Entry, format string) Listing {
	var l Listing
	for _, entry := range entries {
		switch entry.Type {
		case fs.ModeDir:
			l.dirs = append(l.dirs, entry.Path+"/")
		case fs.ModeSymlink:
			l.links = append(l.links, entry.Path)
		default:
			l.files = append(l.files, entry.Path)
			if end := strings.LastIndexByte(entry.Path, '/'); end >= 0 && format == unpack.Zip { // zips often leave folders out
				l.dirs = append(l.dirs, entry.Path[:end+1])
			}
		}
	}
	for _, paths := range [][]string{l.dirs, l.files, l.links} {
		slices.Sort(paths)
	}
	l.dirs = slices.Compact(l.dirs)
	return l
}

func withSlashes(paths []string, count int) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return strings.Count(path, "/") != count })
}

func (l Listing) topDirs() []string {
	tops := withSlashes(l.dirs, 1)
	if len(tops) == 0 && len(l.dirs) > 0 {
		if top, _, _ := strings.Cut(l.dirs[0], "/"); strings.HasPrefix(l.dirs[len(l.dirs)-1], top+"/") {
			return []string{top + "/"}
		}
	}
	return tops
}

// Scattered reports whether the archive has more at its top than one folder.
func (l Listing) Scattered() bool { return len(l.topDirs()) > 1 || len(withSlashes(l.files, 0)) > 0 }

func isEncrypted(c *function.Call) (value.Value, error) {
	found, err := entries(c, unpack.Archive{Format: unpack.Zip})
	return value.Bool(slices.ContainsFunc(found, func(entry unpack.Entry) bool { return entry.Encrypted })), err
}

// Trim shortens a list of names as the argument trim_output asks. With note, a last item says so.
func Trim(c *function.Call, names []string, note bool) []string {
	const usual = 100
	limit, err := strconv.Atoi(value.Text(c.Value("trim_output")))
	if err != nil {
		limit = usual
	}
	if !value.Truth(c.Value("trim_output")) || limit < 0 || len(names) <= limit {
		return names
	}
	if !note {
		return names[:limit]
	}
	return append(names[:limit:limit], fmt.Sprintf("List trimmed after %d files.", limit))
}
