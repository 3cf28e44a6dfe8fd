package testenv

import (
	"flag"
	"testing"
)

// ending notes how a test would have ended first.
type ending struct {
	testing.TB
	how string
}

func (e *ending) Skip(...any)           { e.end("skip") }
func (e *ending) Fatalf(string, ...any) { e.end("fail") }

func (e *ending) end(how string) {
	if e.how == "run" {
		e.how = how
	}
}

func setFlag(t *testing.T, name, text string) {
	value := flag.Lookup(name).Value
	before := value.String()
	t.Cleanup(func() { _ = value.Set(before) })
	if err := value.Set(text); err != nil {
		t.Fatal(err)
	}
}

func TestWhatEachRunIncludes(t *testing.T) {
	for _, c := range []struct {
		name, short, run, variable, ci string
		slow, long, missing            string
	}{
		{"plain", "false", "", "", "", "run", "skip", "skip"},
		{"short", "true", "", "", "", "skip", "skip", "skip"},
		{"short wins", "true", "TestX", "1", "", "skip", "skip", "skip"},
		{"by name", "false", "TestX", "", "", "run", "run", "skip"},
		{"by variable", "false", "", "1", "", "run", "run", "skip"},
		{"in CI", "false", "", "", "true", "run", "run", "fail"},
	} {
		t.Run(c.name, func(t *testing.T) {
			setFlag(t, "test.short", c.short)
			setFlag(t, "test.run", c.run)
			setFlag(t, "test.bench", "")
			t.Setenv(longVariable, c.variable)
			t.Setenv("CI", c.ci)

			slow, long, missing := &ending{t, "run"}, &ending{t, "run"}, &ending{t, "run"}
			Slow(slow)
			Long(long)
			Missing(missing, "no tool")

			if slow.how != c.slow || long.how != c.long || missing.how != c.missing {
				t.Errorf("slow: %s, long: %s, missing: %s; want %s, %s, %s",
					slow.how, long.how, missing.how, c.slow, c.long, c.missing)
			}
		})
	}
}
