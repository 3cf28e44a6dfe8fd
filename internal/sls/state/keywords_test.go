//go:build unix

package state_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/builtin/statetest"
	"github.com/brinemesh/brine/internal/daemon/logging"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// only applies one state, and returns all that it says as text.
func only(s *statetest.Site, sls string, words ...string) string {
	s.Helper()
	return value.Text(s.Call("state.template_str", append([]string{sls + "\n\n"}, words...)...).Value)
}

func TestSlipsRunNothing(t *testing.T) {
	for sls, want := range map[string]string{
		"touch $D/made: {cmd.run: [onlyfi: 'false']}":                     "Did you mean onlyif?",
		"touch $D/made: {cmd.run: [requires: [pkg: x]]}":                  "Did you mean require?",
		"touch $D/made: {cmd.run: [required: [pkg: x]]}":                  "Did you mean require?",
		"touch $D/made: {cmd.run: [create: /]}":                           "Did you mean creates?",
		"touch $D/made: {cmd.run: [test: true]}":                          "cannot honour test=True",
		"touch $D/made: {cmd.run: [rnuas: nobody]}":                       "Did you mean runas?",
		"touch $D/made: {cmd.run: [unless: 'false', timeout: soon]}":      "'timeout' must be a number",
		"cmd.run: {module.run: [cmd: touch $D/made, test: true]}":         "cannot honour test=True",
		"a: {module.run: [cmd.run: [touch $D/made, test: true]]}":         "cannot honour test=True",
		"a: {module.run: [cmd.run: [touch $D/made], unles: 'true']}":      "Did you mean unless?",
		"a: {module.run: [state.sls: [ghost]]}":                           "'result': False",
		"state.sls: {module.run: [mods: ghost]}":                          "'result': False",
		"$D/made: {file.directory: [makedir: true]}":                      "Did you mean makedirs?",
		"touch $D/made: {cmd.run: [{unless: [{grep -q a: b /etc/app}]}]}": "is no condition",
	} {
		s := statetest.New(t, "")
		if got := only(s, sls); !strings.Contains(got, want) || s.Shell("ls") != "" {
			t.Errorf("%s\nmade %q, and gave %s\nwant %q", sls, s.Shell("ls"), got, want)
		}
	}
}

func TestWhatSaltIgnoresDrawsAWarning(t *testing.T) {
	for sls, want := range map[string]string{
		"a: {test.nop: [colour: red]}":                      "'colour' is unknown",
		"a: {test.nop: [create: true]}":                     "'create' is unknown",
		"a: {test.nop: [unmask: true]}":                     "'unmask' is unknown",
		"$D: {file.directory: [make_dirs: true]}":           "Did you mean makedirs?",
		"'true': {cmd.run: [user: nobody]}":                 "'user' is unknown",
		"test.ping: {module.run: [colour: red]}":            "'colour' is not one of test.ping",
		"a: {test.nop: [retry: {atempts: 5}]}":              "no option 'atempts'",
		"a: {test.nop: [], watch: [file: /etc/app]}":        "has 'watch' beside its function",
		"'true': {cmd.run: [output_loglevel: very little]}": "not a log level",
	} {
		got := only(statetest.New(t, ""), sls)
		_, warnings, _ := strings.Cut(got, "'warnings'")
		if !strings.Contains(warnings, want) || !strings.Contains(got, "'result': True") {
			t.Errorf("%s\ngave %s\nwant a success that warns %q", sls, got, want)
		}
	}
}

func TestAGuardsOptionsDrawNoWarning(t *testing.T) {
	s := statetest.New(t, "touch here")
	for _, function := range []string{"test.nop", "file.managed"} {
		got := only(s, "$D/here: {"+function+": [cwd: $D, onlyif: test -e here]}")
		if strings.Contains(got, "'cwd'") || strings.Contains(got, "skip_watch") {
			t.Errorf("got %s", got)
		}
	}
}

func TestAGuardThatCannotStartFailsOnlyARealRun(t *testing.T) {
	for _, options := range []string{
		"unless: 'false', cwd: $D/missing",
		"unless: 'false', runas: no-such-user",
		"onlyif: 'true', cwd: /dev/null",
	} {
		s := statetest.New(t, "")
		sls := "$D/made: {file.managed: [" + options + "]}"

		s.Refuse(sls, "its command could not be run")
		if got := s.Untouched(sls, true); got.Result != "None" {
			t.Errorf("the preview of %s gave %+v", sls, got)
		}
	}
}

