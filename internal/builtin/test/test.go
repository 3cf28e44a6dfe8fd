// Package test holds the functions for trying out an agent.
package test

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"math/big"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/builtin/sys"
	"github.com/brinemesh/brine/internal/daemon/version"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{Name: "test.ping", ReadOnly: true, OldRun: ping, Doc: "Return True, to show that the agent answers. A proxy agent asks its device."},
	{Name: "test.true", ReadOnly: true, OldRun: constant(value.True), Doc: "Return True."},
	{Name: "test.false", ReadOnly: true, OldRun: constant(value.False), Doc: "Return False."},
	{Name: "test.echo", Params: "text", ReadOnly: true, OldRun: echo("text"), Doc: "Return the argument."},
	{Name: "test.outputter", Params: "data", ReadOnly: true, OldRun: echo("data"), Doc: "Return the argument, to try an outputter on it."},
	{Name: "test.arg", Params: "*args, **kwargs(are returned)", ReadOnly: true, OldRun: arg, Doc: "Return the arguments as they arrived."},
	{Name: "test.arg_clean", Params: "*args, **kwargs(are returned)", ReadOnly: true, OldRun: argClean, Doc: "Return the arguments, less the keywords that start with two underscores."},
	{Name: "test.arg_type", Params: "*args, **kwargs(are returned)", ReadOnly: true, OldRun: argType, Doc: "Return the type of each argument."},
	{Name: "test.arg_repr", Params: "*args, **kwargs(are returned)", ReadOnly: true, OldRun: argRepr, Doc: "Return the arguments as Python would print them."},
	{Name: "test.kwarg", Params: "**kwargs(are returned)", ReadOnly: true, OldRun: kwarg, Doc: "Return the keyword arguments."},
	// The sleepers stand in for long jobs, so they must not run again after a restart.
	{Name: "test.sleep", Params: "length:float", OldRun: sleep, Doc: "Wait for a number of seconds."},
	{Name: "test.rand_sleep", Params: "max:int=60", OldRun: randSleep, Doc: "Wait for a random number of seconds, up to max."},
	{Name: "test.fib", Params: "num:int", ReadOnly: true, OldRun: fib, Doc: "Return a Fibonacci number and the seconds that it took."},
	{Name: "test.collatz", Params: "start:int", ReadOnly: true, OldRun: collatz, Doc: "Return a Collatz sequence and the seconds that it took."},
	{Name: "test.retcode", Params: "code:int=42", ReadOnly: true, OldRun: retcode, Doc: "Return True with the given retcode."},
	{Name: "test.exception", Params: "message:str='Test Exception'", ReadOnly: true, OldRun: exception, Doc: "Fail as a bug in a function would."},
	{Name: "test.raise_exception", Params: "name:str, *args, **kwargs", ReadOnly: true, OldRun: raise, Doc: "Fail as the named Python exception would.\n\nReturns False if the name is not an exception's."},
	{Name: "test.assertion", Params: "assertion:bool", ReadOnly: true, OldRun: assertion, Doc: "Fail unless the argument is true."},
	{Name: "test.stack", ReadOnly: true, OldRun: text(func() string { return string(debug.Stack()) }), Doc: "Return the job's call stack."},
	{Name: "test.version", ReadOnly: true, OldRun: constant(value.Str(version.Salt)), Doc: "Return the Salt version that brine follows."},
	{Name: "test.versions", ReadOnly: true, OldRun: text(version.Report), Doc: "Do the same as test.versions_report."},
	{Name: "test.versions_report", ReadOnly: true, OldRun: text(version.Report), Doc: "Return the versions of brine and its parts as text."},
	{Name: "test.versions_information", ReadOnly: true, OldRun: versions, Doc: "Return the versions of brine and its parts."},
	{Name: "test.conf_test", ReadOnly: true, OldRun: confTest, Doc: "Return the setting test.foo."},
	{Name: "test.get_opts", ReadOnly: true, OldRun: opts, Doc: "Return the settings."},
	{Name: "test.opts_pkg", ReadOnly: true, OldRun: optsWithGrains, Doc: "Return the settings with the grains."},
	{Name: "test.cross_test", Params: "func:str, args:list=None", OldRun: crossTest, Doc: "Call another function."},
	{Name: "test.random_hash", Params: hashParams, ReadOnly: true, OldRun: randomHash, Doc: "Return the digest of a random number up to size."},
	{Name: "test.rand_str", Params: hashParams, ReadOnly: true, OldRun: randomHash, Doc: "Do the same as test.random_hash."},
	{Name: "test.provider", Params: "module:str", ReadOnly: true, OldRun: provider, Doc: "Return the name of the file that provides a module in Salt, or empty text if the agent lacks the module."},
	{Name: "test.providers", ReadOnly: true, OldRun: providers, Doc: "Return the agent's modules by provider."},
}

const hashParams = "size:int=9999999999, hash_type:str=None"

type run = func(*function.Call) (value.Value, error)

func constant(v value.Value) run { return func(*function.Call) (value.Value, error) { return v, nil } }

func text(get func() string) run {
	return func(*function.Call) (value.Value, error) { return value.Str(get()), nil }
}

func echo(name string) run {
	return func(c *function.Call) (value.Value, error) { return c.Value(name), nil }
}

func arguments(args, kwargs value.Value) (value.Value, error) {
	return value.NewDict().Set("args", args).Set("kwargs", kwargs), nil
}

func arg(c *function.Call) (value.Value, error) { return arguments(value.Tuple(c.Rest), c.Keywords()) }

func kwarg(c *function.Call) (value.Value, error) { return c.Keywords(), nil }

func argClean(c *function.Call) (value.Value, error) {
	for _, key := range c.Extra.Keys() {
		if strings.HasPrefix(value.Text(key), "__") {
			c.Extra.Delete(key)
		}
	}
	return arguments(value.Tuple(c.Rest), c.Extra)
}

