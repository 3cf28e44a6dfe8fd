package glob

import (
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern string
		yes, no []string
	}{
		{"", []string{""}, []string{"a"}},
		{"*", []string{"", "a/b\n"}, nil},
		{"web*", []string{"web", "web1"}, []string{"Web1", "aweb"}},
		{"*.ex*e", []string{"a.example", ".exe", "a.ex.exe"}, []string{"a.examples"}},
		{"w?b", []string{"web", "wéb"}, []string{"wb", "weeb"}},
		{"[a-c-e]", []string{"b", "-", "e"}, []string{"d"}},
		{"[!1]", []string{"2", "!"}, []string{"1", ""}},
		{"[^1]", []string{"^", "1"}, []string{"2"}},
		{"[]a]", []string{"]", "a"}, []string{"[]a]"}},
		{"[!]]", []string{"a"}, []string{"]"}},
		{"[a-]", []string{"a", "-"}, []string{"b"}},
		{"[z-a]", nil, []string{"a", "z", "-"}},
		{"[é-ü]", []string{"ö"}, []string{"e"}},
		{"a[", []string{"a["}, []string{"a"}},
		{"[]", []string{"[]"}, []string{"]"}},
		{`\*`, []string{`\x`}, []string{"*"}},
		{"\xff", []string{"\xff"}, []string{"\xfe", "\ufffd"}},
		{strings.Repeat("*a", 100) + "b", nil, []string{strings.Repeat("a", 5000)}},
	} {
		for want, names := range map[bool][]string{true: c.yes, false: c.no} {
			for _, name := range names {
				if got := Match(c.pattern, name); got != want {
					t.Errorf("Match(%q, %q) = %v", c.pattern, name, got)
				}
			}
		}
	}
}

func FuzzMatch(f *testing.F) {
	f.Add("w[!a-c]*?", "web1")
	f.Add("web1", "web1")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		got := Match(pattern, name)
		if !HasMagic(pattern) && got != (pattern == name) {
			t.Errorf("without magic, Match(%q, %q) = %v", pattern, name, got)
		}
		if got && !Match("*"+pattern+"*", "x"+name+"x") {
			t.Errorf("%q matches %q, but not between stars", pattern, name)
		}
	})
}
