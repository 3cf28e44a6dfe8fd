package windows

import (
	"encoding/json"
	"strings"
	"testing"
)

type stateReturn struct {
	Result  *bool
	Comment string
	Changes json.RawMessage
}

// apply runs one state, which is written as in a state file without its id.
func (m *machine) apply(t *testing.T, state string, args ...string) stateReturn {
	t.Helper()
	function, arguments, _ := strings.Cut(state, ": ")
	module, function, _ := strings.Cut(function, ".")
	high := "{only: {" + module + ": [" + function + ", " + arguments[1:] + "}}"
	for _, ret := range call[map[string]stateReturn](t, m, append([]string{"state.high", high}, args...)...) {
		return ret
	}

	t.Fatalf("%s returned no state", state)
	return stateReturn{}
}

// converge runs a state under test=True, for real and again. done looks, without brine, at whether it has had its effect.
func (m *machine) converge(t *testing.T, state string, done func() bool) (changes string) {
	t.Helper()
	if ret := m.apply(t, state, "test=True"); ret.Result != nil || done() {
		t.Errorf("%s under test=True: %s; done: %v", state, ret.Comment, done())
	}

	first := m.apply(t, state)
	changes = strings.Join(strings.Fields(string(first.Changes)), " ")
	if first.Result == nil || !*first.Result || changes == "{}" || !done() {
		t.Errorf("%s: %s, %s; done: %v", state, first.Comment, changes, done())
	}
	if ret := m.apply(t, state); ret.Result == nil || !*ret.Result || string(ret.Changes) != "{}" || !done() {
		t.Errorf("%s again: %s, %s; done: %v", state, ret.Comment, ret.Changes, done())
	}
	return changes
}

func (m *machine) refuses(t *testing.T, state, reason string) {
	t.Helper()
	if ret := m.apply(t, state); ret.Result == nil || *ret.Result || !strings.Contains(ret.Comment, reason) {
		t.Errorf("%s: want a failure with %q, got %q", state, reason, ret.Comment)
	}
}

func (m *machine) testFiles(t *testing.T) {
	holds := func(name, text string) func() bool { return func() bool { return m.read(name) == text } }
	const conf = `C:\site\my app\app.ini`
	m.converge(t, `file.directory: [name: 'C:\site\logs\', makedirs: true, dir_mode: 755]`, func() bool { return m.exists(`C:\site\logs`) })
	m.converge(t, `file.managed: [name: '`+conf+`', contents: [a=1, b=2], makedirs: true, group: wheel]`, holds(conf, "a=1\r\nb=2\r\n"))
	m.converge(t, `file.replace: [name: '`+conf+`', pattern: 'a=\d', repl: a=5]`, holds(conf, "a=5\r\nb=2\r\n"))
	m.converge(t, `file.append: [name: 'c:/SITE/my app/app.ini', text: c=3]`, holds(conf, "a=5\r\nb=2\r\nc=3\r\n"))
	m.converge(t, `file.copy: [name: 'C:\site\copy', source: 'C:\site\my app']`, holds(`C:\site\copy\app.ini`, "a=5\r\nb=2\r\nc=3\r\n"))
	m.serve(t, "tree/sub/plain.txt", "as\nserved\n")
	if changes := m.converge(t, `file.managed: [name: 'C:\site\plain.txt', source: 'salt://tree/sub/plain.txt']`, holds(`C:\site\plain.txt`, "as\nserved\n")); changes != `{ "diff": "New file" }` {
		t.Errorf("the changes are %s", changes)
	}
	m.serve(t, "os.jinja", "os\n{{ grains.os }}\n")
	m.converge(t, `file.managed: [name: 'C:\site\plain.txt', source: 'salt://os.jinja', template: jinja]`, holds(`C:\site\plain.txt`, "os\r\nWindows\r\n"))
	m.write(t, `C:\site\tree\stray\file`, "")
	m.converge(t, `file.recurse: [name: 'c:\site\tree', source: 'salt://tree', clean: true]`, func() bool {
		return m.read(`C:\site\tree\sub\plain.txt`) == "as\nserved\n" && !m.exists(`C:\site\tree\stray`)
	})
	m.write(t, `C:\site\Mixed\SUB\Plain.txt`, "old")
	m.converge(t, `file.recurse: [name: 'C:\SITE\mixed', source: 'salt://tree', clean: true]`, func() bool {
		return m.read(`C:\site\Mixed\SUB\Plain.txt`)+m.read(`C:\site\Mixed\SUB\plain.txt`) == "as\nserved\n"
	})
	m.converge(t, `file.absent: [name: 'C:\site']`, func() bool { return !m.exists(`C:\site`) })

	m.refuses(t, `file.managed: [name: 'C:\refused', mode: 644]`, "'mode' option is not supported on Windows")
	m.refuses(t, `file.managed: [name: 'C:\refused', win_owner: nobody-at-all]`, "nobody-at-all is not available")
	m.refuses(t, `file.managed: [name: 'C:\refused', win_perms: {Users: {perms: all}}]`, "full_control")
	m.refuses(t, `file.managed: [name: /refused]`, "not an absolute path")
	if m.exists(`C:\refused`) {
		t.Error("a state that was refused made its file")
	}
}