func argType(c *function.Call) (value.Value, error) {
	class := func(v value.Value) value.Value { return value.Str("<class '" + v.TypeName() + "'>") }
	args, kwargs := value.NewList(), value.NewDict()
	for _, v := range c.Rest {
		args.Append(class(v))
	}
	for key, v := range c.Keywords().All() {
		kwargs.Set(value.Text(key), class(v))
	}
	return arguments(args, kwargs)
}

func argRepr(c *function.Call) (value.Value, error) {
	return arguments(value.Str(value.Repr(value.Tuple(c.Rest))), value.Str(value.Repr(c.Keywords())))
}

func sleep(c *function.Call) (value.Value, error) { return pause(c, c.Seconds("length")) }

func randSleep(c *function.Call) (value.Value, error) {
	return pause(c, time.Duration(rand.Uint64N(uint64(max(c.Int("max"), 0))+1))*time.Second)
}

func pause(c *function.Call, length time.Duration) (value.Value, error) {
	if length < 0 {
		return nil, function.BadArgument("the time to wait must not be negative")
	}
	select {
	case <-time.After(length):
		return value.True, nil
	case <-c.Ctx.Done():
		return nil, c.Ctx.Err()
	}
}

func fib(c *function.Call) (value.Value, error) {
	if c.Int("num") < 0 {
		return nil, function.BadArgument("argument 'num' must not be negative")
	}
	began, current, next := time.Now(), big.NewInt(0), big.NewInt(1)
	for range c.Int("num") {
		if err := c.Ctx.Err(); err != nil {
			return nil, err
		}
		current, next = next, current.Add(current, next)
	}
	return value.Tuple{value.FromBig(current), value.Float(time.Since(began).Seconds())}, nil
}

func collatz(c *function.Call) (value.Value, error) {
	if c.Int("start") < 1 {
		return nil, function.BadArgument("argument 'start' must be at least 1")
	}
	began, steps, one := time.Now(), value.NewList(), big.NewInt(1)
	for n := big.NewInt(int64(c.Int("start"))); n.Cmp(one) != 0; {
		steps.Append(value.FromBig(new(big.Int).Set(n)))
		if n.Bit(0) == 0 {
			n.Rsh(n, 1)
		} else {
			n.Add(n.Mul(n, big.NewInt(3)), one)
		}
	}
	return value.Tuple{steps, value.Float(time.Since(began).Seconds())}, nil
}

func retcode(c *function.Call) (value.Value, error) {
	c.Retcode = c.Int("code")
	return value.True, nil
}

func exception(c *function.Call) (value.Value, error) { panic(c.Str("message")) }

func raise(c *function.Call) (value.Value, error) {
	name, message := c.Str("name"), ""
	if len(c.Rest) > 0 {
		message = value.Text(c.Rest[0])
	}
	switch {
	case !strings.HasSuffix(name, "Error") && !strings.HasSuffix(name, "Exception"):
		return value.False, nil
	case strings.HasPrefix(name, "salt.exceptions."):
		return nil, errors.New(message)
	}
	panic(name + ": " + message)
}

func assertion(c *function.Call) (value.Value, error) {
	if !c.Bool("assertion") {
		return nil, errors.New("AssertionError")
	}
	return value.None, nil
}

func versions(*function.Call) (value.Value, error) { return version.Information(), nil }

func confTest(c *function.Call) (value.Value, error) {
	if v, ok := c.Env.Opts.Get("test.foo"); ok {
		return value.Clone(v), nil
	}
	return value.Str("unconfigured"), nil
}

func opts(c *function.Call) (value.Value, error) { return value.Clone(c.Env.Opts), nil }

func optsWithGrains(c *function.Call) (value.Value, error) {
	return value.Clone(c.Env.Opts.Copy().Set("grains", c.Env.Grains.All())), nil
}

func crossTest(c *function.Call) (value.Value, error) {
	return c.Invoke(c.Str("func"), c.List("args"), nil)
}

func randomHash(c *function.Call) (value.Value, error) {
	name := "sha256"
	if c.Has("hash_type") {
		name = c.Str("hash_type")
	} else if configured, ok := c.Env.Opts.Get("hash_type"); ok {
		name = value.Text(configured)
	}
	newHash, ok := map[string]func() hash.Hash{
		"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
	}[name]
	if !ok {
		return nil, function.BadArgument("hash_type must be md5, sha1, sha224, sha256, sha384 or sha512")
	}
	digest := newHash()
	fmt.Fprint(digest, rand.Uint64N(uint64(max(c.Int("size"), 0))+1))
	return value.Str(hex.EncodeToString(digest.Sum(nil))), nil
}

func moduleNames(c *function.Call) []string {
	names := c.Env.Functions.Names()
	for i, fun := range names {
		names[i], _, _ = strings.Cut(fun, ".")
	}
	return slices.Compact(names)
}

func providers(c *function.Call) (value.Value, error) {
	modules := value.NewDict()
	for _, name := range moduleNames(c) {
		modules.Set(sys.Provider(c, name), value.Str(name))
	}
	return modules, nil
}

func provider(c *function.Call) (value.Value, error) {
	if !slices.Contains(moduleNames(c), c.Str("module")) {
		return value.Str(""), nil
	}
	return value.Str(sys.Provider(c, c.Str("module"))), nil
}

func ping(c *function.Call) (value.Value, error) {
	if c.Env.Device == nil {
		return value.True, nil
	}
	answer, err := c.Env.Device.Call(c, "ping", nil, nil)
	if err == nil && !value.Truth(answer) {
		c.Retcode = function.RetcodeFailed
	}
	return answer, err
}
