package user

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

// missingHome is Salt's key for a home that must be made.
const missingHome = "homeDoesNotExist"

// attributeSteps returns the changes to a user's entry, home and groups.
func (g *goal) attributeSteps(user *accounts.User) ([]step, error) {
	system, name, wanted := g.system, user.Name, g.user
	var steps []step
	add := func(key, shown string, apply func() error) { steps = append(steps, step{key, value.Str(shown), apply}) }

	if wanted.UID != "" && wanted.UID != strconv.Itoa(user.UID) {
		if !g.args.AllowUIDChange {
			return nil, errIDChange("uid", user.UID, wanted.UID)
		}
		add("uid", wanted.UID, func() error { return system.SetUID(name, wanted.UID, wanted.NonUnique) })
	}

	oldPrimary, primary, err := g.primaryGroups(user)
	if err != nil {
		return nil, err
	}
	if primary.GID != user.GID {
		if !g.args.AllowGIDChange {
			return nil, errIDChange("gid", user.GID, primary.Name)
		}
		add("gid", primary.Name, func() error { return system.SetPrimaryGroup(name, primary.Name) })
	}

	home := cmp.Or(wanted.Home, user.Home)
	if home != user.Home {
		add("home", home, func() error { return system.SetHome(name, home, false) })
	}
	if wanted.MakeHome && home != "" && !fileops.Exists(home) {
		add(missingHome, home, g.makeHome)
	}

	if wanted.Shell != "" && wanted.Shell != user.Shell {
		add("shell", wanted.Shell, func() error { return system.SetShell(name, wanted.Shell) })
	}
	return slices.Concat(steps, g.gecosSteps(user), g.groupSteps(user, oldPrimary, primary)), nil
}

func errIDChange(id string, from int, to string) error {
	return fmt.Errorf("changing the %s from %d to %s needs allow_%[1]s_change, as files keep their old owner", id, from, to)
}

// gecosSteps returns a step for each part of the comment field that differs.
func (g *goal) gecosSteps(user *accounts.User) []step {
	var steps []step
	gecos := user.Gecos
	for i, part := range g.args.gecos() {
		if !part.Set || part.Value == gecos[i] {
			continue
		}

		// Each step writes the whole field, with the changes of the steps before it.
		gecos[i] = part.Value
		soFar := gecos
		apply := func() error { return g.system.SetGecos(user.Name, soFar) }
		steps = append(steps, step{accounts.GecosKeys[i], value.Str(part.Value), apply})
	}
	return steps
}

// groupSteps returns the step that changes the user's further groups, if any differ.
func (g *goal) groupSteps(user *accounts.User, oldPrimary, primary *accounts.Group) []step {
	current, wanted := user.Groups, g.user.Groups
	if !slices.Contains(oldPrimary.Members, user.Name) {
		current = accounts.Without(current, oldPrimary.Name)
	}

	join := accounts.Without(accounts.Without(wanted, primary.Name), current...)
	var leave []string
	if g.args.RemoveGroups && (g.args.Groups.Set || len(wanted) > 0) {
		leave = accounts.Without(accounts.Without(current, primary.Name, user.Name), wanted...)
	}
	if len(join)+len(leave) == 0 {
		return nil
	}

	apply := func() error { return g.system.ChangeGroups(user.Name, join, leave) }
	return []step{{"groups", value.StrList(wanted), apply}}
}

// primaryGroups returns the user's primary group as it is, and as it should be.
func (g *goal) primaryGroups(user *accounts.User) (current, wanted *accounts.Group, err error) {
	current, err = g.system.FindGroup(strconv.Itoa(user.GID))
	if err != nil {
		return nil, nil, err
	}
	current = cmp.Or(current, &accounts.Group{GID: user.GID})

	wanted, err = g.otherPrimaryGroup(user)
	return current, cmp.Or(wanted, current), err
}

// otherPrimaryGroup returns the primary group that the goal names, or nil if the user's own will do.
func (g *goal) otherPrimaryGroup(user *accounts.User) (*accounts.Group, error) {
	gid := g.user.GID
	if gid == "" && g.user.OwnGroup {
		return g.system.Group(user.Name)
	}
	if gid == "" || gid == strconv.Itoa(user.GID) {
		return nil, nil
	}

	group, err := g.system.FindGroup(gid)
	switch {
	case err != nil || group != nil:
		return group, err
	case g.call.Test: // an earlier state may add it
		return &accounts.Group{Name: gid, GID: -1}, nil
	}
	return nil, fmt.Errorf("group '%s' does not exist", gid)
}

// makeHome reads the user afresh, since earlier steps may have changed the home and the ids.
func (g *goal) makeHome() error {
	user, err := g.system.ExistingUser(g.user.Name)
	if err != nil {
		return err
	}
	return fileops.MakeHome(user.Home, fileops.OwnedBy(user.UID, user.GID, 0o755))
}