func TestOnlyifIsFalseWithoutItsFolderOrUser(t *testing.T) {
	for _, option := range []string{"cwd: $D/missing", "runas: no-such-user"} {
		got := statetest.New(t, "").Untouched("$D/made: {file.managed: [onlyif: 'true', "+option+"]}", false)
		const want = "onlyif condition is false, as its command could not be run"
		if got.Result != "True" || !strings.Contains(got.Comment, want) {
			t.Errorf("with %s, got %+v", option, got)
		}
	}
}

func TestATemplateTakesVariablesThatAreNearKeywords(t *testing.T) {
	for _, name := range strings.Fields("users groups text host port listen_ip listen_on required tests dry_run") {
		s := statetest.New(t, "echo '{{ "+name+" }}' >$S/conf")
		got := s.Apply("$D/conf: {file.managed: [source: 'salt://conf', template: jinja, "+name+": given]}", false)
		if s.Shell("cat conf || true") != "given" {
			t.Errorf("with %s, got %+v", name, got)
		}
	}
}

func TestEmptyTextIsAnEmptyContext(t *testing.T) {
	s := statetest.New(t, "echo '{{ 1 + 1 }}' >$S/conf")
	got := only(s, "$D/conf: {file.managed: [source: 'salt://conf', template: jinja, context: '', defaults: '']}")
	if s.Shell("cat conf || true") != "2" {
		t.Errorf("got %s", got)
	}
}

// sentEvents says of each event whether it is marked as a preview's.
type sentEvents []bool

func (e *sentEvents) Send(_ context.Context, _ string, data value.Value) error {
	*e = append(*e, function.FromPreview(data))
	return nil
}

func TestAPreviewSkipsCheckCmdAndMarksItsEvents(t *testing.T) {
	const sls = "a: {test.succeed_with_changes: [check_cmd: [touch $D/checked], fire_event: true, " +
		"onlyif: [{fun: event.send, args: [a/b]}]]}"
	for option, want := range map[string]string{
		"test=True":  " [true true]",
		"test=False": "checked [false false]",
	} {
		s, events := statetest.New(t, ""), &sentEvents{}
		s.Env.Events = events
		only(s, sls, option)
		if got := fmt.Sprint(s.Shell("ls"), " ", *events); got != want {
			t.Errorf("with %s, the files and marks are %q; want %q", option, got, want)
		}
	}
}

func TestTheLogTellsOfARunAndKeepsItsSecrets(t *testing.T) {
	for _, test := range []struct {
		level, sls string
		shown      []string
	}{
		{"warning", "SECRET: {cmd.run: [name: 'exit 1']}", nil},
		{
			"info", "greet: {cmd.run: [name: echo $V, env: {V: SECRET}, unless: 'V=SECRET false']}",
			[]string{"id=greet", "program=echo", "result=True"},
		},
		{
			"debug", "a: {cmd.run: [name: echo said, unless: 'echo guarded; false SECRET']}",
			[]string{"stdout=said", "stdout=guarded", "guard=unless holds=false"},
		},
		{
			"debug", "echo SECRET: {cmd.run: [output_loglevel: quiet, onlyif: echo SECRET]}",
			[]string{"function=cmd.run"},
		},
		{
			"debug", "echo $V: {cmd.run: [hide_output: true, env: {V: SECRET}, onlyif: echo SECRET]}",
			[]string{"status=0"},
		},
		{"debug", "'https://ann:SECRET@localhost/repo': test.nop", []string{"localhost/repo"}},
	} {
		var log strings.Builder
		s := statetest.New(t, "")
		logger, _, err := logging.New(&log, test.level, "", "")
		s.Must(err)
		s.Env.Log, s.Env.Terminal = logger, logger
		only(s, test.sls)

		if strings.Contains(log.String(), "SECRET") {
			t.Errorf("%s\nleaks its secret:\n%s", test.sls, &log)
		}
		for _, want := range test.shown {
			if !strings.Contains(log.String(), want) {
				t.Errorf("%s\ndoes not log %q:\n%s", test.sls, want, &log)
			}
		}
	}
}
