package system

import "testing"

func TestGroups(t *testing.T) {
	m := newMachine(t, "groupadd")
	m.same(m.converge("ops: {group.present: [gid: 2601, members: [bin, sys]]}"), `{"name": "ops", "passwd": "x", "gid": 2601, "members": ["bin", "sys"]}`)
	m.same(m.converge("ops: {group.present: [gid: 2602, addusers: [mail], delusers: [bin, nobody]]}"), `{"Final": "All changes applied successfully"}`)
	m.expect("getent group ops", "ops:x:2602:sys,mail")
	m.converge("ops: {group.present: [members: []]}")
	m.refuse("dev: {group.present: [gid: 2602]}", "taken by group ops")
	m.refuse("dev: {group.present: [members: [bin], addusers: [sys]]}", "members cannot be used with")
	m.refuse("dev: {group.present: [addusers: [bin], delusers: [bin]]}", "both")
	m.converge("dev: {group.present: [gid: 2602, non_unique: true]}")
	m.converge("daemons: {group.present: [system: true]}")
	m.expect("(($(getent group daemons | cut -d: -f3) < 1000)); getent group ops dev", "ops:x:2602:\ndev:x:2602:")

	partly := m.applyOne("ops: {group.present: [members: [ghost, bin]]}")
	m.same(`[`+partly.Result+`,`+partly.Changes+`]`, `[false, {"Failed": {"addusers": ["ghost"]}}]`)
	m.expect("getent group ops", "ops:x:2602:bin")

	m.same(m.converge("ops: group.absent"), `{"ops": ""}`)
	m.refuse("root: group.absent", "primary group")
}
