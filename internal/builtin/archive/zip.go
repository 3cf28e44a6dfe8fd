package archive

import (
	"archive/zip"
	"cmp"
	"context"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/unpack"
	"github.com/brinemesh/brine/internal/lang/value"
)

type unzipArgs struct {
	zipFileArg
	destArg
	excludesArg
	_ function.Refused `arg:"options=None"`
	templateArg
	_ function.Refused `arg:"runas=None"`
	trimArg
	passwordArg
	extractPermsArg
}

func unzip(c *function.Call, args unzipArgs) (value.Value, error) {
	paths, err := args.render(c, args.ZipFile, args.Dest)
	if err != nil {
		return nil, err
	}
	archive := unpack.Archive{Path: paths[0], Format: unpack.Zip, Password: args.Password}
	target := unpack.Target{Dir: paths[1], Skip: value.CommaTexts(args.Excludes), DefaultModes: !args.ExtractPerms}

	found, err := archive.List(c.Ctx)
	if err != nil {
		return nil, err
	}
	if err := unpack.Check(found); err != nil {
		return nil, err
	}
	if err := fileops.MakeDirs(target.Dir, fileops.Perms{}); err != nil {
		return nil, err
	}

	var names []string
	for _, entry := range found {
		if name := entry.Slashed(entry.Name); !slices.Contains(target.Skip, name) {
			names = append(names, name)
		}
	}
	return value.StrList(args.trim(names, true)), archive.Extract(c.Ctx, found, target)
}

// member is a file or folder to be put in a zip archive.
type member struct{ path, name string }

type zipArgs struct {
	zipFileArg
	sourcesArg
	templateArg
	cwdArg
	_ function.Refused  `arg:"runas=None"`
	_ function.NoEffect `arg:"zip64=False" doc:"it is used wherever it is needed"`
}

func makeZip(c *function.Call, args zipArgs) (value.Value, error) {
	paths, err := args.render(c, append([]string{args.ZipFile}, value.CommaTexts(args.Sources)...)...)
	if err != nil {
		return nil, err
	}
	members, err := gather(c.Ctx, args.Cwd, expand(args.Cwd, paths[1:]))
	if err != nil {
		return nil, err
	}
	destination, err := fileops.Resolve(paths[0])
	if err != nil {
		return nil, err
	}

	// An archive within one of its sources must not take in its own older version.
	members = slices.DeleteFunc(members, func(m member) bool { return m.path == destination })
	var names []string
	for _, m := range members {
		names = append(names, m.name)
	}

	packed, packing := io.Pipe()
	defer packed.Close()
	go func() { packing.CloseWithError(pack(c.Ctx, packing, members)) }()
	return value.StrList(names), fileops.Write{Inode: fileops.NewInode}.To(paths[0], packed)
}

// gather lists the sources and all below them, named from cwd, or else from the root.
func gather(ctx context.Context, cwd string, sources []string) ([]member, error) {
	var members []member
	add := func(path string, _ fs.FileInfo, _ int) error {
		name := strings.TrimLeft(filepath.ToSlash(path[len(filepath.VolumeName(path)):]), "/")
		if relative, err := filepath.Rel(cwd, path); err == nil && filepath.IsLocal(relative) {
			name = filepath.ToSlash(relative)
		}

		info, err := fileops.Stat(path)
		if err == nil && info.IsDir() {
			members = append(members, member{path, name + "/"})
		} else if err == nil && info.Mode().IsRegular() {
			members = append(members, member{path, name})
		}
		return err
	}

	for _, source := range sources {
		if !filepath.IsAbs(source) {
			source = filepath.Join(cwd, source)
		}
		if !filepath.IsAbs(source) {
			return nil, function.BadArgument("a relative source needs an absolute cwd")
		}

		err := add(filepath.Clean(source), nil, 0)
		if err == nil && fileops.IsDir(source) {
			err = fileops.Walk(ctx, source, add)
		}
		if err != nil {
			return nil, err
		}
	}
	return members, nil
}

func pack(ctx context.Context, out io.Writer, members []member) error {
	archive := zip.NewWriter(out)
	for _, m := range members {
		if err := cmp.Or(ctx.Err(), m.writeTo(archive)); err != nil {
			return err
		}
	}
	return archive.Close()
}

func (m member) writeTo(archive *zip.Writer) error {
	source, err := fileops.Open(m.path)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}

	header := &zip.FileHeader{Name: m.name, Method: zip.Deflate, Modified: info.ModTime()}
	header.SetMode(info.Mode())
	content, err := archive.CreateHeader(header)
	if err == nil && !info.IsDir() {
		_, err = io.Copy(content, source)
	}
	return err
}
