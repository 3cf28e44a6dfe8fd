package access

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
	"github.com/brinemesh/brine/targeting"
)

func parse(t *testing.T, text string) (grants, error) {
	t.Helper()
	list, err := yaml.Load(text)
	if err != nil {
		t.Fatal(err)
	}
	return parser{targeting.Nodegroups{"fronts": {"L@web1,web2"}, "debian": {"G@os:Debian"}}}.grants(list)
}

func TestGrants(t *testing.T) {
	// A request is where it runs, which is an agent, runner or wheel; then a command line.
	for _, c := range []struct{ grants, allowed, denied string }{
		{`[]`, ``, `web1 test.ping; runner jobs.active; wheel key.list_all`},
		{`['.*']`, `db1 cmd.run reboot`, `runner jobs.active; wheel key.delete`},
		{`[test.ping, 'pkg\..*']`, `db1 test.ping; db1 pkg.install`, `db1 test.echo; db1 mytest.ping; db1 pkgrepo.x`},
		{`[{'web* and not web2': [state.apply]}]`, `web1 state.apply`, `web2 state.apply; db1 state.apply; web1 test.ping; runner state.apply`},
		{`[{N@fronts: test.ping}]`, `web2 test.ping`, `web3 test.ping`},
		{`['test.*', {db1: ['.*']}]`, `web1 test.echo; db1 test.cross_test cmd.run`, `web1 test.cross_test cmd.run`},
		{`['@runner']`, `runner state.orchestrate`, `wheel key.delete; web1 test.ping`},
		{`['@wheels']`, `wheel key.delete`, `runner jobs.active`},
		{`['@jobs']`, `runner jobs.active`, `runner jobsx.active; runner manage.up; web1 jobs.active`},
		{`[{'@runner': [manage.up]}, {'@key': [list]}]`, `runner manage.up; wheel key.list`, `runner manage.down; wheel key.delete; wheel manage.up`},
		{
			`[{'*': [{service.restart: {args: ['nginx\Z']}}, {test.arg: [{args: [null, b], kwargs: {n: '[0-9]'}}, {kwargs: {free: null}}]}]}]`,
			`web1 service.restart nginx; web1 test.arg a b n=1; web1 test.arg free=x`,
			`web1 service.restart sshd; web1 service.restart nginx2; web1 service.restart; web1 service.restart name=nginx; web1 test.arg a b; web1 test.arg a n=1; web1 test.arg a b n=x`,
		},
		{`[{'*': [{cmd.run: []}]}]`, ``, `web1 cmd.run`},
		{`['@role:admin']`, `web1 cmd.run; runner salt.cmd; wheel key.delete`, ``},
		{
			`['@role:viewer']`, `web1 test.ping; web1 grains.items; runner jobs.list_jobs; runner manage.up; wheel key.list_all`,
			`web1 pillar.items; web1 config.get; web1 grains.get_or_set_hash; web1 saltutil.running; runner manage.down; runner cache.pillar; wheel key.accept; wheel config.values`,
		},
	} {
		g, err := parse(t, c.grants)
		if err != nil {
			t.Fatalf("%s: %v", c.grants, err)
		}

		for want, requests := range map[bool]string{true: c.allowed, false: c.denied} {
			for request := range strings.FieldsFuncSeq(requests, func(r rune) bool { return r == ';' }) {
				words := strings.Fields(request)
				asked := call{kind: callKind(words[0]), function: words[1]}
				if asked.kind != asRunner && asked.kind != asWheel {
					asked.kind = onAgents
				}

				asked.args, asked.kwargs = args.Parse(words[2:], nil)
				if got := reaches(g.allowing(asked), words[0]); got != want {
					t.Errorf("%s allows %q: %v", c.grants, request, got)
				}
			}
		}
	}
}

func TestBadGrantsNameTheirCause(t *testing.T) {
	for text, cause := range map[string]string{
		`['*']`:                           "no regular expression",
		`['']`:                            "regular expression",
		`[5]`:                             "neither",
		`['@']`:                           "must be followed",
		`['@role:owner']`:                 "admin and viewer",
		`[{a: [x], b: [y]}]`:              "one target",
		`[{'G@os:Debian': [x]}]`:          "rests on grains",
		`[{'web* or I@a:b': [x]}]`:        "rests on grains",
		`[{'S@10.0.0.0/8': [x]}]`:         "rests on grains",
		`[{N@debian: [x]}]`:               "rests on grains",
		`[{'*': [{x: {arg: [a]}}]}]`:      "under args",
		`[{'*': [{x: {kwargs: [a]}}]}]`:   "under kwargs",
		`[{'*': [{x: {args: ['(']}}]}]`:   "no regular expression",
		`[{'*': [{x: null, y: null}]}]`:   "stand alone",
		`[{'web* and': [test.ping]}, ok]`: "and",
	} {
		if _, err := parse(t, text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", text, err, cause)
		}
	}
}

func TestExternalAuthPicksUsersAndGroups(t *testing.T) {
	table, err := yaml.Load(`ldap: {'^option': x, ann: [own], 'a*': [glob], 'ops%': [group], '*': [rest]}`)
	if err != nil {
		t.Fatal(err)
	}

	p := policy{Access: &config.Access{}}
	p.ExternalAuth, _ = table.(*value.Dict)
	expect := func(want, eauth, user string, groups ...string) {
		t.Helper()
		if got := value.Text(value.NewList(p.externalGrants(eauth, user, groups)...)); got != want {
			t.Errorf("%s in %v gets %s, want %s", user, groups, got, want)
		}
	}

	expect("['own', 'glob', 'group']", "ldap", "ann", "ops")
	expect("['group', 'rest']", "ldap", "bob", "ops")
	expect("['rest']", "ldap", "ops%")
	expect("['rest']", "ldap", "^option")
	expect("[]", "file", "ann")
	expect("['own', 'glob']", "ldap", "ANN")
	p.PermissiveACL = true
	expect("['glob', 'rest']", "ldap", "amy")
}

func TestADirectorysNamesFitInAnyCase(t *testing.T) {
	p := policy{Access: &config.Access{}}
	p.PublisherACLBlacklist = value.NewDict().Set("users", value.StrList([]string{"Ann", "Temp-*", `X\D`}))
	for user, want := range map[string]bool{"ann": true, "ANN": true, "temp-1": true, "xy": true, "x1": false, "anna": false} {
		if p.blacklistsUser("ldap", user) != want || p.blacklistsUser("file", user) {
			t.Errorf("%s is barred: %v by ldap, and %v by file", user, p.blacklistsUser("ldap", user), p.blacklistsUser("file", user))
		}
	}

	for user, want := range map[string]bool{"Ann Lee": true, "Zo\u00eb": true, "\uff41nn": false, "\u0130an": false, "ann\ufe0f": false, "ann ": false} {
		if isPlainName(user) != want {
			t.Errorf("%+q is plain: %v", user, !want)
		}
	}
}
