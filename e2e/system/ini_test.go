package system

import "testing"

func TestIni(t *testing.T) {
	m := newMachine(t)
	m.write("/opt/a.ini", "; top\ntop=1\n\n[a]\n#port = 1\nlong = x\n  y\nempty =\n\n[b]\n\tone=1\n\ttwo=2\n")
	m.same(m.call("ini.get_ini", "/opt/a.ini"), `{"top": "1", "a": {"long": "x\n  y", "empty": ""}, "b": {"one": "1", "two": "2"}}`)
	m.same(m.converge(`/opt/a.ini: {ini.options_present: [sections: {more: true, a: {port: 80}, b: {one: 1, three: 3}}]}`),
		`{"more": {"before": null, "after": "True"}, "a": {"port": {"before": null, "after": "80"}}, "b": {"three": {"before": null, "after": "3"}}}`)
	m.same(m.converge(`/opt/a.ini: {ini.options_absent: [sections: {a: [long, empty, never]}]}`), `{"a": {"long": "x\n  y", "empty": ""}}`)
	m.same(m.converge(`/opt/a.ini: {ini.sections_present: [sections: [a, c]]}`), `{"c": {"before": null, "after": {}}}`)
	m.expect("cat /opt/a.ini", "; top\ntop=1\nmore = True\n\n[a]\nport = 80\n\n[b]\n\tone=1\n\ttwo=2\n\tthree = 3\n\n[c]")
	m.same(m.converge(`/opt/a.ini: {ini.options_present: [strict: true, sections: {top: 1, b: {one: 1, two: 2}}]}`),
		`{"more": {"before": "True", "after": null}, "b": {"three": {"before": "3", "after": null}}}`)
	m.same(m.converge(`/opt/a.ini: {ini.sections_absent: [sections: [a, c]]}`), `{"a": {"port": "80"}, "c": {}}`)
	m.refuse(`/opt/a.ini: {ini.options_present: [sections: {b: {one: 5, two: "x\n[evil]"}}]}`, "cannot be written")

	m.converge(`/opt/new.conf: {ini.options_present: [separator: " ", sections: {Port: 22}]}`)
	m.expect("cat /opt/new.conf", "Port 22")

	m.write("/opt/mac.ini", "# top\r[a]\rx=1\r")
	m.same(m.call("ini.get_ini", "/opt/mac.ini"), `{"a": {"x": "1"}}`)

	m.write("/opt/windows.ini", "\ufeff[a]\r\nname=caf\xe9\r\nx=1\r\n")
	m.call("ini.set_option", "/opt/windows.ini", "{a: {x: 2}}")
	m.expect("cat /opt/windows.ini", "\ufeff[a]\r\nname=caf\xe9\r\nx = 2\r")
}
