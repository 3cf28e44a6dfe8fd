package ssh

import (
	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/host/sshkeys"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

func userIsMissing(c *state.Call) bool {
	if c.Str("user") == "" {
		return false
	}
	user, err := accounts.Of(&c.Call).User(c.Str("user"))
	return user == nil && err == nil
}

func hostPresent(c *state.Call) (state.Plan, error) {
	name := c.Str("name")
	if c.Test && userIsMissing(c) { // an earlier state may add the user
		_, err := sshkeys.HostOf(&c.Call, name)
		return state.Change("The key of "+name+" is set to be saved", nil, nil), err
	}
	host, file, stored, err := sshkeys.Lookup(&c.Call, name)
	if err != nil {
		return state.Plan{}, err
	}
	if host.HasUnusableKey() {
		c.Warn("The key of %s is not valid base64, so ssh will not use it.", name)
	}
	// An earlier state may also start the host, so under test=True it need not answer.
	needed, err := host.Needed(c.Ctx, stored)
	if err != nil && !c.Test {
		return state.Plan{}, err
	} else if len(needed) == 0 && host.StatusAmong(stored) == sshkeys.Exists {
		return state.Unchanged(name + " is already in " + file.Path), nil
	}
	return state.Change("The key of "+name+" is set to be saved to "+file.Path, nil, func() (state.Report, error) {
		changes, err := host.Store(file, stored, needed)
		return state.Done("The key of "+name+" was saved to "+file.Path, changes), err
	}), nil
}

func hostAbsent(c *state.Call) (state.Plan, error) {
	name := c.Str("name")
	gone := state.Unchanged(name + " is already absent")
	if userIsMissing(c) {
		return gone, nil
	}
	host, file, stored, err := sshkeys.Lookup(&c.Call, name)
	if len(stored) == 0 {
		return gone, err
	}
	old, err := sshkeys.DescribeEntries(stored, "")
	return state.Change(name+" is set to be removed from "+file.Path, nil, func() (state.Report, error) {
		if err := file.Remove(host); err != nil {
			return state.Report{}, err
		}
		return state.Done(name+" was removed from "+file.Path, value.NewDict().Set("old", old).Set("new", value.None)), nil
	}), err
}
