package yaml

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/lang/proptest"
	"github.com/brinemesh/brine/internal/lang/value"
)

// The wanted texts are those of PyYAML's CSafeDumper.
func TestDump(t *testing.T) {
	for _, c := range []struct {
		source string
		style  Style
		want   string
	}{
		{"{z: [1, [a]], a: {}}", Style{}, "z:\n- 1\n- - a\na: {}\n"},
		{"{z: [1, {k: v}], a: ~}", Style{Indent: 4, SortKeys: true}, "a: null\nz:\n- 1\n-   k: v\n"},
		{"{a: [x, y], b: {c: [1]}}", Style{Flow: FlowLeaves}, "a: [x, y]\nb:\n  c: [1]\n"},
		{
			"[one two three four, 'a:b', five]", Style{Flow: FlowAlways, Width: 10},
			"[one two three\n    four, 'a:b',\n  five]\n",
		},
		{
			"['80', 'yes', '', '2024-01-02', 'a: b', é, 1.0e+17, \"a\\nb\", \"\\e\"]", Style{},
			"- '80'\n- 'yes'\n- ''\n- '2024-01-02'\n- 'a: b'\n- é\n- 1.0e+17\n- 'a\n\n  b'\n- \"\\e\"\n",
		},
		{
			"[é, !!binary aGk=, !!set {a}]", Style{ASCII: true},
			"- \"\\xE9\"\n- !!binary |\n  aGk=\n- !!set\n  a: null\n",
		},
		{"[&a [1], *a]", Style{ExplicitStart: true, ExplicitEnd: true}, "---\n- &id001\n  - 1\n- *id001\n...\n"},
		{"{k: \"a\\n\\n\"}", Style{Scalar: '|'}, "\"k\": |+\n  a\n\n...\n"},
		{"text", Style{}, "text\n"},
	} {
		v, err := Load(c.source)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := Dump(v, c.style); got != c.want || err != nil {
			t.Errorf("Dump(%s) = %q, %v; want %q", c.source, got, err, c.want)
		}
	}
}

func drawValue(t *rapid.T, depth int) value.Value {
	text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[ab01 \n:#?,'"\\/.<-]{0,40}`))
	switch kind := rapid.IntRange(0, 5).Draw(t, "kind"); {
	case kind == 0:
		return value.Int(rapid.Int64().Draw(t, "int"))
	case kind == 1:
		return value.Float(rapid.Float64().Draw(t, "float"))
	case kind == 2 || depth == 0:
		return value.Str(text.Draw(t, "text"))
	case kind == 3:
		return value.NewList(drawValue(t, depth-1), drawValue(t, depth-1))
	}

	dict := value.NewDict()
	for _, key := range rapid.SliceOfN(text, 0, 3).Draw(t, "keys") {
		dict.Set(key, drawValue(t, depth-1))
	}
	return dict
}

func TestLoadReadsWhatDumpWrites(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		v := drawValue(t, 3)
		text, err := Dump(v, Style{
			Flow:   Flow(rapid.IntRange(0, 2).Draw(t, "flow")),
			Indent: rapid.IntRange(0, 9).Draw(t, "indent"),
			Width:  rapid.IntRange(-1, 40).Draw(t, "width"),
			ASCII:  rapid.Bool().Draw(t, "ascii"),
		})
		if err != nil {
			t.Fatal(err)
		}

		if got, err := Load(text); err != nil || value.Repr(got) != value.Repr(v) {
			t.Fatalf("%q became %s, %v", text, value.Repr(got), err)
		}
	})
}
