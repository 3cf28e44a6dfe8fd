package fileops

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/brinemesh/brine/internal/host/textedit"
	"github.com/brinemesh/brine/internal/lang/textfile"
)

// Append adds text to the file that path leads to, or else nothing. It writes in place, so that a program which has
// the file open loses nothing.
func Append(path, text string) error {
	return appendTo(path, func(string) string { return text })
}

// appendTo is Append for text that depends on how the file ends.
func appendTo(path string, textAfter func(tail string) string) error {
	return at(path, followLink, func(p *place) error {
		if p.info == nil {
			return Write{}.into(p, strings.NewReader(textAfter("")))
		}

		tail, err := p.tail()
		if err != nil {
			return err
		}
		file, err := p.open(os.O_WRONLY | os.O_APPEND)
		if err != nil {
			return err
		}
		return errors.Join(p.extend(file, textAfter(tail)), file.Close())
	})
}

// tail returns the last bytes of a regular file.
func (p *place) tail() (string, error) {
	if !p.info.Mode().IsRegular() || p.info.Size() == 0 {
		return "", nil
	}

	file, err := p.open(os.O_RDONLY)
	if errors.Is(err, fs.ErrPermission) && p.info.Mode()&0o444 == 0 {
		return "", nil // some files in /sys can only be written
	}
	if err != nil {
		return "", err
	}
	defer file.Close()

	tail := make([]byte, min(p.info.Size(), sniffLength))
	size, _ := file.ReadAt(tail, p.info.Size()-int64(len(tail))) // files in /sys are shorter than they claim
	return string(tail[:size]), nil
}

func (p *place) extend(file *os.File, text string) error {
	if !p.info.Mode().IsRegular() || isKernelFile(file) {
		_, err := file.WriteString(text)
		return err
	}

	// A file that may only be appended to cannot be cut back, so the room is claimed first.
	size := p.info.Size()
	if err := reserve(file, size, int64(len(text))); err != nil {
		return p.fail("write", err)
	}
	written, err := file.WriteString(text)
	if err == nil {
		err = file.Sync()
	}
	if err == nil {
		return nil
	}

	// What another program has added meanwhile is not ours to cut.
	now, statErr := file.Stat()
	if statErr == nil && written > 0 && now.Size() == size+int64(written) {
		return errors.Join(err, file.Truncate(size))
	}
	return err
}

// AppendLines is Append for lines. It first ends the file's last line, if need be.
func AppendLines(path string, lines []string) error {
	if startsWithMark(path) {
		return appendMarked(path, lines)
	}

	return appendTo(path, func(tail string) string {
		// The tail serves only to show how lines end, and must not start within a CRLF.
		if len(tail) == sniffLength {
			tail = strings.TrimPrefix(tail, "\n")
		}
		return textedit.Append(tail, lines...)[len(tail):]
	})
}

// startsWithMark is false for a file that cannot be read. Some in /sys can only be written, and for
// any other the write reports the failure.
func startsWithMark(path string) bool {
	if info, err := Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	file, err := Open(path)
	if err != nil {
		return false
	}
	defer file.Close()

	start := make([]byte, len(textfile.UTF8))
	size, _ := io.ReadFull(file, start)
	return textfile.MarkOf(string(start[:size])) != ""
}

func appendMarked(path string, lines []string) error {
	text, mark, err := ReadMarked(path)
	if err != nil {
		return err
	}

	added, err := mark.Save(textedit.Append(text, lines...)[len(text):])
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return Append(path, added[len(mark):])
}
