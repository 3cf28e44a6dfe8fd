package user

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/account"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// create adds the user. It reports the new user even if a later step fails.
func (g *goal) create() (state.Report, error) {
	if err := g.system.AddUser(g.user); err != nil {
		return state.Report{}, err
	}
	failure := g.correctDefaults()
	user, err := g.system.ExistingUser(g.user.Name)
	if err != nil {
		return state.Report{}, cmp.Or(failure, err)
	}

	report := state.Done("New user "+user.Name+" created", describe(user))
	if !g.user.MakeHome {
		report.Changes.Set("home", value.Str(""))
	}
	if failure != nil {
		return report, failure
	}

	steps, err := g.shadowSteps()
	if err != nil {
		return report, err
	}
	for _, s := range steps {
		if err := s.apply(); err != nil {
			return report, err
		}
		report.Changes.Set(s.key, s.shown)
	}
	return report, g.confirm()
}

// correctDefaults undoes what the system gives a new user against the goal, such as further groups.
func (g *goal) correctDefaults() error {
	user, err := g.system.ExistingUser(g.user.Name)
	if err != nil {
		return err
	}
	steps, err := g.attributeSteps(user)
	if err != nil {
		return err
	}

	for _, s := range steps {
		if err := s.apply(); err != nil {
			return err
		}
	}
	return nil
}

// update changes an existing user. It reports what differs afterwards, also when a step fails.
func (g *goal) update(steps []step) (state.Report, error) {
	before, err := g.snapshot()
	if err != nil {
		return state.Report{}, err
	}

	report := state.Done("Updated user "+g.user.Name, value.NewDict())
	failure := g.applyAll(steps, report.Changes)

	after, err := g.snapshot()
	if err != nil {
		return report, cmp.Or(failure, err)
	}
	for key, now := range after.All() {
		name := value.Text(key)
		switch {
		case value.Equal(now, before.At(name)):
		case name == "passwd":
			report.Changes.Set(name, redacted)
		default:
			report.Changes.Set(name, now)
		}
	}
	return report, failure
}

// applyAll applies steps until one fails. It adds to changes what no snapshot shows: a home that was made.
func (g *goal) applyAll(steps []step, changes *value.Dict) error {
	for _, s := range steps {
		if err := s.apply(); err != nil {
			return err
		}
		if s.key == missingHome {
			changes.Set("home", s.shown)
		}
	}
	return g.confirm()
}

// snapshot describes the user, with the shadow entry if the state concerns that.
func (g *goal) snapshot() (*value.Dict, error) {
	user, err := g.system.ExistingUser(g.user.Name)
	if err != nil {
		return nil, err
	}
	if !g.concernsShadow() {
		return describe(user), nil
	}

	shadow, err := g.system.ExistingShadow(user.Name)
	if err != nil {
		return nil, err
	}
	return describe(user).Update(account.DescribeShadow(shadow)), nil
}

// confirm looks again, and fails if anything is left to change.
func (g *goal) confirm() error {
	user, err := g.system.ExistingUser(g.user.Name)
	if err != nil {
		return err
	}
	steps, err := g.stepsFor(user)
	if err != nil || len(steps) == 0 {
		return err
	}

	var keys []string
	for _, s := range steps {
		keys = append(keys, s.key)
	}
	return fmt.Errorf("these attributes of user %s are still not as asked: %s", user.Name, strings.Join(keys, ", "))
}
