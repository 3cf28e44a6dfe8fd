package system

import (
	"strings"
	"testing"
)

// The agent runs as ada, who can neither write to /etc nor signal root's processes.
func TestAnAgentWithoutRootWorksThroughSudo(t *testing.T) {
	m := newMachine(t, "useradd", "setpriv", "pgrep", "python3")
	m.unpack("sudo", "sudo")
	m.write("/play/c/master", "root_dir: /play/c\ninterface: 127.0.0.1\nauto_accept: true\nfile_roots: {base: [/play/salt]}\npillar_roots: {base: [/play/pillar]}")
	m.write("/play/c/master.d/store.conf", "ext_pillar: [cmd_yaml: 'cat /play/store']\nsecret_ext_pillars: [cmd_yaml]")
	m.write("/home/ada/minion", "root_dir: /home/ada\nid: web1\nmaster: 127.0.0.1\nsudo_user: root\ndisable_modules: [disk]\nenable_fqdns_grains: false\nacceptance_wait_time: 1")
	m.write("/play/store", "token: barracuda")
	m.write("/play/pillar/top.sls", "base: {'*': [data]}")
	m.write("/play/pillar/data.sls", "word: hush")
	m.write("/play/salt/note", "{{ pillar.word }} {{ grains.role }}")
	m.write("/play/salt/site.sls", "/etc/note: {file.managed: [source: 'salt://note', template: jinja]}\nbeat: {schedule.present: [function: test.ping, hours: 1]}")
	m.write("/play/salt/use.sls", "'echo {{ pillar.token }} | tee /etc/used': cmd.run")
	m.write("/play/salt/_modules/who.py", "import os\ndef uid():\n    return os.getuid()\n")
	m.sh(`useradd -M ada; chown -R ada /home/ada; chmod 755 / /run; install -m 755 "$(command -v brine)" /usr/bin/brine-agent
		echo 'Defaults !fqdn' >/etc/sudoers; chmod 440 /etc/sudoers`)
	m.box.Start("brine", "controller", "-c", "/play/c")
	m.box.Start("setpriv", "--reuid=ada", "--regid=ada", "--clear-groups", "/usr/bin/brine-agent", "agent", "-c", "/home/ada")
	const exec = "brine -c /play/c exec web1 --out=newline_values_only "
	m.await(exec + "saltutil.running >/dev/null 2>&1")

	if refused := m.sh(exec + "cmd.run whoami || true"); !strings.Contains(refused, "through sudo") || !strings.Contains(refused, "sudo:") {
		t.Errorf("without a rule in sudoers: %s", refused)
	}
	m.sh("echo 'ada ALL=(root) NOPASSWD: /usr/bin/brine-agent sudo-executor' >>/etc/sudoers")
	m.expect(exec+"cmd.run whoami --module-executors='[direct_call]'", "root")
	m.expect(exec+"test.retcode 7 --retcode-passthrough >/dev/null 2>&1 || echo $?", "7")
	m.sh(exec + "grains.setval role web; " + exec + "state.apply site")
	m.expect("cat /etc/note /home/ada/grains", "hush webrole: web")
	if got := m.sh("brine -c /play/c exec web1 state.apply use"); strings.Contains(got, "barracuda") {
		t.Errorf("a secret is in the result:\n%s", got)
	}
	m.expect("cat /etc/used", "barracuda")
	m.expect(exec+"schedule.list | grep -c test.ping", "1")
	m.expect(exec+"mine.send test.ping >/dev/null; "+exec+"mine.get web1 test.ping", "{'web1': True}")
	m.expect(exec+"disk.usage 2>&1 | grep -c 'disable_modules rules out'", "1")
	m.expect(exec+"saltutil.sync_modules; "+exec+"who.uid", "modules.who\n0")

	for _, ending := range []string{"kill_job", "term_job"} {
		started := strings.Fields(m.sh(exec + `cmd.run 'trap "" TERM; sleep 987; true' stdin=needle --async`))
		m.await("pgrep -xf 'sleep 987' >/dev/null")
		m.expect("pgrep -cf 'n[e]edle' || true", "0")
		m.sh(exec + "saltutil." + ending + " " + started[len(started)-1])
		m.await("! pgrep -xf 'sleep 987' >/dev/null")
		m.await("brine -c /play/c run jobs.lookup_jid " + started[len(started)-1] + " | grep -q 'was killed'")
	}
}
