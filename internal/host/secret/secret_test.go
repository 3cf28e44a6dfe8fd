package secret

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

// know makes these the only secrets until the test ends.
func know(t *testing.T, secrets ...string) {
	t.Cleanup(func() { known = generations{} })
	Note(t.Context(), secrets...)
}

func data(t *testing.T, text string) *value.Dict {
	t.Helper()
	loaded, err := yaml.Load(text)
	if err != nil {
		t.Fatal(err)
	}
	dict, _ := loaded.(*value.Dict)
	return dict
}

func TestASecretIsMaskedAsResultsSpellIt(t *testing.T) {
	know(t, "hunter2\n", `it's "a" b&c`, "first line\nsecond line\n}", "4711", "ab", "hunter2-and-more")
	for text, want := range map[string]string{
		"xhunter2x hunter2":              "x<redacted>x <redacted>",
		"hunter2-and-more":               "<redacted>",
		"aHVudGVyMg==":                   "<redacted>",
		`{"k": "it's \"a\" b&c"}`:        `{"k": "<redacted>"}`,
		`echo 'it'"'"'s "a" b&c'`:        "echo '<redacted>'",
		"?q=it%27s+%22a%22+b%26c":        "?q=<redacted>",
		"+  first line\n+  second line":  "+  <redacted>\n+  <redacted>",
		"pin=4711, but 147110 is a size": "pin=<redacted>, but 147110 is a size",
		"+ab\nab is short\n":             "+<redacted>\nab is short\n",
		"hunter {}":                      "hunter {}",
	} {
		if got := Text(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}

	err := Error(fmt.Errorf("open hunter2: %w", fs.ErrNotExist))
	if strings.Contains(err.Error(), "hunter2") || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the error is %v", err)
	}
}

func TestAMaskedResultKeepsItsShape(t *testing.T) {
	know(t, "secret-one", "secret-two", "4711", "run", "comment")
	const given = `
cmd_|-a_|-echo secret-one_|-run: {comment: secret-one, changes: {pid: 4711, pin: 4711, list: [secret-two, 1]}}
cmd_|-a_|-echo secret-two_|-run: {changes: {diff: "-key = before\n-port = 1\n+key = secret-two\n"}}`
	want := data(t, `
cmd_|-a_|-echo <redacted>_|-run: {comment: <redacted>, changes: {pid: 4711, pin: <redacted>, list: [<redacted>, 1]}}
cmd_|-a_|-echo <redacted>#2_|-run: {changes: {diff: "-key = <redacted>\n-port = 1\n+key = <redacted>\n"}}`)

	result := data(t, given)
	if got := Value(result); !value.Equal(got, want) {
		t.Errorf("got %s", value.Repr(got))
	}
	if !value.Equal(result, data(t, given)) {
		t.Errorf("the result itself became %s", value.Repr(result))
	}
}

func TestTheOrdinaryValuesOfAStoreGarbleNoResult(t *testing.T) {
	know(t, "root", "True", "0", "80", "user", "production", "shop")
	result := data(t, `
ret:
  db.production.example:
    file_|-keys_|-/root/.ssh_|-directory:
      __sls__: shop.keys
      __run_num__: 0
      comment: it is true that port 80 is open
      changes: {user: root, stdout: '0'}`)

	if got := Value(result); !value.Equal(got, result) {
		t.Errorf("got %s", value.Repr(got))
	}
}

// BenchmarkAHighstate masks 2,000 results, each with a diff of 1 kB, among 1,000 secrets.
func BenchmarkAHighstate(b *testing.B) {
	b.Cleanup(func() { known = generations{} })
	for range 1000 {
		Note(b.Context(), rand.Text())
	}

	diff := value.Str(strings.Repeat("+listen_address = web1.example.com:8080\n", 25))
	run := value.NewDict()
	for i := range 2000 {
		result := value.NewDict().Set("comment", value.Str("File updated")).Set("__run_num__", value.Int(i)).
			Set("changes", value.NewDict().Set("diff", diff))
		run.Set(fmt.Sprintf("file_|-%d_|-/etc/app/%d_|-managed", i, i), result)
	}
	for b.Loop() {
		Value(run)
	}
}

func TestOutputIsMaskedWhereverItIsCut(t *testing.T) {
	know(t, "hunter2", "first line\nsecond line")
	const output = "a hunter2 b\nfirst line\nsecond line\nhunter2hunter2 hunt"
	for size := 1; size <= len(output); size++ {
		var shown strings.Builder
		w := NewWriter(&shown)
		for piece := range slices.Chunk([]byte(output), size) {
			if _, err := w.Write(piece); err != nil {
				t.Fatal(err)
			}
		}
		w.Flush()

		rest := strings.Fields(strings.ReplaceAll(shown.String(), Mask, ""))
		if !slices.Equal(rest, []string{"a", "b", "hunt"}) {
			t.Errorf("in pieces of %d: %q", size, shown.String())
		}
	}
}

func TestACollectionTellsOnlyWhatAValueHolds(t *testing.T) {
	know(t, "another agent's")
	ctx, collection := Collect(t.Context())
	Note(ctx, "passed on", "kept back")

	got := collection.In(data(t, `{a: [x passed on x], b: another agent's}`))
	if !slices.Equal(got, []string{"passed on"}) {
		t.Errorf("got %q", got)
	}
}

func TestOnlyWhatASecretStoreAddsIsNoted(t *testing.T) {
	listed := []string{"depot"}
	for _, test := range []struct {
		name, config string
		noted        bool
	}{
		{"vault", "", true},
		{"depot", "", true},
		{"cmd_json", "sops -d /srv/all.json", true},
		{"cmd_json", "/srv/bypass-list", false},
		{"git", "https://example.com/secrets.git", false},
	} {
		t.Run(test.name, func(t *testing.T) {
			know(t)
			before, after := data(t, "db: {host: db.example}"), data(t, "db: {host: db.example, key: hunter2}")
			NoteExternal(t.Context(), listed, test.name, value.Str(test.config), before, after)

			if got := Text("db.example hunter2"); (got == "db.example <redacted>") != test.noted {
				t.Errorf("with %q: %s", test.config, got)
			}
		})
	}
}

func TestLoginsInURLs(t *testing.T) {
	know(t)
	const text = "https://ann:p@ss@a/x@y ssh://git@b/ http://bob@c/ https://0123456789abcdefghij@d/"
	const want = "https://<redacted>@a/x@y ssh://git@b/ http://<redacted>@c/ https://<redacted>@d/"
	if got := WithoutLogins(text); got != want {
		t.Errorf("got %s", got)
	}

	NoteLogins(t.Context(), text)
	if got := Text("ann:p@ss git bob 0123456789abcdefghij"); got != "<redacted> git bob <redacted>" {
		t.Errorf("once noted: %s", got)
	}
}
