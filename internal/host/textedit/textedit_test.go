package textedit

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/brinemesh/brine/internal/lang/pyre"
)

type editor interface {
	Apply(text string) (string, error)
}

type keyValue KeyValue

func (k keyValue) Apply(text string) (string, error) {
	edited, _, err := KeyValue(k).Apply(text)
	return edited, err
}

// Each edit gives the wanted text with either line end, and changes nothing the second time.
func TestEdits(t *testing.T) {
	port := []Setting{{Key: "Port", Value: "2"}}
	for _, test := range []struct {
		edit       editor
		text, want string
	}{
		{Replace{Pattern: `^(a)=1`, Repl: `\1=2`, Flags: pyre.Multiline}, "x\na=1\n", "x\na=2\n"},
		{Replace{Pattern: `^b=1`, Repl: `b=2`, Append: true}, "x\ny", "x\ny\nb=2\n"},
		{Replace{Pattern: `^b=1`, Repl: `b=2`, NotFound: "c", Prepend: true}, "x\n", "c\nx\n"},
		{Replace{Pattern: `none`, Repl: `C:\new`, Literal: true}, "none\n", "C:\\new\n"},
		{Replace{Pattern: `^b=.*`, Repl: `b=2`, Flags: pyre.Multiline, Append: true}, "x\n", "x\nb=2\n"},
		{Replace{Pattern: `^b=1$`, Repl: `b=2\nc=3`, Flags: pyre.Multiline}, "b=1\nx", "b=2\nc=3\nx"},
		{Replace{Pattern: `^none`, Repl: "b\nc", Prepend: true}, "x\n", "b\nc\nx\n"},
		{Replace{Pattern: `^p=.*`, Repl: `p=C:\root`, Flags: pyre.Multiline, Literal: true}, "p=\n", "p=C:\\root\n"},
		{Comment{Regex: `MAKE`, Mark: "REM ", Undo: true}, "REM MAKE=1\n", "MAKE=1\n"},
		{Block{Start: "<", End: ">", Content: "<\n1\n"}, "<\n0\n>", "<\n<\n1\n>"},
		{Block{Start: "<\n", End: ">\n", Content: "1\n", Append: true}, "a\n", "a\n<\n1\n>\n"},
		{Line{Mode: "delete", Match: "^bad"}, "bad\nb\nbad", "b\n"},
		{Line{Mode: "replace", Match: "^a=", Content: "a=3"}, "a=1\na=2\n", "a=3\na=2\n"},
		{Line{Mode: "replace", Match: "^a=", Content: "# why\na=3"}, "a=1\nb\n", "# why\na=3\nb\n"},
		{Line{Mode: "delete", Match: "^bad", AllMatches: true}, "bad 1\nb\nbad 2\n", "b\n"},
		{Line{Mode: "replace", Match: "on$", Content: "off", AllMatches: true}, "a on\nb\nc on", "off\nb\noff"},
		{Line{Mode: "replace", Match: "on$", Content: "x\ny", AllMatches: true}, "a on\nc on\n", "x\ny\nx\ny\n"},
		{Line{Mode: "replace", Match: "^a=", Content: "a=3", AllMatches: true}, "a=1\na=2\n", "a=3\na=2\n"},
		{Line{Mode: "replace", Match: "^a=", Content: "# why\na=3", AllMatches: true}, "a=1\na=2\n", "# why\na=3\na=2\n"},
		{Line{Mode: "ensure", After: "^a", Content: "y\nz"}, "a\nb\n", "a\ny\nz\nb\n"},
		{Line{Mode: "insert", Location: "end", Content: "y\nz\n"}, "a\n", "a\ny\nz\n"},
		{keyValue{Settings: port, Separator: "=", Count: 2, Append: true}, "a\n", "a\nPort=2\n"},
		{Comment{Regex: `.*on$`, Mark: "#"}, "a on\n#b on\n", "#a on\n#b on\n"},
		{Comment{Regex: `(?i)^a$`, Mark: "*", Undo: true}, "*A\n*ab\n", "A\n*ab\n"},
		{Block{Start: "<", End: ">", Content: "1\n"}, "a\n<\n0\n>\nb\n", "a\n<\n1\n>\nb\n"},
		{Block{Start: "--", End: "--", Content: "1\n", Append: true}, "a\nb", "a\nb\n--\n1\n--\n"},
		{Block{Start: "<", End: ">", Content: "1\n", After: "^a$"}, "a\nb\n", "a\n<\n1\n>\nb\n"},
		{Line{Mode: "replace", Match: "a =", Content: "a = 2", Indent: true}, "  a = 1\nb", "  a = 2\nb"},
		{Line{Mode: "delete", Content: "f(x"}, "f(x\nb\nf(x\n", "b\n"},
		{Line{Mode: "insert", Location: "end", Content: "z"}, "a\nb", "a\nb\nz\n"},
		{Line{Mode: "insert", Location: "start", Content: "z"}, "a\n", "z\na\n"},
		{Line{Mode: "ensure", After: "a$", Content: "z", Indent: true}, " a\nb\n", " a\n z\nb\n"},
		{Line{Mode: "ensure", After: "a", Before: "c", Content: "z"}, "a\nb\nc\n", "a\nz\nc\n"},
		{keyValue{Settings: port, Separator: " ", Count: 1, Uncomment: "#"}, "#Port 1\nPort 3\n#Port 4\n", "Port 2\n#Port 4\n"},
		{keyValue{Settings: port, Separator: "=", Count: -1, Append: true}, "a\nb", "a\nb\nPort=2\n"},
		{keyValue{Settings: port, Separator: "=", Count: -1, IgnoreKeyCase: true}, "port=1\nPORT=3\n", "port=2\nPORT=2\n"},
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			text, want := strings.ReplaceAll(test.text, "\n", newline), strings.ReplaceAll(test.want, "\n", newline)
			for _, from := range []string{text, want} {
				if got, err := test.edit.Apply(from); got != want || err != nil {
					t.Errorf("%+v on %q gave %q, %v; want %q", test.edit, from, got, err, want)
				}
			}
		}
	}
}

