package file_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/builtin/statetest"
	"github.com/brinemesh/brine/internal/lang/textfile"
	"github.com/brinemesh/brine/internal/lang/value"
)

func save(site *statetest.Site, dir, name, data string) {
	site.Must(os.WriteFile(filepath.Join(dir, name), []byte(data), 0o600))
}

func expectBytes(site *statetest.Site, name, want string) {
	site.Helper()
	got, err := os.ReadFile(filepath.Join(site.Dir, name))
	if string(got) != want || err != nil {
		site.Errorf("%s holds %q, %v; want %q", name, got, err, want)
	}
}

func savedAs(mark textfile.Mark, newline string) func(string) string {
	return func(text string) string {
		data, _ := mark.Save(strings.ReplaceAll(text, "\n", newline))
		return data
	}
}

// Each edit touches the first line or stands beside it, where a byte order mark would be in its way.
func TestEditsKeepHowAFileWasSaved(t *testing.T) {
	const before = "a=1\nnote=é?\n"
	ways := map[string]func(string) string{
		"CRLF":              savedAs("", "\r\n"),
		"byte order mark":   savedAs(textfile.UTF8, "\n"),
		"UTF-16":            savedAs(textfile.UTF16LE, "\r\n"),
		"big-endian UTF-16": savedAs(textfile.UTF16BE, "\n"),
		"code page 1251":    strings.NewReplacer("note=é?", "\xe8\xec\xff=\xef\xf0\xe8\xe2\xe5\xf2").Replace,
		"stray bytes":       strings.NewReplacer("é", "\xe9", "?", "\x00").Replace,
	}

	for edit, want := range map[string]string{
		`file.replace: [pattern: '^a=.*', repl: a=2]`:                                    "a=2\nnote=é?\n",
		`file.replace: [pattern: '^b=.*', repl: b=2, append_if_not_found: true]`:         before + "b=2\n",
		`file.line: [match: ^a=, content: a=2, mode: replace]`:                           "a=2\nnote=é?\n",
		`file.line: [content: top, mode: insert, location: start]`:                       "top\n" + before,
		`file.keyvalue: [key: a, value: 2]`:                                              "a=2\nnote=é?\n",
		`file.comment: [regex: ^a=1$]`:                                                   "#" + before,
		`file.append: [text: [a=1, b=2]]`:                                                before + "b=2\n",
		`file.append: [source: "salt://wide"]`:                                           before + "c=3\n",
		`file.prepend: [text: top]`:                                                      "top\n" + before,
		`file.blockreplace: [marker_start: <, marker_end: '>', prepend_if_not_found: 1]`: "<\n\n>\n" + before,
		`ini.options_present: [sections: {a: 2, s: {b: 3}}]`:                             "a = 2\nnote=é?\n\n[s]\nb = 3\n",
	} {
		for way, saved := range ways {
			t.Run(way+" "+edit, func(t *testing.T) {
				site := statetest.New(t, "")
				save(site, site.Roots, "wide", ways["UTF-16"]("c={{ 1 + 2 }}\n"))
				save(site, site.Dir, "f", saved(before))
				site.Converge("$D/f: {" + edit + "}")
				expectBytes(site, "f", saved(want))
			})
		}
	}
}

func TestSearchesReadAFileHoweverItWasSaved(t *testing.T) {
	site := statetest.New(t, "")
	for _, data := range []string{"a=1\nb\n", "a=1\r\nb", "\x00\x00\x00\x00\xe9\na=1\nb", savedAs(textfile.UTF16BE, "\r\n")("a=1\nb\n")} {
		save(site, site.Dir, "f", data)
		for function, patterns := range map[string][2]string{
			"file.search":         {"pattern=^a=1$", "pattern=^=1"},
			"file.contains":       {`text="1\nb"`, "text=a.1"},
			"file.contains_regex": {"regex=^a=1$", "regex=^=1"},
			"file.contains_glob":  {"glob_expr=*a=[0-9]?b*", "glob_expr=*a=2*"},
		} {
			found, missed := site.Call(function, "$D/f", patterns[0]), site.Call(function, "$D/f", patterns[1])
			if found.Value != value.True || missed.Value != value.False {
				t.Errorf("%s in %q gave %v and %v", function, data, found.Value, missed.Value)
			}
		}
	}
}

