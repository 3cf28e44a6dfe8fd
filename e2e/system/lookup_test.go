package system

import (
	"strings"
	"testing"
)

// answersFalse wants a function to return False, to fail by its status, and to log why.
func (m *machine) answersFalse(cause, function string, args ...string) {
	m.t.Helper()
	result := m.brineCall(function, args...)
	if m.returned(result) != "false" || result.Exit == 0 || !strings.Contains(result.Stderr, cause) {
		m.t.Errorf("%s %q gave %+v, want False and %q", function, args, result, cause)
	}
}

func TestNamesThatADirectorySpellsOtherwise(t *testing.T) {
	m := newMachine(t, "useradd", "getent")
	m.sh("groupadd ops; groupadd dev; useradd -m -G ops ada")
	// Like SSSD with Active Directory, it takes a name in any case and answers in lower case.
	m.write("/usr/local/bin/getent", "#!/bin/sh\nexec /usr/bin/getent $(echo \"$@\" | tr A-Z a-z)\n")

	m.settled("Ada: {user.present: [groups: [OPS]]}")
	m.converge("dev: {group.present: [addusers: [Ada]]}")
	m.converge("ops: {group.present: [delusers: [Ada]]}")
	m.expect("id -Gn ada", "ada dev")
	m.converge("AAAA: {ssh_auth.present: [user: Ada, config: /etc/ssh/keys/%u]}")
	m.expect("ls /etc/ssh/keys", "ada")
}

func TestALookUpThatFailsFailsItsState(t *testing.T) {
	m := newMachine(t)
	m.write("/usr/local/bin/getent", "#!/bin/sh\necho out of memory >&2; exit 1\n")

	for _, sls := range []string{
		"ada: user.absent",
		"ops: group.absent",
		"AAAA: {ssh_auth.absent: [user: ada]}",
		"/opt/f: {file.managed: [user: ada]}",
		"/opt/r: {git.present: [user: ada]}",
	} {
		m.refuse(sls, "out of memory")
		m.applyIdle("false", sls, "test=True")
	}
	m.callFails("out of memory", "user.delete", "ada")
}

func TestACommandHasTheGroupsOfItsOwnName(t *testing.T) {
	m := newMachine(t, "useradd")
	m.sh(`for gid in 4001 4002 4003 4004; do groupadd -g $gid g$gid; done
		useradd -u 4001 -g 4001 -G 4003 first; useradd -o -u 4001 -g 4002 -G 4004 second`)

	m.same(m.call("cmd.run", "id -G", "runas=second"), `"4002 4004"`)
}

func TestAToolThatSucceedsAndDoesNothing(t *testing.T) {
	m := newMachine(t, "useradd")
	m.sh("groupadd ops; useradd -m ada")
	m.sh(`for tool in useradd usermod userdel groupadd groupmod groupdel gpasswd chage chpasswd; do
		ln -sf /bin/true $(command -v $tool); done`)

	for _, sls := range []string{
		"bob: user.present",
		"ada: user.absent",
		"ada: {user.present: [shell: /bin/other]}",
		"ada: {user.present: [groups: [ops]]}",
		"ada: {user.present: [password: $6$a$b]}",
		"ada: {user.present: [maxdays: 9]}",
		"dev: group.present",
		"ops: group.absent",
		"ops: {group.present: [gid: 2999]}",
		"ops: {group.present: [members: [ada]]}",
	} {
		got := m.applyOne(sls)
		if got.Result != "false" || !strings.Contains(got.Comment, "reported success") {
			t.Errorf("%s gave %+v", sls, got)
		}
	}
}

func TestAccountFunctionsAnswerFalse(t *testing.T) {
	m := newMachine(t, "useradd")

	m.answersFalse("already exists", "user.add", "root")
	m.answersFalse("does not exist", "user.delete", "nobody-at-all")
	m.answersFalse("does not exist", "user.chgroups", "root", "ghosts")
	m.answersFalse("already taken", "user.chuid", "daemon", "0")
	m.answersFalse("does not exist", "group.chgid", "ghosts", "2999")
	m.answersFalse("does not exist", "group.adduser", "root", "nobody-at-all")
	m.answersFalse("is not in", "shadow.lock_password", "nobody-at-all")
	m.same(m.call("group.deluser", "ghosts", "root"), "true")

	// Salt raises for these too.
	m.callFails("does not exist", "user.chshell", "nobody-at-all", "/bin/sh")
	m.callFails("already exists", "user.rename", "daemon", "root")
	m.refuse("ada: {user.present: [loginclass: staff]}", "loginclass")
}
