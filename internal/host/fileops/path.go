package fileops

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/lang/glob"
)

// maxLinks is how many links are followed before they are taken for a loop.
const maxLinks = 40

// Details is what the system knows of a file beyond fs.FileInfo.
type Details struct {
	UID, GID          int
	Inode, Links      uint64
	RawMode           uint32
	Major, Minor      uint32
	Accessed, Changed time.Time
}

// Exists reports whether path leads to anything, following links.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// IsDir reports whether path leads to a folder, following links.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// IsFile reports whether path leads to a regular file, following links.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// TrimSeparators returns path without the separators at its end.
func TrimSeparators(path string) string {
	return strings.TrimRightFunc(path, func(r rune) bool { return r == '/' || r == filepath.Separator })
}

// Within reports whether path is dir or lies below it, judging by the names alone.
func Within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// ExpandUser replaces a leading ~ or ~name with that user's home, if there is one.
func ExpandUser(ctx context.Context, path string) string {
	if !strings.HasPrefix(path, "~") {
		return path
	}
	name, _, _ := strings.Cut(filepath.ToSlash(path[1:]), "/")

	// A name that stays as it is fails later, as a path that is not absolute.
	var home string
	if name == "" {
		home, _ = passwd.Home(ctx)
	} else {
		user, _ := Users.lookup(ctx, accountKey{name: name})
		home = user.home
	}
	if home == "" {
		return path
	}
	if rest := path[1+len(name):]; rest != "" {
		return strings.TrimSuffix(home, "/") + rest
	}
	return home
}

// ExpandVars replaces $NAME and ${NAME} where the environment has that variable.
func ExpandVars(path string) string {
	head, rest, found := strings.Cut(path, "$")
	if !found {
		return path
	}

	const nameLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	tail := strings.TrimLeft(rest, nameLetters)
	name := rest[:len(rest)-len(tail)]
	if braced, after, closed := strings.Cut(rest, "}"); closed && strings.HasPrefix(braced, "{") {
		name, tail = braced[1:], after
	}
	if setting, ok := os.LookupEnv(name); ok {
		return head + setting + ExpandVars(tail)
	}
	return head + "$" + ExpandVars(rest)
}

// RealPath returns the absolute path with every link resolved. Its end need not exist. It is for comparing and
// showing paths: to act on one, use Resolve.
func RealPath(path string) string {
	if !filepath.IsAbs(path) {
		if cwd, err := os.Getwd(); err == nil {
			path = cwd + string(filepath.Separator) + path
		}
	}
	budget := maxLinks
	return resolve(path, &budget)
}

// resolve is filepath.EvalSymlinks for a path whose end may be missing. budget counts the links that it may follow.
func resolve(path string, budget *int) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}

	dir, name := filepath.Split(TrimSeparators(path))
	if name == "" {
		return filepath.Clean(path)
	}
	dir = resolve(dir, budget)
	path = filepath.Join(dir, name)

	// The last name may be a link whose target is missing.
	target, err := os.Readlink(path)
	if err != nil || *budget == 0 {
		return path
	}
	*budget--
	if !filepath.IsAbs(target) {
		target = dir + string(filepath.Separator) + target
	}
	return resolve(target, budget)
}

// Glob returns the existing paths that fit a pattern, in order. As in a shell,
// a wildcard does not match a leading dot.
func Glob(pattern string) []string {
	if !glob.HasMagic(pattern) {
		if _, err := os.Lstat(pattern); err != nil {
			return nil
		}
		return []string{pattern}
	}

	// A pattern that ends in a separator matches only folders, and they keep that separator.
	bare := TrimSeparators(pattern)
	ending := pattern[len(bare):]
	dir, last := filepath.Split(bare)
	parents := []string{dir}
	if glob.HasMagic(dir) {
		parents = Glob(dir)
	}

	var found []string
	for _, parent := range parents {
		entries, _ := os.ReadDir(cmp.Or(parent, ".")) // what cannot be listed has no matches
		for _, entry := range entries {
			name := entry.Name()
			isHidden := name[0] == '.' && !strings.HasPrefix(last, ".")
			if isHidden || !glob.Match(last, name) {
				continue
			}
			if ending == "" || IsDir(parent+name) {
				found = append(found, parent+name+ending)
			}
		}
	}
	return found
}
