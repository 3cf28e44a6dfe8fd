package args

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/lang/proptest"
	"github.com/brinemesh/brine/internal/lang/value"
)

var typed = map[string]string{
	"-5": "-5", "010": "10", "0x1f": "31", "1.10": "1.1", "12:30": "750", "1 # one": "1",
	"on": "True", "None": "None", "~": "None", `"42"`: "'42'", "''": "''", " padded ": "'padded'",
	"[1, two]": "[1, 'two']", "{a: [no]}": "{'a': [False]}", "12345678901234567": "12345678901234567",
}

func TestParseValue(t *testing.T) {
	for word, want := range typed {
		if got := value.Repr(ParseValue(word)); got != want {
			t.Errorf("ParseValue(%q) = %s, want %s", word, got, want)
		}
	}

	for _, word := range []string{
		"", " ", "---", "...", "08", "1_000", "1e3", "2020-01-02", "20240102030405060708", "[unclosed", "#", "a #b",
		"key: value", "echo a: b # c", "- a", "-", "*", "@home", "|", ">", "!", "!x", "&x", "=", "a\nb", "1\t", "\xff",
	} {
		if got := ParseValue(word); got != value.Str(word) {
			t.Errorf("ParseValue(%q) = %s, want the text", word, value.Repr(got))
		}
	}
}

func TestParse(t *testing.T) {
	words := []string{"a=1", "x==y", "9l=4", "a b=c", "=z", "s=1\nls", "e=", "d.k-é=a=b", "raw=[1]", "a=2", "3"}
	args, kwargs := Parse(words, []string{"raw"})

	got := value.Repr(value.Tuple{value.NewList(args...), kwargs})
	want := `(['x==y', '9l=4', 'a b=c', '=z', 's=1\nls', 3], {'a': 2, 'e': '', 'd.k-é': 'a=b', 'raw': '[1]'})`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestJSONListsArriveAsWritten(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		list := value.StrList(rapid.SliceOf(rapid.StringMatching(`[ -~\n\té]*`)).Draw(t, "texts"))
		list.Append(value.Int(rapid.Int64().Draw(t, "number")))
		word, err := value.EncodeJSON(list, value.JSONStyle{})

		_, kwargs := Parse([]string{"k=" + string(word)}, nil)
		if err != nil || !value.Equal(kwargs.At("k"), list) {
			t.Fatalf("%s became %s, %v", word, value.Repr(kwargs), err)
		}
	})
}

func FuzzParse(f *testing.F) {
	for word := range typed {
		f.Add(word)
		f.Add("k=" + word)
	}

	f.Fuzz(func(t *testing.T, word string) {
		args, kwargs := Parse([]string{word}, nil)
		if len(args)+kwargs.Len() != 1 || kwargs.Len() == 1 && !strings.Contains(word, "=") {
			t.Fatalf("%q became %v and %s", word, args, value.Repr(kwargs))
		}
	})
}
