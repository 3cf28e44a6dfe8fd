package system

import "testing"

func TestDebconf(t *testing.T) {
	m := newMachine(t, "debconf-set-selections", "debconf-get-selections")
	m.same(m.converge("demo: {debconf.set: [data: {demo/on: {type: boolean, value: true}, demo/text: {type: string, value: '-a; $b  c'}, demo/key: {type: password, value: hush}}]}"),
		`{"demo/on": "true", "demo/text": "-a; $b  c", "demo/key": "(password hidden)"}`)
	m.expect("echo get demo/text | debconf-communicate", "0 -a; $b  c")
	m.refuse(`demo: {debconf.set: [data: {demo/text: {type: string, value: "a\nb c string d"}}]}`, "one line")
	m.refuse("demo: {debconf.set: [data: {demo/text: a}]}", "needs a type")

	if got := m.applyOne("demo: {debconf.set: [data: {demo/new: {type: strnig, value: a}}]}"); got.Result != "false" {
		t.Errorf("an answer that debconf skips gave %+v", got)
	}

	m.write("/srv/salt/answers", "# a comment\nother other/n string {{ n }}\nother\tother/mismatch\terror\t\n")
	const fromFile = "x: {debconf.set_file: [source: salt://answers, template: jinja, context: {n: 7}]}"
	m.applyIdle("null", fromFile, "test=True")
	if got := m.applyOne(fromFile); got.Result != "true" || got.Changes != "{}" {
		t.Errorf("got %+v, want success without changes, as from Salt", got)
	}
	m.applyIdle("true", fromFile, "test=True")
	m.settled(fromFile)
	m.same(m.call("debconf.show", "other"), `[["other/n", "string", "7"]]`)
	m.call("debconf.set", "other", "other/n", "string", "two", "words")
	m.same(m.call("debconf.show", "other"), `[["other/n", "string", "two words"]]`)
	m.write("/srv/salt/answers", "nonsense\n")
	m.callFails("parse error", "debconf.set_file", "salt://answers")
}
