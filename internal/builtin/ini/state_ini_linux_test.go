package ini_test

import (
	"testing"

	"github.com/brinemesh/brine/internal/builtin/statetest"
)

func TestOnlyWhatIsNamedChanges(t *testing.T) {
	for _, test := range []struct{ before, edit, want string }{
		{`[a]\nx = 1\n    y = 2\n`, `options_present: [sections: {a: {x: 3}}]`, `[a]\nx = 3\n    y = 2\n`},
		{`[a]\nx = 1\n    y = 2\n`, `options_present: [sections: {a: {y: 3}}]`, `[a]\nx = 1\n    y = 3\n`},
		{`[a]\nx = 1\n\ty = 2\n`, `options_absent: [sections: {a: [x]}]`, `[a]\n\ty = 2\n`},
		{`[a]\nx = one\n  lib>=2\ny = 1\n`, `options_absent: [sections: {a: [x]}]`, `[a]\ny = 1\n`},
		{`[a]\nenv =\n  A=1\n`, `options_present: [sections: {a: {env: "\n  B=2"}}]`, `[a]\nenv = \n  B=2\n`},
		{`[a]\n  x = 1\n`, `options_present: [sections: {a: {x: "1\n 2"}}]`, `[a]\n  x = 1\n   2\n`},
		{`[a]\nx = 1\n[b] # see [a]\nx = 2\n`, `sections_absent: [sections: [a]]`, `[b] # see [a]\nx = 2\n`},
		{`[a]\nx = 1\n[b] old\nx = 2\n`, `options_absent: [sections: {a: [x]}]`, `[a]\n[b] old\nx = 2\n`},
		{`[a]\n; a\nx = 1\n\n; b\n[b]\n`, `sections_absent: [sections: [a]]`, `; b\n[b]\n`},
		{`[a]\r\n\nx = 1\n\r\ny = 2`, `options_present: [sections: {a: {x: 3}}]`, `[a]\r\n\nx = 3\n\r\ny = 2`},
		{`[a]\rx = 1\r`, `options_present: [sections: {a: {y: 2}}]`, `[a]\rx = 1\ry = 2\r`},
	} {
		t.Run(test.before+test.edit, func(t *testing.T) {
			site := statetest.New(t, "printf '"+test.before+"' > f; printf '"+test.want+"' > want")
			site.Converge("$D/f: {ini." + test.edit + "}")
			site.Expect("cat -A f", site.Shell("cat -A want"))
		})
	}
}

func TestWhatCouldChangeOtherOptionsIsRefused(t *testing.T) {
	site := statetest.New(t, `printf '[a]\npassword =\n  user = app\n' > f`)
	for edit, reason := range map[string]string{
		`options_present: [sections: {a: {password: x}}]`:         "options of their own",
		`options_absent: [sections: {a: [password]}]`:             "options of their own",
		`options_present: [sections: {a: {x: "1\n  admin = 1"}}]`: "cannot be written",
		`options_present: [sections: {a: {x: "1\radmin = 1"}}]`:   "cannot be written",
		`sections_present: [sections: ["b] ; c"]]`:                "cannot be written",
	} {
		site.Refuse("$D/f: {ini."+edit+"}", reason)
	}
}
