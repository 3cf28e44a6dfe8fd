package winacl

import (
	"slices"
	"testing"

	"github.com/brinemesh/brine/internal/lang/value"
)

func named(name string) account { return account{"S-" + name, name} }

func perms(name string, rights value.Value) *value.Dict {
	return value.NewDict().Set(name, value.NewDict().Set("perms", rights))
}

func TestRevise(t *testing.T) {
	const everything = toFiles | toContainers
	var (
		users   = entry{account: named("users"), rights: 0x1200A9, inheritance: everything}
		guest   = entry{account: named("guest"), rights: 0x120089}
		web     = entry{account: named("web"), rights: 0x1301BF, inheritance: everything}
		notWeb  = entry{account: named("web"), deny: true, rights: 0x10002, inheritance: everything}
		passed  = entry{account: users.account, rights: users.rights, inheritance: everything, inherited: true}
		had     = list{owner: named("admin"), entries: []entry{guest, passed}}
		granted = perms("web", value.Str("modify"))
	)

	for name, c := range map[string]struct {
		args    Arguments
		entries []entry
		changes string
	}{
		"a grant keeps the others": {
			Arguments{Owner: "web", Grant: granted, Inherit: true},
			[]entry{guest, web},
			"{'owner': 'web', 'grant_perms': {'web': {'permissions': 'modify'}}}",
		},
		"a denial goes first": {
			Arguments{Deny: perms("web", value.StrList([]string{"delete", "write_data"})), Inherit: true},
			[]entry{notWeb, guest},
			"{'deny_perms': {'web': {'permissions': ['delete', 'write_data']}}}",
		},
		"without inheritance, entries are copied": {Arguments{}, []entry{guest, users}, "{'inheritance': False}"},
		"a reset leaves only what is asked for": {
			Arguments{Grant: granted, Reset: true},
			[]entry{web},
			"{'inheritance': False, 'remove_perms': {'guest': {'grant': {'permissions': 'read'}}, " +
				"'users': {'grant': {'permissions': 'read_execute'}}}, " +
				"'grant_perms': {'web': {'permissions': 'modify'}}}",
		},
	} {
		wanted, err := parse(Folder, c.args, func(name string) (account, error) { return named(name), nil })
		if err != nil {
			t.Fatal(err)
		}

		revised, changes := wanted.revise(had)
		if !slices.Equal(revised.entries, c.entries) || value.Text(changes) != c.changes {
			t.Errorf("%s: got %v, with %s", name, revised.entries, value.Text(changes))
		}
		if _, again := wanted.revise(revised); again.Len() > 0 {
			t.Errorf("%s: a second run changes %s", name, value.Text(again))
		}
	}
}
