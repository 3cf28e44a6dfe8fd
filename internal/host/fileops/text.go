package fileops

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/lang/textfile"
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

	// A sample that was cut short may end inside a character.
	maxCut := 0
	if len(head) == sniffLength {
		maxCut = utf8.UTFMax - 1
	}
	for cut := range maxCut + 1 {
		if utf8.ValidString(head[:len(head)-cut]) {
			return true
		}
	}

	const maxUnprintablePercent = 30
	unprintable := 0
	for _, b := range []byte(head) {
		if (b < ' ' || b > '~') && strings.IndexByte("\n\r\t\f\b", b) < 0 {
			unprintable++
		}
	}
	return unprintable*100 <= len(head)*maxUnprintablePercent
}

// isEditable is wider than IsText. A file that an edit names may have a few stray NULs, and any 8-bit encoding.
func isEditable(text string) bool {
	head := text[:min(len(text), sniffLength)]
	controls := 0
	for _, b := range []byte(head) {
		if b < ' ' && strings.IndexByte("\n\r\t\f\b\x1b", b) < 0 {
			controls++
		}
	}
	nuls := strings.Count(head, "\x00")

	// In UTF-16 without a byte order mark, half of the bytes are control characters. In compressed data, a tenth.
	isWide := controls*5 > len(head)*2
	isCompressed := (controls-nuls)*20 > len(head) && !utf8.ValidString(head)
	return !isWide && !isCompressed
}

// Read returns all of a file of up to MaxText bytes.
func Read(path string) (string, error) {
	file, err := Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()

	// Most files are small, and a run reads hundreds.
	var data strings.Builder
	bufferSize := 32 << 10
	if info, err := file.Stat(); err == nil && info.Size() > 0 && info.Size() <= MaxText {
		data.Grow(int(info.Size()))
		bufferSize = min(bufferSize, int(info.Size())+512)
	}
	if _, err := io.CopyBuffer(&data, io.LimitReader(file, MaxText+1), make([]byte, bufferSize)); err != nil {
		return "", err
	}
	if data.Len() > MaxText {
		return "", fmt.Errorf("%s is larger than %d MiB, the limit for a file that is read whole", path, MaxText>>20)
	}
	return data.String(), nil
}

// RequireRegular fails unless path leads to a regular file. Reading any other kind could block, or never end.
func RequireRegular(path string) error {
	info, err := Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	return err
}

// ReadText returns the text of a regular file. To write the file again, use ReadMarked.
func ReadText(path string) (string, error) {
	text, _, err := ReadMarked(path)
	return text, err
}

// ReadMarked returns the text of a regular file and its byte order mark, as textfile.Open does.
func ReadMarked(path string) (string, textfile.Mark, error) {
	if err := RequireRegular(path); err != nil {
		return "", "", err
	}
	data, err := Read(path)
	if err != nil {
		return "", "", err
	}

	text, mark, err := textfile.Open(data)
	if err != nil {
		return "", "", fmt.Errorf("%s: %w", path, err)
	}
	if !isEditable(text) {
		return "", "", fmt.Errorf(
			"%s is a binary file, or UTF-16 without a byte order mark, and cannot be edited as text", path)
	}
	return text, mark, nil
}

// WriteText gives the file that path leads to a new text. Unless backup is
// empty, the old text stays beside it, under its name with that suffix.
func WriteText(path, text, backup string) error {
	return Write{Backup: backup}.To(path, strings.NewReader(text))
}
