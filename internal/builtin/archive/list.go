package archive

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/file"
	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/unpack"
	"github.com/brinemesh/brine/internal/lang/value"
)

type nameArg struct {
	Name string `arg:"name" doc:"the archive's URL or absolute path"`
}

type cleanArg struct {
	Clean bool `arg:"clean=False" doc:"remove the cache's copy afterwards"`
}

type fetchArgs struct {
	Saltenv    string `arg:"saltenv=base" doc:"the environment in which a salt:// archive is found"`
	SourceHash string `arg:"source_hash=None" doc:"the digest that the archive must have, or the URL of a list of digests"`
	UseETag    bool   `arg:"use_etag=False" doc:"keep a cached download while the server says that it is current"`
}

// entries fetches an archive, and lists it.
func (a fetchArgs) entries(c *function.Call, name string, clean bool, archive unpack.Archive) ([]unpack.Entry, error) {
	source := file.Source{
		URL: fileops.ExpandUser(c.Ctx, name), Saltenv: a.Saltenv, Hash: a.SourceHash, UseETag: a.UseETag,
	}
	found, err := source.Fetch(c)
	if err != nil {
		return nil, err
	}
	archive.Path, err = found.Path()
	if err != nil {
		return nil, err
	}

	if clean {
		defer source.Uncache(c)
	}
	return archive.List(c.Ctx)
}

type listArgs struct {
	nameArg
	formatArg
	Options value.Value `arg:"options=None" doc:"a command that decompresses a tar of a kind that brine does not know"`
	Strip   int         `arg:"strip_components=None" doc:"how many leading folders to drop from each name"`
	cleanArg
	Verbose bool `arg:"verbose=False" doc:"return the files, folders and links apart, and those at the top too"`
	fetchArgs
}

func list(c *function.Call, args listArgs) (value.Value, error) {
	format, err := unpack.Format(args.Format, fetch.Redact(args.Name))
	if err != nil {
		return nil, err
	}
	decompress, err := file.Words(args.Options)
	if err != nil {
		return nil, err
	}
	if args.Strip < 0 {
		return nil, function.BadArgument("strip_components must not be negative")
	}

	archive := unpack.Archive{Format: format, Decompress: decompress, Strip: args.Strip}
	found, err := args.entries(c, args.Name, args.Clean, archive)
	if err != nil {
		return nil, err
	}

	l := newListing(found, format)
	if !args.Verbose {
		return value.StrList(slices.Sorted(slices.Values(slices.Concat(l.dirs, l.files, l.links)))), nil
	}
	return value.NewDict().
		Set("dirs", value.StrList(l.dirs)).
		Set("files", value.StrList(l.files)).
		Set("links", value.StrList(l.links)).
		Set("top_level_dirs", value.StrList(l.topDirs())).
		Set("top_level_files", value.StrList(withSlashes(l.files, 0))).
		Set("top_level_links", value.StrList(withSlashes(l.links, 0))), nil
}

type isEncryptedArgs struct {
	nameArg
	cleanArg
	fetchArgs
}

func isEncrypted(c *function.Call, args isEncryptedArgs) (value.Value, error) {
	found, err := args.entries(c, args.Name, args.Clean, unpack.Archive{Format: unpack.Zip})
	return value.Bool(anyEncrypted(found)), err
}

func anyEncrypted(entries []unpack.Entry) bool {
	return slices.ContainsFunc(entries, func(entry unpack.Entry) bool { return entry.Encrypted })
}

// listing is an archive's paths by type, in order. A folder's ends in a slash.
type listing struct{ dirs, files, links []string }

// newListing sorts out the entries of an archive.
func newListing(entries []unpack.Entry, format string) listing {
	var l listing
	for _, entry := range entries {
		switch entry.Type {
		case fs.ModeDir:
			l.dirs = append(l.dirs, entry.Path+"/")
		case fs.ModeSymlink:
			l.links = append(l.links, entry.Path)
		default:
			l.files = append(l.files, entry.Path)

			// Zips often leave folders out.
			if end := strings.LastIndexByte(entry.Path, '/'); end >= 0 && format == unpack.Zip {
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

// withSlashes returns the paths that have so many slashes.
func withSlashes(paths []string, count int) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return strings.Count(path, "/") != count })
}

// topDirs also finds a single top folder that has no entry of its own.
func (l listing) topDirs() []string {
	tops := withSlashes(l.dirs, 1)
	if len(tops) == 0 && len(l.dirs) > 0 {
		if top, _, _ := strings.Cut(l.dirs[0], "/"); strings.HasPrefix(l.dirs[len(l.dirs)-1], top+"/") {
			return []string{top + "/"}
		}
	}
	return tops
}

// isScattered reports whether the archive has more at its top than one folder.
func (l listing) isScattered() bool { return len(l.topDirs()) > 1 || len(withSlashes(l.files, 0)) > 0 }