// The wanted bytes are what Python's str.encode gives.
func TestContentsAreEncoded(t *testing.T) {
	for arguments, want := range map[string]string{
		"contents: aé€, encoding: windows-1252":                              "a\xe9\x80\n",
		"contents: aé€, encoding: latin-1, encoding_errors: replace":         "a\xe9?\n",
		"contents: aé€, encoding: ascii, encoding_errors: xmlcharrefreplace": "a&#233;&#8364;\n",
		"contents: aé, encoding: utf-16":                                     "\xff\xfea\x00\xe9\x00\n\x00",
		"contents: 日本, encoding: shift_jis":                                  "\x93\xfa\x96\x7b\n",
		"contents: 日한, encoding: shift_jis, encoding_errors: ignore":         "\x93\xfa\n",
		"contents: 한, encoding: euc-kr":                                      "\xc7\xd1\n",
	} {
		site := statetest.New(t, "")
		site.Converge("$D/f: {file.managed: [" + arguments + "]}")
		expectBytes(site, "f", want)
	}

	site := statetest.New(t, "")
	site.Refuse("$D/f: {file.managed: [contents: 한, encoding: shift_jis]}", "encoding_errors")
	site.Refuse("$D/f: {file.managed: [contents: a, encoding: rot13]}", "does not implement the encoding 'rot13'")
}

func TestTemplatesKeepTheirBytes(t *testing.T) {
	wide := savedAs(textfile.UTF16BE, "\r\n")
	for template, want := range map[string]string{
		"\ufeff {{- 1 + 1 }}\n":                           "\ufeff2\n",
		wide("{% if 1 %}\né={{ 1 + 1 }}\n{% endif %}.\n"): wide("\né=2\n.\n"),
		"ol\xe1\r\n{# a\r\nnote #}{{ 1 + 1 }}\r3\n4\r\n":  "ol\xe1\r\n2\r3\n4\r\n",
		"\x89PNG\r\n\x00{{":                               "\x89PNG\r\n\x00{{",
		"é\r\n{{ 1 + 1 }}\r\n":                            "é\n2\n", // as in Salt
	} {
		site := statetest.New(t, "")
		save(site, site.Roots, "t", template)
		site.Converge(`$D/f: {file.managed: [source: "salt://t", template: jinja]}`)
		expectBytes(site, "f", want)
	}
}

func TestAScriptThatWasSavedWithCRLFStillRuns(t *testing.T) {
	site := statetest.New(t, `echo a > edited`)
	save(site, site.Roots, "t", "#!/bin/sh\r\necho {{ 1 }} > "+site.Dir+"/ran\r\n")
	unix := "#!/bin/sh\necho 1 > " + site.Dir + "/ran\n"

	site.Converge(`$D/edited: {file.append: [source: "salt://t"]}`)
	expectBytes(site, "edited", "a\n"+unix)

	site.Call("cmd.script", "salt://t", "template=jinja")
	expectBytes(site, "ran", "1\n")

	site.Converge(`$D/f: {file.managed: [source: "salt://t", template: jinja]}`)
	expectBytes(site, "f", unix)
}

func TestTheLineStateTakesEveryMatchAndTheFunctionOne(t *testing.T) {
	site := statetest.New(t, `printf 'bad 1\nbad 2\nkept\nbad 3\n' > f`)

	site.Call("file.line", "$D/f", "mode=delete", "match=^bad")
	expectBytes(site, "f", "bad 2\nkept\nbad 3\n")

	site.Converge(`$D/f: {file.line: [mode: delete, match: ^bad]}`)
	expectBytes(site, "f", "kept\n")
}

func TestADiffSpellsStrayBytes(t *testing.T) {
	site := statetest.New(t, `printf 'caf\351 é\n' > f`)
	if changes := site.Converge(`$D/f: {file.replace: [pattern: caf, repl: th]}`); !strings.Contains(changes, `+th\\xe9 é`) {
		t.Errorf("the changes are %s", changes)
	}
}

