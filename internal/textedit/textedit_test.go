package textedit

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/pyre"
)

type editor interface {
	Apply(text string) (string, error)
}

type keyValue KeyValue

func (k keyValue) Apply(text string) (string, error) {
	edited, _ := KeyValue(k).Apply(text)
	return edited, nil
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

func TestRefusals(t *testing.T) {
	for want, edit := range map[string]editor{
		"only one of":        Replace{Append: true, Prepend: true},
		"pattern:":           Replace{Pattern: "("},
		"unterminated":       Block{Start: "a", End: "z"},
		"were not found":     Block{Start: "y", End: "z", Before: "x"},
		"mode must be":       Line{Mode: "swap"},
		"matches 2 lines":    Line{Mode: "ensure", After: "b"},
		"neither before":     Line{Mode: "insert", After: "x"},
		"more than one line": Line{Mode: "ensure", After: "a", Before: "c", Content: "z"},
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
