package user

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/account"
	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// goal is what user.present asks for, checked and with its groups looked up.
type goal struct {
	call   *state.Call
	args   presentArgs
	system accounts.System
	user   accounts.NewUser
	ages   []wantedAge
}

type wantedAge struct {
	age  accounts.Age
	days int
}

// step is one change to an existing user.
type step struct {
	// key names the argument behind it, and shown is its value as a report may give it.
	key   string
	shown value.Value
	apply func() error
}

func newGoal(c *state.Call, args presentArgs) (*goal, error) {
	user, err := completeUser(accounts.NewUser{
		Home: args.Home, MakeHome: args.CreateHome, NoLogInit: args.NoLogInit,
		OwnGroup: args.UserGroup.Or(false), NoOwnGroup: !args.UserGroup.Or(true),
	}, args.identityArgs, args.detailArgs)
	if err != nil {
		return nil, err
	}
	ages, err := args.ages()
	if err != nil {
		return nil, err
	}

	g := &goal{call: c, args: args, system: account.Machine(&c.Call), user: user, ages: ages}
	if err := g.refuseShadowOverride(); err != nil {
		return nil, err
	}
	g.user.Groups, err = g.wantedGroups()
	return g, err
}

// ages returns the counts of days that are given.
func (args presentArgs) ages() ([]wantedAge, error) {
	texts := [...]string{
		accounts.LastChange: args.Date, accounts.MinDays: args.MinDays, accounts.MaxDays: args.MaxDays,
		accounts.WarnDays: args.WarnDays, accounts.InactiveDays: args.InactDays, accounts.Expiry: args.Expire,
	}

	var ages []wantedAge
	for i, text := range texts {
		// Salt takes an expiry of 0 as not given, and formulas rely on that.
		age := accounts.Age(i)
		if text == "" || age == accounts.Expiry && text == "0" {
			continue
		}

		days, err := account.ParseAge(age, text)
		if err != nil {
			return nil, err
		}
		ages = append(ages, wantedAge{age, days})
	}
	return ages, nil
}

// wantedGroups returns the sorted names of the user's further groups.
func (g *goal) wantedGroups() ([]string, error) {
	// Under test=True, an earlier state may yet add a group.
	required := account.Names(g.args.Groups.Value)
	missing, err := missingGroups(g.system, required)
	if err != nil {
		return nil, err
	}
	if len(missing) > 0 && !g.call.Test {
		return nil, fmt.Errorf("these groups are not present: %s", strings.Join(missing, ", "))
	}

	optional := account.Names(g.args.OptionalGroups)
	missing, err = missingGroups(g.system, optional)
	if err != nil {
		return nil, err
	}

	groups, err := g.system.Canonical(passwd.Groups, append(required, accounts.Without(optional, missing...)...))
	slices.Sort(groups)
	return slices.Compact(groups), err
}

func missingGroups(system accounts.System, names []string) ([]string, error) {
	var missing []string
	for _, name := range names {
		group, err := system.Group(name)
		if err != nil {
			return nil, err
		}
		if group == nil {
			missing = append(missing, name)
		}
	}
	return missing, nil
}

// stepsFor returns all that keeps an existing user from the goal.
func (g *goal) stepsFor(user *accounts.User) ([]step, error) {
	steps, err := g.attributeSteps(user)
	if err != nil {
		return nil, err
	}

	shadowSteps, err := g.shadowSteps()
	return append(steps, shadowSteps...), err
}