func TestMergesFindTheKeysThatAFileHas(t *testing.T) {
	for _, test := range []struct{ options, before, dataset, want string }{
		{"serializer: json", `{"p": {"80": "a", "null": 1}}`, "{p: {80: b, null: 1}}", "{\n  \"p\": {\n    \"80\": \"b\",\n    \"null\": 1\n  }\n}\n"},
		{"serializer: json", "\ufeff{\r\n\"on\": 1}", "{'on': true}", "\ufeff{\r\n  \"on\": true\r\n}\r\n"},
		{"serializer: configparser", "[1] ; c\nPort = 1\nt = a\n\n  b\n", "{1: {PORT: 2}}", "[1]\nport = 2\nt = a\n\t\n\tb\n\n\n"},
		{"serializer: keyvalue, serializer_opts: [quoting: true]", "1=a\nb='x y'\n", "{1: c}", "1=c\nb='x y'\n"},
		{"serializer: yaml", "a: &x {k: 010}\nb: *x\n", "{a: {k: 2}}", "a:\n  k: 2\nb:\n  k: 8\n"},
		{"serializer: yaml", "2031-05-06: a\n2001-02-03: 2001-02-03T04:05:06Z\n", "{2031-05-06: b}", "2001-02-03: 2001-02-03 04:05:06+00:00\n2031-05-06: b\n"},
		{"serializer: yaml, encoding: latin-1", "a: caf\xe9\n", "{b: é}", "a: caf\xe9\nb: \xe9\n"},
	} {
		site := statetest.New(t, "")
		save(site, site.Dir, "f", test.before)
		site.Converge("$D/f: {file.serialize: [merge_if_exists: true, dataset: " + test.dataset + ", " + test.options + "]}")
		expectBytes(site, "f", test.want)
	}
}

func TestTextCannotChangeAFilesStructure(t *testing.T) {
	site := statetest.New(t, `echo a=1 > f; printf 'a=1\na=2\n' > twice; printf 'a\0=\0001\0\n\0' > unmarked; printf '\377\376a\0\0\330' > damaged`)
	for sls, reason := range map[string]string{
		`$D/f: {file.keyvalue: [key: a, value: "2\nroot=yes"]}`:                                      "one line",
		`$D/f: {file.keyvalue: [key_values: {"b\rc": 1}, append_if_not_found: true]}`:                "one line",
		`$D/f: {file.serialize: [serializer: keyvalue, dataset: {a: "1\nb=2"}]}`:                     "one line",
		`$D/f: {file.serialize: [serializer: configparser, dataset: {"s]\n[t": {a: 1}}]}`:            "one line",
		`$D/f: {file.serialize: [serializer: configparser, dataset: {s: {"a = 1\nb": 1}}]}`:          "plain name",
		`$D/twice: {file.serialize: [serializer: keyvalue, merge_if_exists: true, dataset: {b: 1}]}`: "repeats a key",
		`$D/unmarked: {file.append: [text: b]}`:                                                      "UTF-16 without a byte order mark",
		`$D/damaged: {file.replace: [pattern: a, repl: b]}`:                                          "not valid UTF-16",
	} {
		site.Refuse(sls, reason)
	}
}

func TestImportsByAbsolutePathStayInTheRoots(t *testing.T) {
	site := statetest.New(t, `mkdir second; echo hidden > $S/x; echo '{% include "./y" %}' > second/x; echo 2 > second/y; echo out > outside`)
	roots := value.StrList([]string{site.Roots, site.Dir + "/second"})
	site.Env.Settings = site.Env.Settings.With(value.NewDict().Set("file_roots", value.NewDict().Set("base", roots)))
	including := func(name string) string {
		return `$D/f: {file.managed: [template: jinja, contents: '{% include "` + name + `" %}']}`
	}

	site.Converge(including("$D/second/x"))
	expectBytes(site, "f", "2\n")
	site.Refuse(including("$D/outside"), "template not found")
	site.Refuse(including("$D/second/../outside"), "template not found")
}
