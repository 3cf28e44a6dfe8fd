package file

import (
	"fmt"
	"path/filepath"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// statePath returns the path that a state's name gives, which must be absolute.
func statePath(c *state.Call, name string) (string, error) {
	path := expand(&c.Call, name)
	if !filepath.IsAbs(path) {
		return "", fmt.Errorf("the name '%s' is not an absolute path", path)
	}
	return path, nil
}

func unchanged(format string, args ...any) (state.Plan, error) {
	return state.Unchanged(fmt.Sprintf(format, args...)), nil
}

func refuse(format string, args ...any) (state.Plan, error) {
	return state.Plan{}, fmt.Errorf(format, args...)
}

// step is a change that either happens whole or fails.
type step struct {
	// will and predicted are the comment and the changes that a test reports.
	will      string
	predicted *value.Dict
	// did and made are those of a real run.
	did  string
	made *value.Dict
}

// by returns the plan in which apply makes the change.
func (s step) by(apply func() error) (state.Plan, error) {
	return state.Change(s.will, s.predicted, func() (state.Report, error) {
		if err := apply(); err != nil {
			return state.Report{}, err
		}
		return state.Done(s.did, s.made), nil
	}), nil
}

// change returns changes with one entry.
func change(key, text string) *value.Dict { return value.NewDict().Set(key, value.Str(text)) }

// statePath is the function of that name, for a state that also has such arguments to check.
func (a unixArgs) statePath(c *state.Call, name string) (string, error) {
	path, err := statePath(c, name)
	if err != nil {
		return "", err
	}
	return path, a.check(c)
}

// statePerms returns the owners and the mode that a state gives. See requireOwners for accounts that are missing.
func statePerms(c *state.Call, owners Owners, mode value.Value) (fileops.Perms, error) {
	perms, err := owners.Perms(c.Ctx, mode)
	if err != nil {
		return fileops.Perms{}, err
	}
	return perms, requireOwners(c, perms)
}

// requireOwners fails if an account is missing, except in a test, where an earlier state may add it.
func requireOwners(c *state.Call, perms fileops.Perms) error {
	if c.Test {
		return nil
	}
	return perms.Check()
}

// isTest reports whether the job runs under test=True, which a few functions heed.
func isTest(c *function.Call) bool { return c.Env.Settings.Test }

// succeeded is the return of a function that says only that it worked.
func succeeded(err error) (value.Value, error) { return value.Bool(err == nil), err }

// outcome is the return of a function that reports as a state does.
func outcome(result value.Value, comment string) *value.Dict {
	return value.NewDict().Set("result", result).Set("comment", value.Str(comment))
}
