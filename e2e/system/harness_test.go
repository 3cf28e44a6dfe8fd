package system

import (
	"slices"
	"testing"
)

func TestTheMachineSeesEveryChange(t *testing.T) {
	m := newMachine(t)
	for _, step := range []struct {
		script string
		want   []string
	}{
		{"cat /etc/passwd; touch /run/x /tmp/passing; rm /tmp/passing", nil},
		{"mkdir /etc/new; echo a >/etc/new/file", []string{"/etc/new", "/etc/new/file"}},
		{"sed -i s/a/b/ /etc/new/file", []string{"/etc/new/file"}},
		{"rm /etc/new/file /etc/issue", []string{"/etc/issue", "/etc/new/file"}},
		{"chmod 700 /usr/share", []string{"/usr/share"}},
	} {
		if got := m.touched(func() { m.sh(step.script) }); !slices.Equal(got, step.want) {
			t.Errorf("%s: got %q, want %q", step.script, got, step.want)
		}
	}

	m.ignore("/etc/new")
	if got := m.touched(func() { m.sh("touch /etc/new/a /etc/newer") }); !slices.Equal(got, []string{"/etc/newer"}) {
		t.Errorf("with /etc/new ignored: got %q", got)
	}

	m.run("states and functions", func(m *machine) {
		m.same(m.converge("/etc/note: {file.managed: [contents: hello]}"), `{"diff": "New file"}`)
		m.refuse("/etc/no/note: {file.managed: [contents: hello]}", "/etc/no")
		m.expect("cat /etc/note", "hello")
		m.same(m.call("cmd.run", "echo 'a b'"), `"a b"`)
		m.callFails("no.such", "no.such")
		if got := m.read("/etc/note"); got != "hello\n" {
			m.t.Errorf("read %q", got)
		}
	})
}
