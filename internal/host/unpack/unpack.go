// Package unpack lists and extracts tar and zip archives, streaming their
// content. An archive is first extracted whole on a private stage, and then
// moved into place. No entry is ever written outside the folder that it is given.
package unpack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/host/fileops"
)

// The formats.
const (
	Tar = "tar"
	Zip = "zip"
)

// Archive is a local archive, and how to read it.
type Archive struct {
	Path, Format string
	// Password opens a zip's encrypted entries.
	Password string
	// Decompress is a command that, given Path, prints a tar which is compressed in some other way.
	Decompress []string
	// Strip is how many leading folders to take off each name.
	Strip int
	// Verified says that a digest shows the file to be whole, so that a plain tar need not have its end marker.
	Verified bool
}

// Entry is one member of an archive.
type Entry struct {
	// Name is as the archive has it, and Path is what Strip leaves of it. Neither ends in a slash.
	Name, Path string
	Type       fs.FileMode
	Encrypted  bool

	mode     fileops.Mode
	modified time.Time
	// target is where a tar's link leads.
	target       string
	hardLink     bool
	owner        *owner
	major, minor uint32
}

type owner struct {
	user, group string
	uid, gid    int
}

// Slashed returns name, with a slash after it if the entry is a folder.
func (e Entry) Slashed(name string) string {
	if e.Type.IsDir() {
		return name + "/"
	}
	return name
}

// Format returns given, or else the format that a file's name suggests.
func Format(given, name string) (string, error) {
	format := strings.ToLower(cmp.Or(given, formatByName(name)))
	switch format {
	case Tar, Zip:
		return format, nil
	case "":
		return "", errors.New("the source's name does not show its format: set archive_format to tar or zip")
	}
	return "", fmt.Errorf("brine does not implement the archive_format '%s': it reads tar and zip", format)
}

// formatByName returns "" if a path or URL does not end as an archive's does.
func formatByName(name string) string {
	name = strings.ToLower(name)
	if strings.Contains(name, "://") {
		name, _, _ = strings.Cut(name, "?")
		name, _, _ = strings.Cut(name, "#")
	}
	for _, compression := range []string{".gz", ".bz2", ".xz", ".lzma", ".zst"} {
		name = strings.TrimSuffix(name, compression)
	}

	extension := strings.TrimPrefix(path.Ext(name), ".")
	switch extension {
	case "tgz", "tbz", "tbz2", "txz", "tlz", "tzst":
		return Tar
	case Tar, Zip, "rar":
		return extension
	}
	return ""
}

// opener returns an entry's content.
type opener = func() (io.Reader, error)

// visitor gets an entry, and a way to its content that works until it returns.
type visitor func(entry Entry, open opener) error

func (a Archive) each(ctx context.Context, visit visitor) error {
	read := a.eachTar
	if a.Format == Zip {
		read = a.eachZip
	}

	return read(ctx, func(entry Entry, open opener) error {
		if err := context.Cause(ctx); err != nil {
			return err
		}

		entry.Name = strings.TrimSuffix(entry.Name, "/")
		entry.Path = a.strip(entry.Name)
		if entry.Path == "" {
			return nil
		}
		if entry.hardLink {
			entry.target = a.strip(entry.target)
		}
		return visit(entry, open)
	})
}

func (a Archive) strip(name string) string {
	for range a.Strip {
		_, name, _ = strings.Cut(name, "/")
	}
	return name
}

// List returns the entries in the archive's order.
func (a Archive) List(ctx context.Context) ([]Entry, error) {
	var entries []Entry
	links := map[string]bool{}
	err := a.each(ctx, func(entry Entry, _ opener) error {
		if entry.hardLink && links[path.Clean(entry.target)] {
			entry.Type = fs.ModeSymlink // another name of a link is a link
		}
		if entry.Type == fs.ModeSymlink {
			links[path.Clean(entry.Path)] = true
		}
		entries = append(entries, entry)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read the %s archive: %w", a.Format, err)
	}
	return entries, nil
}

// Check refuses entries that would be written outside the target: by an
// absolute name, by "..", or through a link that the archive itself makes.
func Check(entries []Entry) error {
	links := map[string]bool{}
	for _, entry := range entries {
		if entry.Type == fs.ModeSymlink {
			links[path.Clean(entry.Path)] = true
		}
	}

	confined := func(name string) bool {
		if !filepath.IsLocal(name) || strings.Contains("/"+filepath.ToSlash(name)+"/", "/../") {
			return false
		}
		for dir := path.Dir(path.Clean(name)); dir != "."; dir = path.Dir(dir) {
			if links[dir] {
				return false
			}
		}
		return true
	}

	for _, entry := range entries {
		replacesTarget := path.Clean(entry.Path) == "." && !entry.Type.IsDir()
		if replacesTarget || !confined(entry.Path) || entry.hardLink && !confined(entry.target) {
			return fmt.Errorf("the archive's entry %q would leave the target folder, so nothing was extracted",
				entry.Name)
		}
	}
	return nil
}
