package pyre

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
)

var recording = flag.String("recording", "testdata/python.jsonl", "the output of testdata/record.py")

func mustCompile(t testing.TB, pattern string, flags Flags) *Regexp {
	t.Helper()
	re, err := Compile(pattern, flags)
	if err != nil {
		t.Fatal(err)
	}
	return re
}

// observe does what testdata/record.py does.
func observe(t *testing.T, re *Regexp, text, replacement string, count int) []any {
	var got []any
	for _, find := range []func(string) (*Match, error){re.Match, re.Search, re.FullMatch} {
		m, err := find(text)
		if err != nil {
			t.Fatal(err)
		}
		if m == nil {
			got = append(got, nil)
		} else {
			got = append(got, m.spans)
		}
	}

	matches, findErr := re.findAll(text)
	pieces, splitErr := re.Split(text, count)
	if err := errors.Join(findErr, splitErr); err != nil {
		t.Fatal(err)
	}

	var all, sub, split []any
	for _, m := range matches {
		all = append(all, m.spans)
	}

	if result, n, err := re.Sub(replacement, text, count); err == nil {
		sub = []any{result, n}
	}

	for _, piece := range pieces {
		if piece.Unmatched {
			split = append(split, nil)
		} else {
			split = append(split, piece.Text)
		}
	}
	return append(got, all, sub, split)
}

func TestAgreesWithPython(t *testing.T) {
	data, err := os.ReadFile(*recording)
	if err != nil || len(data) == 0 {
		t.Fatalf("no recording: %v", err)
	}

	for line := range bytes.Lines(data) {
		var c struct {
			Pattern, Text, Replacement, Escaped string
			Count                               int
			Want                                []any
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}

		if got := Escape(c.Pattern); got != c.Escaped {
			t.Errorf("Escape(%q) = %q, want %q", c.Pattern, got, c.Escaped)
		}

		re, err := Compile(c.Pattern, 0)
		if (err == nil) != (c.Want != nil) {
			t.Errorf("Compile(%q): error %v, but valid in Python: %v", c.Pattern, err, c.Want != nil)
		} else if err == nil {
			got, _ := json.Marshal(observe(t, re, c.Text, c.Replacement, c.Count))
			if want, _ := json.Marshal(c.Want); !bytes.Equal(got, want) {
				t.Errorf("%q on %q with %q:\n got %s\nwant %s", c.Pattern, c.Text, c.Replacement, got, want)
			}
		}
	}
}

func TestFlagsByName(t *testing.T) {
	var flags Flags
	for _, name := range []string{"IGNORECASE", "multiline", "S", "x"} {
		flag, ok := ParseFlag(name)
		if !ok {
			t.Fatalf("%s is unknown", name)
		}
		flags |= flag
	}

	m, err := mustCompile(t, `^ (?P<word> A . b ) $`, flags).Search("x\na\nB\ny")
	if err != nil || m == nil {
		t.Fatalf("Search = %v, %v", m, err)
	}
	if word, _ := m.named("word"); word != "a\nB" {
		t.Errorf("word = %q", word)
	}
	if _, ok := ParseFlag("GLOBAL"); ok {
		t.Error("GLOBAL is not a flag")
	}
}

func TestSubKeepsBytesThatAreNotUTF8(t *testing.T) {
	got, n, err := mustCompile(t, `(\w)=(.)`, 0).Sub("\\2\xfd\\1", "\xffé=\xfe \xc3", 0)
	if want := "\xff\xfe\xfdé \xc3"; got != want || n != 1 || err != nil {
		t.Errorf("Sub = %q, %d, %v; want %q", got, n, err, want)
	}
}

func TestTimeoutDoesNotQuoteTheText(t *testing.T) {
	re, err := compile(`(a+)+$`, 0, time.Millisecond)
	if err != nil {
		t.Fatal(err)
	}

	_, _, err = re.Sub("", strings.Repeat("a", 80)+"secret", 0)
	if !errors.Is(err, ErrTimeout) || strings.Contains(err.Error(), "secret") {
		t.Errorf("error = %v", err)
	}
}

func TestCacheIsBounded(t *testing.T) {
	for i := range 2 * maxCached {
		if re := mustCompile(t, strconv.Itoa(i), 0); re != mustCompile(t, strconv.Itoa(i), 0) {
			t.Fatal("a pattern was compiled twice in a row")
		}
	}
	if len(cache.compiled) > maxCached {
		t.Errorf("the cache holds %d patterns", len(cache.compiled))
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(`(?i)(?P<n>[^\W\d]+)(?(n)\1|b){,2}`, "aA é")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if m, err := mustCompile(t, Escape(pattern), Verbose).FullMatch(pattern); m == nil {
			t.Errorf("Escape(%q) does not match it: %v", pattern, err)
		}

		re, err := compile(pattern, 0, time.Millisecond)
		if err != nil {
			if fault, ok := errors.AsType[*Error](err); !ok || fault.Offset > len(pattern) {
				t.Errorf("Compile(%q): %v", pattern, err)
			}
			return
		}
		if got, _, err := re.Sub(`\g<0>`, text, 0); err == nil && got != text {
			t.Errorf("replacing each %q in %q by itself gave %q", pattern, text, got)
		}
	})
}

func BenchmarkSubInLargeFile(b *testing.B) {
	text := strings.Repeat("# café settings\nListenAddress 0.0.0.0\n#Port 22\n", 100_000)
	re := mustCompile(b, `^#?\s*Port (\d+)$`, Multiline)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if _, n, err := re.Sub(`Port 2\1`, text, 0); n != 100_000 {
			b.Fatal(n, err)
		}
	}
}

// findAll returns every match that does not overlap an earlier one, as finditer does.
func (re *Regexp) findAll(text string) ([]*Match, error) {
	var all []*Match
	for m, err := range re.matches(text, 0) {
		if err != nil {
			return nil, err
		}
		all = append(all, m)
	}
	return all, nil
}
