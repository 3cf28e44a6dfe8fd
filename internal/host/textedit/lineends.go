package textedit

import (
	"bytes"
	"io"
	"strings"

	"golang.org/x/text/transform"

	"github.com/brinemesh/brine/internal/lang/diff"
)

// Unix returns text with each CRLF as LF.
func Unix(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// UnixReader is Unix for a stream.
func UnixReader(r io.Reader) io.Reader { return transform.NewReader(r, dropCR{}) }

// dropCR drops each CR that stands before an LF.
type dropCR struct{ transform.NopResetter }

func (dropCR) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	if len(src) > len(dst) {
		src, err = src[:len(dst)], transform.ErrShortDst
	} else if !atEOF && bytes.HasSuffix(src, []byte("\r")) {
		err = transform.ErrShortSrc
	}
	if err != nil {
		src = bytes.TrimSuffix(src, []byte("\r")) // what follows it decides
	}

	for line := range bytes.Lines(src) {
		bare, isCRLF := bytes.CutSuffix(line, []byte("\r\n"))
		written += copy(dst[written:], bare)
		if isCRLF {
			written += copy(dst[written:], "\n")
		}
	}
	return written, len(src), err
}

// KeepLineEnds gives the line ends of old back to edited, which was made from Unix(old).
// A line that was kept or changed ends as it did, and a new one as the first line does.
func KeepLineEnds(old, edited string) string {
	// Only a file with both kinds of line end needs a diff.
	switch strings.Count(old, "\r\n") {
	case 0:
		return edited
	case strings.Count(old, "\n"):
		return strings.ReplaceAll(edited, "\n", "\r\n")
	}

	oldLines, newLines, newline := lines(old), lines(edited), Newline(old)
	var out strings.Builder
	for i, origin := range diff.Origins(lines(Unix(old)), newLines) {
		end := newline
		if origin >= 0 && strings.HasSuffix(oldLines[origin], "\n") {
			end = Newline(oldLines[origin])
		}
		out.WriteString(strings.Replace(newLines[i], "\n", end, 1))
	}
	return out.String()
}

// hasCR reports whether a pattern or a replacement spells a carriage return.
// Such a one handles line ends itself, so it is given them unchanged.
func hasCR(text string) bool {
	text = strings.ReplaceAll(text, `\\`, "")
	for _, spelling := range []string{"\r", `\r`, `\x0d`, `\x0D`, `\015`} {
		if strings.Contains(text, spelling) {
			return true
		}
	}
	return false
}
