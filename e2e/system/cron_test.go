package system

import "testing"

func TestCron(t *testing.T) {
	m := newMachine(t, "crontab")
	const mark = "# Lines below here are managed by Salt, do not edit\n"
	m.sh("echo '1 1 * * * by hand' | crontab -")
	m.same(m.converge(`"echo  a=b": {cron.present: [minute: 5, comment: "two\nlines"]}`), `{"root": "echo  a=b"}`)
	m.converge(`boot: {cron.present: [special: "@reboot", identifier: start]}`)
	m.converge(`first: {cron.present: [identifier: job, hour: "*/2"]}`)
	m.converge(`second: {cron.present: [identifier: job, dayweek: MON, commented: true]}`)
	m.converge(`MAILTO: {cron.env_present: [value: ops]}`)
	m.converge(`MAILTO: {cron.env_present: [value: ""]}`)
	m.expect("crontab -l", "1 1 * * * by hand\n"+mark+"MAILTO=\"\"\n# two\n# lines SALT_CRON_IDENTIFIER:echo  a=b\n5 * * * * echo  a=b\n"+
		"# SALT_CRON_IDENTIFIER:job\n#DISABLED#* * * * mon second\n# SALT_CRON_IDENTIFIER:start\n@reboot boot")
	m.same(m.call("cron.get_entry", "root", "start"), `{"spec": "@reboot", "cmd": "boot", "identifier": "start", "comment": "", "commented": false}`)

	m.converge(`any: {cron.absent: [identifier: job]}`)
	m.converge(`"echo  a=b": cron.absent`)
	m.converge(`boot: {cron.absent: [special: "@reboot", identifier: start]}`)
	m.converge(`MAILTO: cron.env_absent`)
	m.same(m.call("cron.list_tab", "root"), `{"pre": ["1 1 * * * by hand"], "crons": [], "special": [], "env": []}`)

	m.run("absent takes every line of a job, whenever it runs", func(m *machine) {
		m.write("/opt/tab", mark+"# SALT_CRON_IDENTIFIER:job\n@daily job\n1 * * * * job\n@daily other\n")
		m.sh("crontab -u bin /opt/tab")
		m.settled(`job: {cron.absent: [user: bin, special: "@hourly"]}`)
		m.converge(`job: {cron.absent: [user: bin]}`)
		m.expect("crontab -u bin -l", mark+"@daily other")
	})
	m.run("a drawn time stays", func(m *machine) {
		m.converge(`drawn: {cron.present: [user: daemon, minute: random, hour: "3:4"]}`)
		m.expect(`crontab -u daemon -l | grep -Ec '^[0-9]+ [34] \* \* \* drawn$'`, "1")
	})
	m.run("bad input", func(m *machine) {
		m.ignore("/var/spool/cron/crontabs") // crontab drafts a file there
		before := m.sh("crontab -l")
		m.refuse(`x: {cron.present: [minute: 99]}`, "bad minute")
		m.refuse(`"a\n* * * * * b": cron.present`, "one line")
		m.refuse(`x: {cron.present: [minute: "PATH=/tmp"]}`, "cannot hold =")
		m.refuse(`x: {cron.present: [comment: "SALT_CRON_IDENTIFIER:job"]}`, "would make the job another")
		m.refuse(`x: {cron.present: [user: ghost]}`, "no such user")
		m.applyIdle("null", `x: {cron.present: [user: ghost]}`, "test=True")
		m.expect("crontab -l", before)
	})
	m.run("a whole file", func(m *machine) {
		m.ignore("/tmp")
		m.write("/srv/salt/tab", "0 {{ hour }} * * * nightly\r\n") // cron would take a CR for part of the command
		m.converge(`salt://tab: {cron.file: [user: daemon, template: jinja, context: {hour: 4}]}`)
		m.expect("crontab -u daemon -l", "0 4 * * * nightly")
	})
}