func TestEditsKeepMixedLineEndsAndStrayBytes(t *testing.T) {
	const text = "<\r\n\n>\ncaf\xe9\x00\r\r\na=1\n\r\nb=1\r\n\nend"
	for _, test := range []struct {
		edit     editor
		old, new string
	}{
		{Replace{Pattern: `=1$`, Repl: `=2`, Flags: pyre.Multiline}, "a=1\n\r\nb=1", "a=2\n\r\nb=2"},
		{Replace{Pattern: `^a=1\n`, Flags: pyre.Multiline}, "a=1\n", ""},
		{Replace{Pattern: `^c=.*`, Repl: `c=1`, Flags: pyre.Multiline, Append: true}, "end", "end\r\nc=1\r\n"},
		{Replace{Pattern: `1\r\n`, Repl: `1\n`}, "b=1\r\n", "b=1\n"},
		{Block{Start: "<", End: ">", Content: "\n"}, "", ""},
		{Block{Start: "<", End: ">", Content: "x\ny\n"}, "\n>", "x\ny\r\n>"},
		{Comment{Regex: `a=1$`, Mark: "#"}, "a=1", "#a=1"},
		{Line{Mode: "replace", Match: "^a=", Content: "a=2"}, "a=1", "a=2"},
		{Line{Mode: "ensure", After: "^<", Before: "^>", Content: "x"}, "\n>", "x\n>"},
		{keyValue{Settings: []Setting{{Key: "a", Value: "2"}}, Separator: "=", Count: 1}, "a=1", "a=2"},
	} {
		want := strings.Replace(text, test.old, test.new, 1)
		for _, from := range []string{text, want} {
			if got, err := test.edit.Apply(from); got != want || err != nil {
				t.Errorf("%+v on %q gave %q, %v; want %q", test.edit, from, got, err, want)
			}
		}
	}
}

func TestUnixReader(t *testing.T) {
	for shift := range 6 {
		text := strings.Repeat("x", shift) + strings.Repeat("a\r\n\r\r\n", 3000) + "\r"
		for _, source := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			if got, err := io.ReadAll(UnixReader(source)); string(got) != Unix(text) || err != nil {
				t.Fatalf("shifted by %d, it read %d bytes of %d: %v", shift, len(got), len(Unix(text)), err)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, edit := range map[string]editor{
		"only one of":         Replace{Append: true, Prepend: true},
		"pattern:":            Replace{Pattern: "("},
		"unterminated":        Block{Start: "a", End: "z"},
		"were not found":      Block{Start: "y", End: "z", Before: "x"},
		"holds marker_end":    Block{Start: "a", End: "c", Content: "a\nx\nc\n"},
		"marker_start and":    Block{Start: "y\nx", End: "z", Append: true},
		"char must be":        Comment{Regex: "a", Mark: "x\n#"},
		"each be one line":    keyValue{Settings: []Setting{{Key: "k", Value: "1\nroot=yes"}}, Separator: "="},
		"holds the separator": keyValue{Settings: []Setting{{Key: "k=1", Value: "2"}}, Separator: "="},
		"mode must be":        Line{Mode: "swap"},
		"matches 2 lines":     Line{Mode: "ensure", After: "b"},
		"neither before":      Line{Mode: "insert", After: "x"},
		"more than one line":  Line{Mode: "ensure", After: "a", Before: "c", Content: "z"},
	} {
		if _, err := edit.Apply("a\nb\nb\nc\n"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want %q", edit, err, want)
		}
	}
}

func TestHasLines(t *testing.T) {
	for chunk, want := range map[string]bool{"b=2": false, "b = 2": true, "b = 2\nc": true, "b =": false, "a\nc": false, "c": true} {
		if got := HasLines("a\n  b  =\t2\r\n\nc", chunk); got != want {
			t.Errorf("%q: got %v", chunk, got)
		}
	}
}
