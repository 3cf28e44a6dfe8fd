package system

import "testing"

func TestTimezone(t *testing.T) {
	m := newMachine(t, "/usr/share/zoneinfo/Asia/Tokyo")
	m.write("/etc/timezone", "Etc/UTC\n")
	m.write("/etc/adjtime", "0.1 5 0.0\n5\nLOCAL\n")
	m.same(m.converge(`Asia/Tokyo: {timezone.system: [utc: false]}`), `{"timezone": "Asia/Tokyo"}`)
	m.expect("env -u TZ date +%z; cat /etc/timezone", "+0900\nAsia/Tokyo")
	m.same(m.call("timezone.get_zone"), `"Asia/Tokyo"`)
	m.same(m.call("timezone.get_zonecode"), `"JST"`)
	m.same(m.converge(`Asia/Tokyo: timezone.system`), `{"utc": true}`)
	m.expect("cat /etc/adjtime", "0.1 5 0.0\n5\nUTC")
	m.refuse(`Mars/Olympus: timezone.system`, "no time zone")
	m.refuse(`zone.tab: timezone.system`, "no time zone")
}

func TestTimezoneUnderSystemdWithoutDBus(t *testing.T) {
	m := newMachine(t, "/usr/share/zoneinfo/Asia/Tokyo")
	m.bootSystemd()
	m.write("/etc/adjtime", "0.0 0 0.0\n0\nLOCAL\n")
	m.expect("command -v timedatectl >/dev/null && ! timedatectl 2>/dev/null && echo no bus", "no bus")

	got := m.applyOne("Europe/Oslo: timezone.system")
	m.same(got.Result, "true")
	m.expect("readlink /etc/localtime; tail -n1 /etc/adjtime", "/usr/share/zoneinfo/Europe/Oslo\nUTC")
}
