package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/brinemesh/brine/e2e/internal/sandbox"
)

func TestWhichOutputsAreTheSame(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{`{"a": 1, "b": 2}`, "{\"b\": 2}\n{\"a\": 1}\n", true},
		{`{"a": 1} {"a": 2}`, `[{"a": 1}, {"a": 2}]`, true},
		{`{"a": 1} {"a": 1}`, `{"a": 1}`, false},
		{`[1, 2]`, `[2, 1]`, false},
		{`[1.0, 1e2, "\u00e9"]`, `[1.00, 100.0, "é"]`, true},
		{`[1]`, `[1.0]`, false},
		{`[1]`, `[true]`, false},
		{`[12345678901234567890123]`, `[12345678901234567890124]`, false},
		{`[NaN, -Infinity]`, `[NaN,-Infinity]`, true},
		{`[NaN]`, `["NaN"]`, false},
		{`[{"a": {"pid": 1, "duration": 2, "start_time": 3, "_stamp": 4, "__pub_pid": 5}}]`, `[{"a": {}}]`, true},
		{`{"__run_num__": 0, "comment": "a", "warnings": []}`, `{"__run_num__": 0}`, true},
		{`{"comment": "a"}`, `{"comment": "b"}`, false},
		{"jid 20250101120000123456\n", "jid 20260202130000654321\n", true},
		{"120250101120000123456", "120260202130000654321", false},
		{"true\n", "true", false},
		{"{} x", "{}  x", false},
		{"\xe2\x82 \xff\xff", "\ufffd \ufffd\ufffd", true},
	} {
		if same := observe(0, c.a) == observe(0, c.b); same != c.same {
			t.Errorf("%q and %q: same = %v", c.a, c.b, same)
		}
	}
}

func load(text, pending string) ([]*Case, error) {
	return Load(fstest.MapFS{"cases/topic/name.txt": {Data: []byte(text)}, pendingFile: {Data: []byte(pending)}})
}

func TestACaseNamesTheToolsThatItNeeds(t *testing.T) {
	cases, err := load("tools: crontab patch\n$ true\n-- want --\n[{}]\n", "")
	if err != nil {
		t.Fatal(err)
	}
	if got, want := strings.Join(cases[0].Tools, " "), "jq curl git ip mount /usr/bin/python3 crontab patch"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLoadRefuses(t *testing.T) {
	const valid = "$ true\n-- want --\n[{}]\n"
	for _, c := range []struct{ text, pending, says string }{
		{"$ true\n", "", "1 commands, but 0 results"},
		{"-- want --\n[]\n", "", "0 commands"},
		{"$ true\n-- want --\n[\n", "", "name.txt: want:"},
		{"> true\n" + valid, "", "before any command"},
		{valid, "# note\ntopic/other: 1 # x", `pending.txt:2: there is no case "topic/other"`},
		{valid, "topic/name: 2 # x", "no command 2"},
		{valid, "topic/name: 1", "what they need"},
	} {
		if _, err := load(c.text, c.pending); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%q with %q: want %q, got %v", c.text, c.pending, c.says, err)
		}
	}
}

// standIn has just enough of each command for a mesh to come up.
const standIn = `#!/bin/sh
case ${0##*/} in
salt-master) test -e /etc/salt/broken || exec sleep 1000 ;;
salt-minion) sed -n 's/^id: \(.*\)/{"\1": true}/p' "$2/minion" >>/run/answers; exec sleep 1000 ;;
salt) test -e /etc/salt/broken || cat /run/answers ;;
salt-call) grep '^id:' /etc/salt/minion ;;
esac
`

func TestCheck(t *testing.T) {
	program := filepath.Join(t.TempDir(), "program")
	if err := os.WriteFile(program, []byte(standIn), 0o755); err != nil {
		t.Fatal(err)
	}

	const (
		masterless = "$ salt-call\n$ if true; then\n>\n>   exit 3\n> fi\n"
		want       = "-- want --\n" + `[{"exit": 0, "lines": ["id: web1", ""]}, {"exit": 3, "lines": [""]}]`
		asDB1      = masterless + "-- /etc/salt/minion --\nid: db1\n" + want
		mesh       = "minions: a b.c\n$ salt\n$ kill -- -$(cat /run/daemons/b.c) && exit 3\n-- want --\n" +
			`[{"exit": 0, "json": {"b.c": true, "a": true}}, {"exit": 3, "lines": [""]}]` + "\n"
	)

	for name, c := range map[string]struct{ text, pending, fault string }{
		"masterless":     {text: masterless + want},
		"mesh":           {text: mesh},
		"other output":   {text: asDB1, fault: `+  "id: db1",`},
		"other status":   {text: strings.Replace(masterless, "3", "4", 1) + want, fault: "command 2"},
		"pending":        {text: asDB1, pending: "topic/name: 1  # ids"},
		"stale pending":  {text: asDB1, pending: "topic/name: 1 2  # ids", fault: "it passes"},
		"a daemon exits": {text: mesh + "-- /etc/salt/broken --\n", fault: "a daemon exited"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cases, err := load(c.text, c.pending)
			if err != nil {
				t.Fatal(err)
			}

			faults := cases[0].Check(sandbox.New(t, program))
			if len(faults) != min(1, len(c.fault)) || !strings.Contains(fmt.Sprint(faults), c.fault) {
				t.Errorf("want the fault %q, got %v", c.fault, faults)
			}
		})
	}
}
