package system

import "testing"

func TestAlternatives(t *testing.T) {
	m := newMachine(t, "update-alternatives")
	m.sh("touch /opt/demo /opt/demo-2")
	m.same(m.call("alternatives.show_current", "demo"), `false`)
	m.converge("demo: {alternatives.install: [link: /usr/bin/demo, path: /opt/demo-2, priority: 20]}")
	m.same(m.converge("demo: {alternatives.install: [link: /usr/bin/demo, path: /opt/demo, priority: 10]}"),
		`{"name": "demo", "link": "/usr/bin/demo", "path": "/opt/demo", "priority": 10}`)
	m.same(m.converge("demo: {alternatives.set: [path: /opt/demo]}"), `{"path": "/opt/demo"}`)
	m.converge("demo: alternatives.auto")
	m.same(m.call("alternatives.show_current", "demo"), `"/opt/demo-2"`)
	m.converge("demo: {alternatives.install: [link: /usr/bin/demo, path: /opt/demo, priority: 30]}")
	m.same(m.call("alternatives.show_current", "demo"), `"/opt/demo"`)
	m.same(m.call("alternatives.show_link", "demo"), `"/usr/bin/demo"`)
	m.refuse("demo: {alternatives.set: [path: /opt/other]}", "not an alternative")
	m.refuse("--all: alternatives.auto", "leading dash")
	m.ignore("/var/log/alternatives.log")
	m.refuse("demo: {alternatives.install: [link: /usr/bin/demo, path: /opt/none, priority: 1]}", "/opt/none")
	m.same(m.converge("demo: {alternatives.remove: [path: /opt/demo-2]}"), `{"path": "/opt/demo"}`)
	m.converge("demo: {alternatives.remove: [path: /opt/demo]}")
	m.expect("test -L /usr/bin/demo || echo gone", "gone")
}
