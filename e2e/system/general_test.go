package system

import (
	"encoding/json"
	"testing"
)

func TestGrainsStates(t *testing.T) {
	m := newMachine(t)
	m.refuse("site: grains.exists", "does not exist")
	m.converge("site: {grains.present: [value: north]}")
	m.applyIdle("true", "site: grains.exists", "test=True")
	m.settled("site: grains.exists")
	m.converge("roles: {grains.list_present: [value: [web, db]]}")
	m.converge("roles: {grains.append: [value: mail]}")
	m.converge("roles: {grains.list_absent: [value: db]}")
	m.converge("site: {grains.absent: [destructive: true]}")
	m.same(m.call("grains.item", "site", "roles"), `{"site": "", "roles": ["web", "mail"]}`)
}

func TestStatesThatRunSomething(t *testing.T) {
	m := newMachine(t)
	m.write("/srv/salt/make", "#!/bin/sh\ntouch \"$1\"\n")
	m.converge("touch /opt/run: {cmd.run: [creates: /opt/run]}")
	m.converge("salt://make: {cmd.script: [args: /opt/script, creates: /opt/script]}")
	m.converge("x: {module.run: [file.touch: [name: /opt/module], creates: /opt/module]}")

	m.run("on a watched change", func(m *machine) {
		const sls = `
/opt/watched: {file.managed: [contents: x]}
touch /opt/made/1: {cmd.wait: [watch: [/opt/watched]]}
touch /opt/made/2: {cmd.watch: [watch: [/opt/watched]]}
salt://make: {cmd.wait_script: [args: /opt/made/3, watch: [/opt/watched]]}
wait: {module.wait: [file.touch: [name: /opt/made/4], watch: [/opt/watched]]}
watch: {module.watch: [file.touch: [name: /opt/made/5], watch: [/opt/watched]]}
`

		run := func(result string, files int, args ...string) {
			m.t.Helper()
			var got []outcome
			touched := m.touched(func() { got = m.apply(sls, args...) })
			for _, each := range got {
				if each.Result != result {
					m.t.Errorf("%q: got %+v, want the result %s", args, each, result)
				}
			}

			if len(got) != 6 || len(touched) != files {
				m.t.Errorf("%q: %d states touched %q, want 6 and %d files", args, len(got), touched, files)
			}
		}

		m.sh("mkdir /opt/made")
		run("null", 0, "test=True")
		run("true", 6)
		m.expect("cd /opt/made; echo *; rm *", "1 2 3 4 5")
		run("true", 0)
	})
}

func TestEnvironState(t *testing.T) {
	m := newMachine(t)
	const set = "first: {environ.setenv: [name: SITE, value: north]}\nagain: {environ.setenv: [name: SITE, value: north]}\n"
	if got := m.apply(set, "test=True"); got[0].Changes != `{"SITE":"north"}` || got[1].Changes != got[0].Changes {
		t.Errorf("got %+v, want the change predicted twice, since a test does not make it", got)
	}
	if got := m.apply(set + `test "$SITE" = north: cmd.run`); got[0].Changes != `{"SITE":"north"}` || got[1].Changes != "{}" || got[2].Result != "true" {
		t.Errorf("got %+v, want one change that a command sees", got)
	}
}

// As in Salt, these states succeed under test=True, and a switch reports no changes.
func TestScheduleStates(t *testing.T) {
	m := newMachine(t)
	for _, step := range []struct{ sls, enabled string }{
		{"job: {schedule.present: [function: test.ping, hours: 1]}", "true"},
		{"job: schedule.disabled", "false"},
		{"job: schedule.enabled", "true"},
		{"job: schedule.absent", ""},
	} {
		list := func() string { return m.call("schedule.list", "show_all=True", "return_yaml=False") }
		before := list()
		m.applyIdle("true", step.sls, "test=True")
		if list() != before {
			t.Errorf("%s changed the schedule under test=True", step.sls)
		}

		m.applyOne(step.sls)
		m.settled(step.sls)
		var jobs struct {
			Job struct{ Enabled json.RawMessage }
		}
		m.decode(list(), &jobs)
		if string(jobs.Job.Enabled) != step.enabled {
			t.Errorf("after %s, enabled is %q, want %q", step.sls, jobs.Job.Enabled, step.enabled)
		}
	}
}
