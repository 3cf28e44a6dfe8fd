package group

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/brinemesh/brine/internal/builtin/internal/account"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var states = []state.Function{
	{Name: "group.present", Plan: state.With(present), Doc: "Make sure that a group exists."},
	{Name: "group.absent", Plan: state.With(absent), Doc: "Make sure that a group does not exist."},
}

type presentArgs struct {
	nameArgs
	GID       string                 `arg:"gid=None" doc:"its number; None leaves that to the system"`
	System    bool                   `arg:"system=False" doc:"give a new group a number from the system's range"`
	AddUsers  function.Opt[[]string] `arg:"addusers=None" doc:"users who must be in it, beside any others"`
	DelUsers  function.Opt[[]string] `arg:"delusers=None" doc:"users who must not be in it"`
	Members   function.Opt[[]string] `arg:"members=None" doc:"all its users, in place of addusers and delusers"`
	NonUnique bool                   `arg:"non_unique=False" doc:"allow a gid that another group has"`
}

// change is what a group lacks.
type change struct {
	system accounts.System
	args   presentArgs
	// gid is empty if the number may stay.
	gid         string
	join, leave []string
}

func present(c *state.Call, args presentArgs) (state.Plan, error) {
	if err := accounts.CheckName(args.Name); err != nil {
		return state.Plan{}, account.AsArgumentError(err)
	}
	system := account.Machine(&c.Call)
	existing, err := system.Group(args.Name)
	if err != nil {
		return state.Plan{}, err
	}

	group := cmp.Or(existing, &accounts.Group{Name: args.Name, GID: -1})
	needed := change{system: system, args: args}
	needed.gid, err = newGID(system, group, args, c.Test)
	if err != nil {
		return state.Plan{}, err
	}
	needed.join, needed.leave, err = memberChanges(system, group, args)
	if err != nil {
		return state.Plan{}, err
	}

	switch {
	case existing == nil:
		return state.Change("Group "+args.Name+" set to be added", nil, needed.create), nil
	case needed.summary() == "":
		return state.Unchanged("Group " + args.Name + " is present and up to date"), nil
	}
	comment := "The following group attributes are set to be changed:\n" + needed.summary()
	return state.Change(comment, nil, func() (state.Report, error) { return needed.update(existing) }), nil
}

// newGID returns the number that the group must be given, or "".
func newGID(system accounts.System, group *accounts.Group, args presentArgs, test bool) (string, error) {
	if args.GID == "" {
		return "", nil
	}
	id, err := strconv.ParseUint(args.GID, 10, 32)
	if err != nil {
		return "", function.BadArgument("gid must be a whole number, and not negative")
	}
	if int(id) == group.GID {
		return "", nil
	}

	// Under test=True, an earlier state may yet free the number.
	gid := strconv.FormatUint(id, 10)
	holder, err := system.FindGroup(gid)
	if err != nil {
		return "", err
	}
	if holder != nil && !args.NonUnique && !test {
		return "", fmt.Errorf("gid %s is already taken by group %s", gid, holder.Name)
	}
	return gid, nil
}

// memberChanges returns the users who must join the group, and those who must leave it.
func memberChanges(system accounts.System, group *accounts.Group, args presentArgs) (join, leave []string, err error) {
	if args.Members.Set && (args.AddUsers.Set || args.DelUsers.Set) {
		return nil, nil, function.BadArgument("members cannot be used with addusers or delusers")
	}

	// A directory may spell a name otherwise, and only its spelling makes a member.
	wanted, err := system.Canonical(passwd.Users, account.Names(args.Members.Or(args.AddUsers.Value)))
	if err != nil {
		return nil, nil, err
	}
	named := account.Names(args.DelUsers.Value)
	spelt, err := system.Canonical(passwd.Users, named)
	if err != nil {
		return nil, nil, err
	}
	unwanted := slices.Concat(spelt, accounts.Without(named, spelt...))
	if args.Members.Set {
		unwanted = accounts.Without(group.Members, wanted...)
	}

	for _, user := range unwanted {
		if slices.Contains(wanted, user) {
			return nil, nil, fmt.Errorf("%s is in both addusers and delusers", user)
		}
		if slices.Contains(group.Members, user) {
			leave = append(leave, user)
		}
	}
	return accounts.Without(wanted, group.Members...), leave, nil
}

// summary has a line for each attribute that must change.
func (ch change) summary() string {
	text := ""
	if ch.gid != "" {
		text += "gid: " + ch.gid + "\n"
	}
	if len(ch.join) > 0 {
		text += "addusers: " + value.Repr(value.StrList(ch.join)) + "\n"
	}
	if len(ch.leave) > 0 {
		text += "delusers: " + value.Repr(value.StrList(ch.leave)) + "\n"
	}
	return text
}

func (ch change) create() (state.Report, error) {
	name := ch.args.Name
	group := accounts.NewGroup{Name: name, GID: ch.gid, System: ch.args.System, NonUnique: ch.args.NonUnique}
	if err := ch.system.AddGroup(group); err != nil {
		return state.Report{}, err
	}

	// The new group is reported even if some of its members could not be added.
	_, failure := ch.editMembers()
	added, err := ch.system.ExistingGroup(name)
	if err != nil {
		return state.Report{}, cmp.Or(failure, err)
	}
	if failure == nil && ch.gid != "" && ch.gid != strconv.Itoa(added.GID) {
		failure = fmt.Errorf("group %s was given the gid %d, and not %s", name, added.GID, ch.gid)
	}
	return state.Done("New group "+name+" created", describe(added)), failure
}

func (ch change) update(group *accounts.Group) (state.Report, error) {
	if ch.gid != "" {
		if err := ch.system.SetGID(group, ch.gid, ch.args.NonUnique); err != nil {
			return state.Report{}, err
		}
	}
	if failed, err := ch.editMembers(); err != nil {
		return state.Report{Changes: value.NewDict().Set("Failed", failed)}, err
	}

	changes := value.NewDict().Set("Final", value.Str("All changes applied successfully"))
	return state.Done("The following group attributes were changed:\n"+ch.summary(), changes), nil
}

// editMembers makes every change that it can, so that one unknown user keeps nobody else in or out.
// It returns the users for whom it failed, by argument, and the first error.
func (ch change) editMembers() (failed *value.Dict, failure error) {
	failed = value.NewDict()
	editEach := func(argument string, users, join, leave []string) {
		var left []string
		for _, user := range users {
			if err := ch.system.ChangeGroups(user, join, leave); err != nil {
				left = append(left, user)
				failed.Set(argument, value.StrList(left))
				failure = cmp.Or(failure, err)
			}
		}
	}

	group := []string{ch.args.Name}
	editEach("addusers", ch.join, group, nil)
	editEach("delusers", ch.leave, nil, group)
	return failed, failure
}

func absent(c *state.Call, args nameArgs) (state.Plan, error) {
	system, name := account.Machine(&c.Call), args.Name
	group, err := system.Group(name)
	if err != nil {
		return state.Plan{}, err
	}
	if group == nil {
		return state.Unchanged("Group " + name + " is not present"), nil
	}

	return state.Change("Group "+name+" is set for removal", nil, func() (state.Report, error) {
		if err := system.DeleteGroup(name); err != nil {
			return state.Report{}, err
		}
		return state.Done("Removed group "+name, value.NewDict().Set(name, value.Str(""))), nil
	}), nil
}
