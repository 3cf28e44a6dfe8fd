package fileops

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/textedit"
)

const (
	// MaxText bounds a file that is read whole, to be edited or searched.
	MaxText = 256 << 20
	// sniffLength is how much of a file decides whether it is text.
	sniffLength = 512
)

// IsText reports whether data looks like text: its start has no NUL, and is UTF-8 or mostly ASCII.
func IsText(data string) bool {
	head := data[:min(len(data), sniffLength)]
	if strings.Contains(head, "\x00") {
		return false
	}
	for cut := 0; cut < utf8.UTFMax && (cut == 0 || len(head) == sniffLength); cut++ {
		if utf8.ValidString(head[:len(head)-cut]) { // the sample may end inside a character
			return true
		}
	}
	odd := 0
	for _, b := range []byte(head) {
		if (b < ' ' || b > '~') && strings.IndexByte("\n\r\t\f\b", b) < 0 {
			odd++
		}
	}
	return odd*10 <= len(head)*3
}

// Read returns all of a file of up to MaxText bytes.
func Read(path string) (string, error) {
	file, err := Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var data strings.Builder
	if _, err := io.Copy(&data, io.LimitReader(file, MaxText+1)); err != nil {
		return "", err
	}
	if data.Len() > MaxText {
		return "", fmt.Errorf("%s is larger than %d MiB, the limit for a file that is read whole", path, MaxText>>20)
	}
	return data.String(), nil
}

// ReadText is Read for a file that must be a regular one and hold text.
func ReadText(path string) (string, error) {
	if info, err := Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", path)
	}
	text, err := Read(path)
	if err == nil && !IsText(text) {
		return "", fmt.Errorf("%s is a binary file, and cannot be edited as text", path)
	}
	return text, err
}

// WriteText gives the file that path leads to a new text. Unless backup is
// empty, the old text stays beside it, under its name with that suffix.
func WriteText(path, text, backup string) error {
	return Write{Backup: backup}.To(path, strings.NewReader(text))
}

// AppendLines is Append for lines. It first ends the file's last line, if need be.
func AppendLines(path string, lines []string) error {
	return appendTo(path, func(tail string) string {
		// The tail serves only to show how lines end, and must not start within a CRLF.
		tail = strings.TrimPrefix(tail, "\n")
		return textedit.Append(tail, lines...)[len(tail):]
	})
}
