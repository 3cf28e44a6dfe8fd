package saltext

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/value"
)

// systemFilters look at the machine that renders the template.
func systemFilters() py.Funcs {
	binary := py.Def("path", func(c *py.Call) value.Value {
		isText, readable := sniff(c.Str(0))
		return value.Bool(readable && !isText)
	})

	empty := py.Def("filename", func(c *py.Call) value.Value {
		info, err := os.Stat(c.Str(0))
		return value.Bool(err == nil && info.Size() == 0)
	})

	return py.Funcs{
		"is_bin_file": binary, "is_binary_file": binary, "is_empty": empty, "is_empty_file": empty,
		"is_text_file": py.Def("path", func(c *py.Call) value.Value {
			isText, _ := sniff(c.Str(0))
			return value.Bool(isText)
		}),
		"file_hashsum": py.Def("path form? chunk_size?", hashFile),
		"list_files":   py.Def("directory", listFiles),
		"path_join":    py.Def("* **", joinPath),
		"which": py.Def("exe", func(c *py.Call) value.Value {
			if found, err := exec.LookPath(c.StrOr(0, "")); err == nil {
				return value.Str(found)
			}
			return value.None
		}),
		"get_uid": py.Def("user", func(c *py.Call) value.Value {
			if !c.Given(0) {
				return value.Int(os.Geteuid())
			}
			if account := py.Must(passwd.UserNamed(c.Context(), c.Str(0))); account != nil {
				return value.Int(account.UID)
			}
			return value.None
		}),
	}
}

// openRegular refuses a device or pipe, which could block or never end.
func openRegular(name string) (*os.File, error) {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	file, err := os.Open(name)
	return file, errors.Unwrap(err) // the path is data, and stays out of the message
}

// sniff judges a file by how it starts.
func sniff(name string) (isText, readable bool) {
	const sampleSize = 2048
	file, err := openRegular(name)
	if err != nil {
		return false, false
	}
	defer file.Close()

	start, err := io.ReadAll(io.LimitReader(file, sampleSize))
	if err != nil {
		return false, false
	}

	// The sample may end inside a character.
	damaged := len(start) - len(bytes.ToValidUTF8(start, nil))
	isUTF8 := damaged == 0 || len(start) == sampleSize && damaged < utf8.UTFMax
	return isUTF8 && !bytes.Contains(start, []byte{0}), true
}

func hashFile(c *py.Call) value.Value {
	h := newHash(c, c.StrOr(1, "sha256"))
	file, err := openRegular(c.Str(0))
	if err != nil {
		c.Fail("cannot read the file: %w", err)
	}
	defer file.Close()

	// It is read in pieces, so that a render that is cancelled ends soon.
	for py.Must(io.Copy(h, io.LimitReader(file, 1<<20))) > 0 {
		c.Tick()
	}
	return hexDigest(h, "")
}

// listFiles leaves out what it cannot read, as Salt does.
func listFiles(c *py.Call) value.Value {
	root := c.Str(0)
	list := value.NewList(value.Str(root))
	py.Check(fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, err error) error {
		c.Tick()
		if err == nil && name != "." {
			py.Extend(list, value.Str(filepath.Join(root, name)))
		}
		return nil
	}))
	return list
}

func joinPath(c *py.Call) value.Value {
	parts, size := make([]string, len(c.Rest)), 0
	for i, part := range c.Rest {
		text, ok := py.AsString(py.Defined(part))
		if !ok {
			c.Fail("needs strings, not %s", part.TypeName())
		}

		parts[i] = text
		size += len(text)
		py.CheckBytes(1, size)
	}

	if py.Truth(soleKeyword(c, "use_posixpath", value.False)) {
		return value.Str(path.Join(parts...))
	}
	return value.Str(filepath.Join(parts...))
}
