package system

import (
	"strings"
	"testing"
)

// withoutShadowUtils leaves a machine as Alpine is, but for BusyBox itself.
const withoutShadowUtils = "for tool in useradd usermod userdel groupadd groupmod groupdel gpasswd chage chpasswd; do rm $(command -v $tool); done"

func TestUsersComeAndGo(t *testing.T) {
	m := newMachine(t, "useradd")
	m.sh("groupadd -g 2601 ops")
	m.same(m.converge(`ada: {user.present: [uid: 2500, usergroup: true, groups: [ops], optional_groups: [ghosts], home: /srv/homes/ada, shell: /bin/bash,
  fullname: Ada Ł, roomnumber: 7, workphone: "1", homephone: "2", other: "a,b", password: $6$salt$hash, date: 19000, mindays: 0, maxdays: 90, warndays: 3, inactdays: 4, expire: "2040-01-02"]}`),
		`{"name": "ada", "uid": 2500, "gid": 2500, "groups": ["ada", "ops"], "home": "/srv/homes/ada", "shell": "/bin/bash", "passwd": "x",
		"fullname": "Ada Ł", "roomnumber": "7", "workphone": "1", "homephone": "2", "other": "a,b",
		"password": "XXX-REDACTED-XXX", "date": 19000, "maxdays": 90, "warndays": 3, "inactdays": 4, "expire": 25568}`)
	m.expect("getent shadow ada; stat -c %U /srv/homes/ada/.profile", "ada:$6$salt$hash:19000:0:90:3:4:25568:\nada")

	m.converge("twin: {user.present: [uid: 2500, unique: false, gid: 2601, system: true, createhome: false, nologinit: true, password_lock: true, password: $1$a$b]}")
	m.expect("getent passwd twin | cut -d: -f3,4; getent shadow twin | cut -d: -f2; test ! -e /home/twin", "2500:2601\n!$1$a$b")
	m.converge("ops: {user.present: [usergroup: true]}")
	m.expect("id -g ops", "2601")

	for arguments, cause := range map[string]string{
		"groups: [ghosts]":                "ghosts",
		"gid: ghosts":                     "ghosts",
		"uid: many":                       "uid",
		"uid: 2500":                       "2500",
		"fullname: 'Doe, J'":              "comma",
		"expire: soon":                    "expire",
		`password: "x\nroot:$6$own$hash"`: "line break",
		"name: --help":                    "dash",
		"password_lock: false":            "without a password",
	} {
		m.refuse("eve: {user.present: ["+arguments+"]}", cause)
	}

	m.same(m.converge("twin: user.absent"), `{"twin": "removed"}`)
	m.same(m.converge("ada: {user.absent: [purge: true]}"), `{"ada": "removed", "ada group": "removed"}`)
	m.expect("ls /srv/homes", "")
}

func TestUsersChange(t *testing.T) {
	for name, prepare := range map[string]string{"shadow-utils": "", "files": withoutShadowUtils} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, "useradd", "perl")
			m.sh("groupadd -g 2601 ops; groupadd -g 2602 dev; useradd -u 2500 -G ops ada; " + prepare)
			ada := func(arguments string) string { return "ada: {user.present: [" + arguments + "]}" }
			const hash = "getent shadow ada | cut -d: -f2"

			m.same(m.converge(ada("")), `{"home": "/home/ada"}`)
			m.same(m.converge(ada("home: /srv/a/ada, shell: /bin/dash, fullname: A, homephone: 5")), `{"home": "/srv/a/ada", "shell": "/bin/dash", "fullname": "A", "homephone": "5"}`)
			m.expect("getent passwd ada; stat -c '%U %a' /srv/a /srv/a/ada", "ada:x:2500:2500:A,,,5:/srv/a/ada:/bin/dash\nroot 755\nada 755")
			m.same(m.converge(ada("groups: [dev], remove_groups: false")), `{"groups": ["ada", "dev", "ops"]}`)
			m.same(m.converge(ada("groups: [dev]")), `{"groups": ["ada", "dev"]}`)
			m.refuse(ada("gid: ops, shell: /bin/sh"), "allow_gid_change")
			m.refuse(ada("uid: 0, allow_uid_change: true"), "taken by root")
			m.same(m.converge(ada("uid: 2501, gid: ops, allow_uid_change: true, allow_gid_change: true")), `{"uid": 2501, "gid": 2601, "groups": ["dev", "ops"]}`)

			m.same(m.converge(ada("password: $6$a$first, enforce_password: false, date: 0, maxdays: -1")), `{"passwd": "XXX-REDACTED-XXX", "lstchg": 0, "max": -1}`)
			m.settled(ada("password: $6$a$second, enforce_password: false"))
			m.converge(ada("password: $6$a$first, password_lock: true"))
			m.expect("getent shadow ada | cut -d: -f2,3,5", "!$6$a$first:0:")
			m.converge(ada("password_lock: false"))
			m.expect(hash, "$6$a$first")
			m.converge(ada("password: 'open: sesame', hash_password: true"))
			m.expect(`perl -e 'print crypt("open: sesame", $ARGV[0]) eq $ARGV[0]' "$(`+hash+`)"`, "1")
			m.converge(ada("empty_password: true"))
			m.expect(hash, "")

			m.converge("ops: {group.present: [gid: 2700, members: [root, ada]]}")
			m.expect("getent group ops; id -g ada", "ops:x:2700:root,ada\n2700")
			m.expect("stat -c '%a %G' /etc/shadow", "640 shadow")
		})
	}
}

