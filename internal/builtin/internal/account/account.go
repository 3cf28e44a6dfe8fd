// Package account holds what the modules user, group and shadow share: Salt's arguments and answers around package
// accounts.
package account

import (
	"errors"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Readable lists the platforms on which accounts can be described. Only Linux's can be changed.
var Readable = []string{"linux", "freebsd"}

// Machine returns the machine's own accounts.
func Machine(c *function.Call) accounts.System { return RootArg{}.System(c) }

// RootArg is the argument by which a function works on another system's accounts.
type RootArg struct {
	Root string `arg:"root=None" doc:"a folder whose etc holds the accounts, in place of the machine's"`
}

// System returns the accounts that the argument means.
func (arg RootArg) System(c *function.Call) accounts.System {
	return accounts.New(c.Ctx, arg.Root, c.LockDir())
}

// ListArgs are the arguments of a function that describes all accounts of a kind.
type ListArgs struct {
	_ function.NoEffect `arg:"refresh=False" doc:"nothing is cached"`
	RootArg
}

// Rename gives a parameter another name and doc, for functions that differ in nothing else.
func Rename(from, to, doc string) function.Option {
	return func(signature *function.Signature) {
		at := slices.IndexFunc(signature.Params, func(p function.Param) bool { return p.Name == from })
		signature.Params[at].Name, signature.Params[at].Doc = to, doc
	}
}

// Names returns the names in a list, each item of which may hold several between commas.
func Names(items []string) []string { return value.CommaTexts(value.Str(strings.Join(items, ","))) }

// AsArgumentError turns an *accounts.InvalidError into a *function.ArgumentError, and returns any other as it is.
func AsArgumentError(err error) error {
	if invalid, ok := errors.AsType[*accounts.InvalidError](err); ok {
		return &function.ArgumentError{Reason: invalid.Reason}
	}
	return err
}

// Answer returns the outcome of a change as Salt's functions do: True, or False if the system would not make it,
// so that a template can go on. The call then fails by its retcode, and the log says why.
// A bad argument, a missing tool and a look-up that fails remain errors.
func Answer(c *function.Call, err error) (value.Value, error) {
	return answer(c, err, function.RetcodeFailed)
}

// SoftAnswer is Answer where Salt runs no tool for an account that it does not find, and so leaves the retcode at 0.
func SoftAnswer(c *function.Call, err error) (value.Value, error) {
	return answer(c, err, function.RetcodeSoftFailure)
}

func answer(c *function.Call, err error, ifRefused int) (value.Value, error) {
	_, toolFailed := errors.AsType[*systool.ExitError](err)
	_, refused := errors.AsType[*accounts.RefusedError](err)
	switch {
	case toolFailed:
		c.Retcode = function.RetcodeFailed
	case refused:
		c.Retcode = ifRefused
	default:
		return value.Bool(err == nil), AsArgumentError(err)
	}

	c.Env.Log.Error().Err(err).Msg("an account was not changed")
	return value.False, nil
}