func (m *machine) testRegistry(t *testing.T) {
	const key = `HKLM\SOFTWARE\Brine Test`
	shows := func(key, text string) func() bool {
		return func() bool {
			return strings.Contains(strings.Join(strings.Fields(m.wine("reg", "query", key).Stdout), " "), text)
		}
	}
	lacks := func(key, text string) func() bool { return func() bool { return !shows(key, text)() } }
	for _, c := range [][2]string{
		{`vname: text, vdata: 12`, `text REG_SZ 12`},
		{`vname: text, vdata: 12, vtype: REG_EXPAND_SZ`, `text REG_EXPAND_SZ 12`},
		{`vname: number, vdata: 4294967295, vtype: REG_DWORD`, `number REG_DWORD 0xffffffff`},
		{`vname: list, vdata: [a, b], vtype: REG_MULTI_SZ`, `list REG_MULTI_SZ a\0b`},
		{`vname: bytes, vdata: AB, vtype: REG_BINARY`, `bytes REG_BINARY 4142`},
		{`vdata: unnamed`, `REG_SZ unnamed`},
	} {
		m.converge(t, `reg.present: [name: '`+key+`', `+c[0]+`]`, shows(key, c[1]))
	}
	m.converge(t, `reg.present: [name: '`+key+`', vname: narrow, vdata: x, use_32bit_registry: true]`, shows(`HKLM\SOFTWARE\Wow6432Node\Brine Test`, "narrow REG_SZ x"))
	expect(t, m, false, "reg.value_exists", "HKLM", `SOFTWARE\Brine Test`, "narrow")
	expect(t, m, true, "reg.set_value", "HKLM", `SOFTWARE\Brine Test\a\b`, "wide", "18446744073709551615", "REG_QWORD")
	expect(t, m, struct{ Vdata uint64 }{1<<64 - 1}, "reg.read_value", "HKLM", `SOFTWARE\Brine Test\a\b`, "wide")
	expect(t, m, []struct{ Vname, Vtype string }{{"wide", "REG_QWORD"}}, "reg.list_values", "HKLM", `SOFTWARE\Brine Test\a\b`)
	expect(t, m, []string{"a"}, "reg.list_keys", "HKEY_LOCAL_MACHINE", `SOFTWARE\Brine Test`)
	m.serve(t, "keys.reg", "REGEDIT4\r\n\r\n[HKEY_LOCAL_MACHINE\\SOFTWARE\\Brine Test]\r\n\"imported\"=\"yes\"\r\n")
	expect(t, m, true, "reg.import_file", "salt://keys.reg")
	expect(t, m, struct{ Vdata string }{"yes"}, "reg.read_value", "HKLM", `SOFTWARE\Brine Test`, "imported")

	// Wine keeps the access lists of keys whole, unlike those of files.
	const guarded = `reg.present: [name: '` + key + `\guarded', vname: v, vdata: x, `
	if changes := m.converge(t, guarded+`win_owner: S-1-5-18, win_perms: {Users: {perms: read}, Administrators: {perms: full_control}}]`, shows(key+`\guarded`, "v REG_SZ x")); !strings.Contains(changes, "grant_perms") {
		t.Errorf("the changes are %s", changes)
	}
	if ret := m.apply(t, guarded+`win_perms: {Users: {perms: write}}]`, "test=True"); ret.Result != nil {
		t.Errorf("other permissions were taken for the same: %s", ret.Comment)
	}

	m.converge(t, `reg.absent: [name: '`+key+`', vname: number]`, lacks(key, "number"))
	m.converge(t, `reg.key_absent: [name: '`+key+`']`, lacks(key, "text"))
	m.refuses(t, `reg.key_absent: [name: 'HKLM\SOFTWARE\']`, "too close to the root")
	m.refuses(t, `reg.present: [name: 'HKXX\a']`, "the hive 'HKXX'")
}

func (m *machine) testServices(t *testing.T) {
	runs := func() bool { return strings.Contains(m.wine("net", "start").Stdout, "Print Spooler") }
	starts := func(code string) func() bool {
		return func() bool {
			return strings.Contains(m.wine("reg", "query", `HKLM\SYSTEM\CurrentControlSet\Services\Spooler`, "/v", "Start").Stdout, code)
		}
	}

	m.converge(t, `service.enabled: [name: Spooler]`, starts("0x2"))
	m.converge(t, `service.disabled: [name: Spooler]`, starts("0x4"))
	m.converge(t, `service.running: [name: Spooler]`, runs)
	expect(t, m, true, "service.restart", "Spooler")
	expect(t, m, map[string]bool{"Spooler": true}, "service.status", "Spool*")
	m.converge(t, `service.dead: [name: Spooler]`, func() bool { return !runs() })
	expect(t, m, true, "service.enabled", "brine-agent")
	m.refuses(t, `service.running: [name: missing]`, "not available")
}
