package system

import "testing"

func TestTimezone(t *testing.T) {
	m := newMachine(t)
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

	m.run("under systemd, with a stand-in for timedatectl", func(m *machine) {
		m.write("/usr/local/bin/timedatectl", "#!/bin/sh\necho \"$@\" >>/run/asked\n")
		m.sh("mkdir -p /run/systemd/system")
		m.call("timezone.set_zone", "Europe/Oslo")
		m.call("timezone.set_hwclock", "localtime")
		m.expect("cat /run/asked", "set-timezone Europe/Oslo\nset-local-rtc true")
	})
}
