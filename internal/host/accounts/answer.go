package accounts

import (
	"errors"
	"fmt"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

// refusal says that the accounts are not as a change needs them, or that the change did not take.
type refusal struct{ error }

func refusef(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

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
	_, refused := errors.AsType[refusal](err)
	switch {
	case toolFailed:
		c.Retcode = function.RetcodeFailed
	case refused:
		c.Retcode = ifRefused
	default:
		return value.Bool(err == nil), err
	}

	c.Env.Log.Error().Msg(err.Error())
	return value.False, nil
}