func TestAPasswordHashStaysOutOfSight(t *testing.T) {
	m := newMachine(t, "useradd")
	for _, tool := range []string{"useradd", "usermod", "chpasswd"} {
		m.write("/usr/local/sbin/"+tool, "#!/bin/sh\necho "+tool+" \"$@\" >>/run/commands\nexec /usr/sbin/"+tool+" \"$@\"\n")
	}

	seen := ""
	for _, hash := range []string{"$6$a$SECRET1", "$6$a$SECRET2"} {
		m.write(slsPath, "ada: {user.present: [password: "+hash+"]}")
		seen += m.sh("for test in True False; do brine call -l debug state.apply under_test test=$test; done 2>&1; cat /run/commands")
		m.expect("getent shadow ada | cut -d: -f2", hash)
	}

	if strings.Contains(seen, "SECRET") || !strings.Contains(seen, "chpasswd -e") {
		t.Error(seen)
	}
}

// busyBox stands in for the applets that Debian builds BusyBox without. It notes its command line, and adds or
// removes the name. As in BusyBox 1.36, deluser wants one name, and delgroup takes two for a member and a group.
const busyBox = `#!/bin/sh
echo "$@" >>/run/commands
for name; do :; done
case $1 in
adduser) echo "$name:x:2500:2601::/srv/$name:/bin/sh" >>/etc/passwd ;;
addgroup) echo "$name:x:2602:" >>/etc/group ;;
deluser) [ "$2" = --remove-home ] && shift; [ $# = 2 ] && sed -i "/^$name:/d" /etc/passwd /etc/shadow ;;
delgroup) [ $# = 3 ] || sed -i "/^$name:/d" /etc/group ;;
esac
`

func TestBusyBoxAddsAndRemovesAccounts(t *testing.T) {
	m := newMachine(t, "useradd")
	m.sh("groupadd -g 2601 ops; groupadd spare; useradd old; useradd gone; " + withoutShadowUtils)
	m.write("/usr/local/sbin/busybox", busyBox)
	m.call("user.add", "ada", "uid=2500", "gid=2601", "home=/srv/ada", "createhome=False", "system=True", "fullname=Ada")
	m.call("user.delete", "gone", "remove=True")
	m.call("group.add", "dev", "2602", "system=True")
	m.call("group.delete", "spare")
	m.callFails("needs shadow-utils", "user.rename", "old", "new")
	m.expect("cat /run/commands", "adduser -u 2500 -G ops -h /srv/ada -H -S -D -g Ada ada\ndeluser --remove-home gone\naddgroup -g 2602 -S dev\ndelgroup spare")
	m.sh("touch /etc/passwd+")
	m.callFails("another program", "user.chshell", "old", "/bin/dash")
}

func TestAccountFunctions(t *testing.T) {
	m := newMachine(t, "useradd")
	for _, call := range []string{
		"group.add ops 2601", "group.add dev", "group.chgid dev 2602", "user.add bob uid=2499 gid=ops", "user.rename bob ada", "user.chuid ada 2500", "user.chgid ada dev",
		"user.chshell ada /bin/dash", "user.chhome ada /srv/ada persist=True", "user.chfullname ada Ada", "user.chworkphone ada 12", "user.chgroups ada ops,mail", "user.chgroups ada ops",
		"group.members dev root,bin", "group.deluser dev root", "group.adduser dev sys", "shadow.set_password ada $6$a$b", "shadow.lock_password ada", "shadow.set_date ada 2020-01-01", "shadow.set_expire ada 30000",
	} {
		words := strings.Fields(call)
		m.same(m.call(words[0], words[1:]...), "true")
	}
	m.expect("getent passwd ada; getent group dev; test -e /srv/ada/.profile", "ada:x:2500:2602:Ada,,12:/srv/ada:/bin/dash\ndev:x:2602:bin,sys")
	m.same(m.call("user.list_groups", "ada"), `["dev", "ops"]`)
	m.same(m.call("user.primary_group", "ada"), `"dev"`)
	m.same(m.call("shadow.info", "ada"), `{"name": "ada", "passwd": "!$6$a$b", "lstchg": 18262, "min": 0, "max": 99999, "warn": 7, "inact": -1, "expire": 30000}`)
	m.same(m.call("shadow.gen_password", "Hello world!", "saltstring", "sha256"), `"$5$saltstring$5B8vYYiY.CVt1RlTTf8KbXBH3hsxY/GNooZaBBGWEc5"`)
	m.answersFalse("'bob' does not exist", "shadow.set_password", "bob", "x")

	m.sh("mkdir -p /image/etc; for list in passwd group shadow; do grep ^root: /etc/$list >/image/etc/$list; done")
	m.call("user.add", "guest", "createhome=False", "root=/image")
	m.call("shadow.set_password", "guest", "$6$c$d", "root=/image")
	m.same(m.call("user.list_users", "root=/image"), `["guest", "root"]`)
	m.expect("grep ^guest /image/etc/shadow | cut -d: -f2", "$6$c$d")
	m.same(m.call("user.info", "guest"), "{}")
}

func TestThePrimaryGroupAloneListsNoMember(t *testing.T) {
	m := newMachine(t, "useradd")
	m.sh("groupadd -g 2600 crew")
	m.converge("ada: {user.present: [gid: 2600, groups: [crew]]}")
	m.converge("bob: {user.present: [gid: crew, groups: [crew, daemon]]}")
	m.expect("getent group crew", "crew:x:2600:bob")
}
