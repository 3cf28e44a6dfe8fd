package state

import (
	"fmt"
	"testing"

	"github.com/brinemesh/brine/internal/lang/value"
)

func TestParseSlot(t *testing.T) {
	for source, want := range map[string]string{
		`salt:a.b()`:                         `a.b [] {}  `,
		`salt:a.b(/x y, k = "1,)" ).p.q ~ z`: `a.b ['/x y'] {'k': '1,)'} p.q z`,
		`salt:a.b('a=b', '', [1, 2], '~')`:   `a.b ['a=b', '', '[1, 2]', '~'] {}  `,
		`salt:a.b("say \"hi\"")`:             `a.b ['say "hi"'] {}  `,
		`salt:a.b("open)`:                    "error",
		`salt:a.b`:                           "error",
		`other:a.b()`:                        "error",
	} {
		got := "error"
		if s, err := parseSlot(source); err == nil {
			args := value.Repr(value.NewList(s.args...))
			got = fmt.Sprintf("%s %s %s %s %s", s.function, args, value.Repr(s.kwargs), s.path, s.suffix)
		}
		if got != want {
			t.Errorf("%s gave %q; want %q", source, got, want)
		}
	}
}
