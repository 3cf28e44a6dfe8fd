package access

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func userWith(t *testing.T, list string) *Principal {
	t.Helper()
	g, err := parse(t, list)
	if err != nil {
		t.Fatal(err)
	}
	return &Principal{Name: "ann", ID: "user:ann", grants: g}
}

// requestOf reads "[function, [args], {kwargs}]".
func requestOf(t *testing.T, where callKind, text string) *jobs.Request {
	t.Helper()
	loaded, err := yaml.Load(text)
	if err != nil {
		t.Fatal(err)
	}
	parts := value.Items(loaded)
	kwargs, _ := parts[2].(*value.Dict)

	asked := jobs.Call{Function: value.Text(parts[0])}
	asked.Args, asked.Kwargs, err = function.EncodeArguments[jobs.Value](value.Items(parts[1]), kwargs)
	if err != nil {
		t.Fatal(err)
	}
	return &jobs.Request{User: "ann", Runner: where != onAgents, Wheel: where == asWheel, Calls: []jobs.Call{asked}}
}

func TestAGrantAllowsOnlyTheArgumentsThatItLists(t *testing.T) {
	const functions = `[
		{cmd.run: [{args: ['uptime$']}, {args: ['ls '], kwargs: {cwd: '/srv$'}}]},
		{file.write: {args: ['/srv/motd$', '.*']}},
		{service.restart: {kwargs: {name: 'nginx$'}}},
		{state.apply: {args: ['motd$'], kwargs: {test: 'True$'}}}]`
	gate := &Gate{policy: policy{Access: &config.Access{}}}

	for where, scope := range map[callKind]string{onAgents: "web*", asRunner: "@runner", asWheel: "@wheel"} {
		ann := userWith(t, "[{'db*': ['.*']}, {'"+scope+"': "+functions+"}]")
		for text, refusal := range map[string]string{
			`[cmd.run, [uptime], {}]`:                                    "",
			`[cmd.run, [uptime], {test: true, queue: true, timeout: 5}]`: "",
			`[cmd.run, [ls -l], {cwd: /srv}]`:                            "",
			`[file.write, [/srv/motd, "two\nlines"], {}]`:                "",
			`[service.restart, [], {name: nginx}]`:                       "",
			`[state.apply, [motd], {test: true}]`:                        "",

			`[cmd.run, [uptime], {env: hunter2}]`:                       "a second form, with kwargs: {'env': PATTERN}",
			`[cmd.run, [uptime], {Test: true}]`:                         "keyword 'Test'",
			`[cmd.run, [uptime], {test: hunter2}]`:                      "keyword 'test'",
			`[cmd.run, [uptime], {__pub_user: hunter2}]`:                "keyword '__pub_user'",
			`[cmd.run, [uptime], {5: hunter2}]`:                         "keyword 5",
			`[cmd.run, [uptime], {cmd: hunter2}]`:                       "keyword 'cmd'",
			`[cmd.run, [uptime], {cwd: /srv}]`:                          "keyword 'cwd'",
			`[cmd.run, [ls -l], {cwd: /srv, runas: hunter2}]`:           "keyword 'runas'",
			`[cmd.run, [uptime, hunter2], {}]`:                          "argument 2, which the grant does not list",
			`[cmd.run, ["uptime\n"], {}]`:                               "argument 1, which does not fit",
			`[cmd.run, ["ls \nhunter2"], {cwd: /srv}]`:                  "argument 1, which does not fit",
			`[file.write, [/srv/motd, path=hunter2], {}]`:               "argument 2, which reads as a keyword",
			`[file.write, [/srv/motd, {__kwarg__: true, path: a}], {}]`: "argument 2, which reads as a keyword",
			`[service.restart, [hunter2], {name: nginx}]`:               "argument 1, which the grant does not list",
			`[state.apply, [motd], {}]`:                                 "without the keyword test",
			`[state.apply, [motd], {test: false}]`:                      "value of test",
		} {
			approval, err := gate.approveCalls(ann, requestOf(t, where, text))
			if err == nil {
				err = approval.check([]string{"db1", "web1"})
			}

			switch {
			case refusal == "" && err != nil:
				t.Errorf("%s %s: %v", where, text, err)
			case refusal != "" &&
				(err == nil || !strings.Contains(err.Error(), refusal) || strings.Contains(err.Error(), "hunter2")):
				t.Errorf("%s %s: got %v, want %q and no value", where, text, err, refusal)
			}
		}
	}
}

func TestAGrantForSomeKeysReplacesNoAcceptedOne(t *testing.T) {
	accept := func(list string, state admin.KeyState) error {
		change := admin.KeyChange{To: admin.Accepted, Keys: []admin.Key{{ID: "web1", State: state}}}
		return userWith(t, list).MayChangeKeys(change)
	}

	const limited = `[{'@wheel': [{key.accept: {args: [web]}}]}]`
	if err := accept(limited, admin.Pending); err != nil {
		t.Error(err)
	}
	for _, state := range []admin.KeyState{admin.Denied, admin.Rejected, ""} {
		if err := accept(limited, state); err == nil || !strings.Contains(err.Error(), "include_"+string(state)) {
			t.Errorf("a key that is %q: %v", state, err)
		}
	}
	if err := accept(`[{'@wheel': [{key.accept: {args: [web], kwargs: {'include_denied': 'True'}}}]}]`,
		admin.Denied); err != nil {
		t.Error(err)
	}
}

func TestArgumentsWithoutATargetAreRefused(t *testing.T) {
	for _, list := range []string{
		`[cmd.run: {args: [uptime]}]`, `[cmd.run: [kwargs: {cmd: uptime}]]`, `[cmd.run: {args: []}]`,
	} {
		if _, err := parse(t, list); err == nil || !strings.Contains(err.Error(), "under a target") {
			t.Errorf("%s: %v", list, err)
		}
	}
}
