package yaml

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/lang/value"
)

var loadCases = map[string]string{
	"":                                       "None",
	"# comment\n":                            "None",
	"[yes, Off, y, yEs, 'yes', ~, None, '']": "[True, False, 'y', 'yEs', 'yes', None, 'None', '']",
	"[0644, 000, 0800, -010, 0x1F, 0b101, 0o17, +5, 1_000]":  "[644, 0, '0800', -8, 31, 5, '0o17', 5, 1000]",
	"[1.10, 1., .5, 1_0.5, 1.5e+3, 1e3, 1.5e3, -.inf, .NaN]": "[1.1, 1.0, 0.5, 10.5, 1500.0, '1e3', '1.5e3', -inf, nan]",
	"[22:22, 1:30.5, 8080:80, 0:30, 2024-02-29]":             "[1342, 90.5, '8080:80', '0:30', '2024-02-29']",
	"123456789012345678901234567890":                         "123456789012345678901234567890",
	"[!!str 10, !!int '12', !!float 3, !!binary aGk=]":       "['10', 12, 3.0, b'hi']",
	"[!!set {a, b}, !!pairs [a: 1]]":                         "[{'a', 'b'}, [('a', 1)]]",
	"z: 1\n80: a\non: b\n~: c":                               "{'z': 1, 80: 'a', True: 'b', None: 'c'}",
	"a: |\r\n  x\r\n  y\r\n":                                 `{'a': 'x\ny\n'}`,
	"- &a {x: 1, y: 2}\n- {x: 3, <<: *a}":                    "[{'x': 1, 'y': 2}, {'y': 2, 'x': 3}]",
	"<<: [{a: 1}, {b: 2, a: 3}]\n'<<': 4":                    "{'b': 2, 'a': 1, '<<': 4}",
	"? k\n: [salt://a?saltenv=b, why ?, {? x : y}]":          "{'k': ['salt://a?saltenv=b', 'why ?', {'x': 'y'}]}",
	`["\/", "\\/", "\\\/", '\/', a\/, "\U0010ff00"]`:         `['/', '\\/', '\\/', '\\/', 'a\\/', '\U0010ff00']`,
}

func TestLoad(t *testing.T) {
	for text, want := range loadCases {
		if got, err := Load(text); err != nil || value.Repr(got) != want {
			t.Errorf("Load(%q) = %s, %v; want %s", text, value.Repr(got), err, want)
		}
	}
}

func TestErrorsGiveThePlaceAndNoValue(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := range 8 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}

	nested := func(inner string) string { return strings.Repeat("[", 150) + inner + strings.Repeat("]", 150) }
	for text, want := range map[string]string{
		"a: secret: x":                               "line 1, column 10: mapping values are not allowed",
		"x: 1\na:\n  b: 1\n  c: 2\n d: 3":            "line 5, column 2: did not find expected key",
		"a: 1\nsecret\n\n\nb: 2":                     "line 2, column 1: could not find expected ':'",
		"a: 1\nb: 'secret\n\n":                       "starts on line 2",
		"```yaml\na: secret\n```":                    "Markdown fence",
		"a:\n  b:\u00a0secret\n  c: d":               "line 2 has a no-break space",
		"a:\n\tb: secret":                            "not tabs",
		"a: 1\nb: 2\na: secret":                      "line 3, column 1: found conflicting ID 'a'",
		"a: 1\nb: *secret":                           "line 2, column 4: found an alias without an anchor",
		"a: 1\nb: !secret":                           "line 2, column 4: found a tag",
		"a: !!int secret":                            "line 1, column 4: found a tag",
		"a: &secret 1\nb: &secret 2":                 "line 2, column 4: found a duplicate anchor",
		"&secret [*secret]":                          "contains it",
		"a: {{ secret }}":                            "a dict cannot be a key",
		"<<: secret":                                 "<< merges a mapping",
		"a: 1\n---\nb: 2":                            "line 2, column 1: expected a single document",
		"a: 1\nb: secret\x1b":                        "line 2, column 10: control characters",
		"a: 1\nb: \xff":                              "line 2, column 4: the text is not valid UTF-8",
		"a: [b?c]\nd: %secret":                       "line 2, column 4",
		laughs:                                       "more than 5000000 nodes",
		nested(nested("")):                           "more than 200 levels",
		"- &a " + nested("") + "\n- " + nested("*a"): "more than 200 levels",
	} {
		_, err := Load(text)
		var fault *Error
		if !errors.As(err, &fault) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("Load(%.40q): %v; want %q", text, err, want)
		}
	}
}

func TestLoadWithLines(t *testing.T) {
	_, lines, err := LoadWithLines("# c\nbase: &b\n  port: 1\n  id: x\n<<: *b\n\nid: y\n")
	if want := map[string]int{"base": 2, "port": 3, "id": 7}; err != nil || !maps.Equal(lines, want) {
		t.Errorf("got %v, %v; want %v", lines, err, want)
	}
}

func FuzzLoad(f *testing.F) {
	for text := range loadCases {
		f.Add(text)
	}

	f.Fuzz(func(t *testing.T, text string) {
		v, _, err := LoadWithLines(text)
		var fault *Error
		if v == nil || err != nil && (!errors.As(err, &fault) || fault.Line < 1 || fault.Column < 1) {
			t.Fatalf("got %v, %v", v, err)
		}

		plain, plainErr := Load(text)
		// Aliases can make the repr of a longer text enormous.
		differs := err == nil && len(text) < 100 && value.Repr(plain) != value.Repr(v)
		if (err == nil) != (plainErr == nil) || differs {
			t.Fatalf("Load gives %v, %v, and LoadWithLines %v, %v", plain, plainErr, v, err)
		}
	})
}
