package test

import (
	"errors"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/hashes"
	"github.com/brinemesh/brine/internal/lang/value"
)

// workloadFunctions stand in for real jobs: they wait, compute or fail. So most run in a worker, as those do.
var workloadFunctions = []function.Function{
	// The two that sleep are not ReadOnly, since a long job must not run again after a restart.
	{Name: "test.sleep", Run: function.With(sleep), Doc: "Wait for a number of seconds."},
	{Name: "test.rand_sleep", Run: function.With(randSleep), Doc: "Wait for a random number of seconds."},
	{
		Name: "test.fib", Run: function.With(fib), ReadOnly: true,
		Doc: "Return a Fibonacci number and the seconds that it took.",
	},
	{
		Name: "test.collatz", Run: function.With(collatz), ReadOnly: true,
		Doc: "Return a Collatz sequence and the seconds that it took.",
	},
	{
		Name: "test.retcode", Run: function.With(retcode), ReadOnly: true, Where: function.InAgent,
		Doc: "Return True with the given retcode.",
	},
	{Name: "test.exception", Run: function.With(exception), ReadOnly: true, Doc: "Fail as a bug in a function would."},
	{
		Name: "test.raise_exception", Run: function.With(raise), ReadOnly: true,
		Doc: "Fail as the named Python exception would.\n\nReturns False if the name is not an exception's.",
	},
	{
		Name: "test.assertion", Run: function.With(assertion), ReadOnly: true, Where: function.InAgent,
		Doc: "Fail unless the argument is true.",
	},
	{Name: "test.cross_test", Run: function.With(crossTest), Doc: "Call another function."},
	{
		Name: "test.random_hash", Run: function.With(randomHash), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the digest of a random number.",
	},
	{
		Name: "test.rand_str", Run: function.With(randomHash), ReadOnly: true, Where: function.InAgent,
		Doc: "Do the same as test.random_hash.",
	},
}

type sleepArgs struct {
	Length time.Duration `arg:"length" doc:"the seconds to wait"`
}

func sleep(c *function.Call, a sleepArgs) (value.Value, error) {
	if a.Length < 0 {
		return nil, function.BadArgument("the time to wait must not be negative")
	}

	select {
	case <-time.After(a.Length):
		return value.True, nil
	case <-c.Ctx.Done():
		return nil, c.Ctx.Err()
	}
}

type randSleepArgs struct {
	Max int `arg:"max=60" doc:"the most seconds to wait"`
}

func randSleep(c *function.Call, a randSleepArgs) (value.Value, error) {
	return sleep(c, sleepArgs{Length: time.Duration(randomUpTo(a.Max)) * time.Second})
}

// randomUpTo returns a number from zero to the limit, which is included.
func randomUpTo(limit int) uint64 { return rand.Uint64N(uint64(max(limit, 0)) + 1) }

type fibArgs struct {
	Num int `arg:"num" doc:"the number's place in the sequence, counted from 0"`
}

func fib(c *function.Call, a fibArgs) (value.Value, error) {
	if a.Num < 0 {
		return nil, function.BadArgument("argument 'num' must not be negative")
	}

	began := time.Now()
	current, next := big.NewInt(0), big.NewInt(1)
	for range a.Num {
		if err := c.Ctx.Err(); err != nil {
			return nil, err
		}
		current, next = next, current.Add(current, next)
	}
	return value.Tuple{value.FromBig(current), value.Float(time.Since(began).Seconds())}, nil
}

type collatzArgs struct {
	Start int64 `arg:"start" doc:"the first number of the sequence, at least 1"`
}

func collatz(_ *function.Call, a collatzArgs) (value.Value, error) {
	if a.Start < 1 {
		return nil, function.BadArgument("argument 'start' must be at least 1")
	}

	began := time.Now()
	steps, one := value.NewList(), big.NewInt(1)
	for n := big.NewInt(a.Start); n.Cmp(one) != 0; {
		steps.Append(value.FromBig(new(big.Int).Set(n)))
		if n.Bit(0) == 0 {
			n.Rsh(n, 1)
		} else {
			n.Add(n.Mul(n, big.NewInt(3)), one)
		}
	}
	return value.Tuple{steps, value.Float(time.Since(began).Seconds())}, nil
}

type retcodeArgs struct {
	Code int `arg:"code=42" doc:"the job's retcode"`
}

func retcode(c *function.Call, a retcodeArgs) (value.Value, error) {
	c.Retcode = a.Code
	return value.True, nil
}

type exceptionArgs struct {
	Message string `arg:"message=Test Exception" doc:"the text of the failure"`
}

func exception(_ *function.Call, a exceptionArgs) (value.Value, error) { panic(a.Message) }

type raiseArgs struct {
	Name  string   `arg:"name" doc:"the exception, such as TypeError or salt.exceptions.CommandExecutionError"`
	Texts []string `arg:"*args" doc:"the exception's arguments, of which the first is its message"`
	_     function.IgnoredKeywords
}

func raise(_ *function.Call, a raiseArgs) (value.Value, error) {
	var message string
	if len(a.Texts) > 0 {
		message = a.Texts[0]
	}

	// Salt reports its own exceptions as errors, and any other as a crash.
	switch {
	case !strings.HasSuffix(a.Name, "Error") && !strings.HasSuffix(a.Name, "Exception"):
		return value.False, nil
	case strings.HasPrefix(a.Name, "salt.exceptions."):
		return nil, errors.New(message)
	}
	panic(a.Name + ": " + message)
}

type assertionArgs struct {
	Assertion bool `arg:"assertion" doc:"the value that must be true"`
}

func assertion(_ *function.Call, a assertionArgs) (value.Value, error) {
	if !a.Assertion {
		return nil, errors.New("AssertionError")
	}
	return value.None, nil
}

type crossTestArgs struct {
	Func  string        `arg:"func" doc:"the function to call"`
	Items []value.Value `arg:"args=None" doc:"its positional arguments"`
}

func crossTest(c *function.Call, a crossTestArgs) (value.Value, error) {
	return c.Invoke(a.Func, a.Items, nil)
}

type randomHashArgs struct {
	Size     int                  `arg:"size=9999999999" doc:"the largest that the number may be"`
	HashType function.Opt[string] `arg:"hash_type=None" doc:"the digest to use, in place of the hash_type setting"`
}

func randomHash(c *function.Call, a randomHashArgs) (value.Value, error) {
	number := strconv.FormatUint(randomUpTo(a.Size), 10)
	digest, err := hashes.Sum(a.HashType.Or(c.Env.Settings.HashType), strings.NewReader(number))
	if err != nil {
		return nil, function.BadArgument("hash_type must be %s", hashes.Names("or"))
	}
	return value.Str(digest), nil
}
