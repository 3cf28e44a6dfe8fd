package ssh

import (
	"github.com/brinemesh/brine/internal/builtin/internal/account"
	"github.com/brinemesh/brine/internal/host/sshkeys"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// isMissing reports whether a user is named, and is known not to exist.
func isMissing(c *state.Call, name string) bool {
	if name == "" {
		return false
	}
	user, err := account.Machine(&c.Call).User(name)
	return err == nil && user == nil
}

type hostPresentArgs struct {
	Name string `arg:"name" doc:"the host's name or address"`
	ownerArgs
	storeArgs
}

func hostPresent(c *state.Call, args hostPresentArgs) (state.Plan, error) {
	host, err := args.host(args.Name)
	if err != nil {
		return state.Plan{}, err
	}
	subject := "The key of " + args.Name
	if c.Test && isMissing(c, args.User) { // an earlier state may add the user
		return state.Change(subject+" is set to be saved", nil, nil), nil
	}

	known, err := lookUp(&c.Call, host, args.User, args.Config)
	if err != nil {
		return state.Plan{}, err
	}

	// Salt stores such keys, and formulas' examples have them.
	if (sshkeys.Key{Data: args.Key}).Malformed() {
		c.Warn("The key of %s is not valid base64, so ssh will not use it.", args.Name)
	}

	// An earlier state may also start the host, so under test=True it need not answer.
	needed, err := host.Needed(c.Ctx, known.stored)
	if err != nil && !c.Test {
		return state.Plan{}, err
	}
	if len(needed) == 0 && host.StatusAmong(known.stored) == sshkeys.Exists {
		return state.Unchanged(args.Name + " is already in " + known.file.Path), nil
	}

	return state.Change(subject+" is set to be saved to "+known.file.Path, nil, func() (state.Report, error) {
		changes, err := known.store(c.Ctx, needed)
		return state.Done(subject+" was saved to "+known.file.Path, changes), err
	}), nil
}

type hostAbsentArgs struct {
	Name string `arg:"name" doc:"the host's name or address, or [host]:port for one on another port"`
	ownerArgs
	knownFileArgs
}

func hostAbsent(c *state.Call, args hostAbsentArgs) (state.Plan, error) {
	gone := state.Unchanged(args.Name + " is already absent")
	if isMissing(c, args.User) {
		return gone, nil
	}

	host, err := checkedHost(sshkeys.Host{Name: args.Name}, hashArgs{})
	if err != nil {
		return state.Plan{}, err
	}
	known, err := lookUp(&c.Call, host, args.User, args.Config)
	if err != nil {
		return state.Plan{}, err
	}
	if len(known.stored) == 0 {
		return gone, nil
	}

	return state.Change(args.Name+" is set to be removed from "+known.file.Path, nil, func() (state.Report, error) {
		if err := known.file.Remove(c.Ctx, host); err != nil {
			return state.Report{}, err
		}
		changes := value.NewDict().Set("old", describeEntries(known.stored, host.Hasher)).Set("new", value.None)
		return state.Done(args.Name+" was removed from "+known.file.Path, changes), nil
	}), nil
}
