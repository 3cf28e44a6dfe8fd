// Package shadow describes and changes passwords and their ageing.
package shadow

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/lang/value"
)

const userParams = "name:str, root:str=None"

var functions = []function.Function{
	{Name: "shadow.info", Params: userParams, Platforms: function.Linux, ReadOnly: true, OldRun: info, Doc: "Return a user's password hash and its ageing. For an unknown user every field is empty."},
	{Name: "shadow.list_users", Params: "root:str=None", Platforms: function.Linux, ReadOnly: true, OldRun: listUsers, Doc: "List the users that have a shadow entry."},
	{Name: "shadow.default_hash", Platforms: function.Linux, ReadOnly: true, OldRun: defaultHash, Doc: "Return the hash of a user who has no password yet."},
	{Name: "shadow.gen_password", Params: "password:str, crypt_salt:str=None, algorithm:str='sha512'", Platforms: function.Linux, ReadOnly: true, OldRun: generate,
		Doc: "Return a password's hash, with sha512, sha256 or md5."},
	{Name: "shadow.set_password", Params: "name:str, password:str, ~use_usermod=False(the hash is always passed on standard input, where no list of processes shows it), root:str=None",
		Platforms: function.Linux, OldRun: setPassword, Doc: "Give a user a password hash."},
	{Name: "shadow.del_password", Params: userParams, Platforms: function.Linux, OldRun: deletePassword, Doc: "Make a user's password empty."},
	{Name: "shadow.lock_password", Params: userParams, Platforms: function.Linux, OldRun: setLock(true), Doc: "Keep a user's password from being used."},
	{Name: "shadow.unlock_password", Params: userParams, Platforms: function.Linux, OldRun: setLock(false), Doc: "Let a user's password be used again. It returns False if that would leave the password empty."},
	ageFunction("date", "Set when a password last changed: YYYY-MM-DD or days since 1970. 0 forces a change."),
	ageFunction("mindays", "Set the days before a password may change again."),
	ageFunction("maxdays", "Set the days after which a password expires."),
	ageFunction("warndays", "Set the days of warning before a password expires."),
	ageFunction("inactdays", "Set the days for which an expired password can still be changed."),
	ageFunction("expire", "Set when an account expires: YYYY-MM-DD, days since 1970, or -1 for never."),
}

func info(c *function.Call) (value.Value, error) {
	shadow, err := accounts.Of(c).Shadow(c.Str("name"))
	return shadow.Describe(), err
}

func listUsers(c *function.Call) (value.Value, error) {
	names, err := accounts.Of(c).Names(passwd.Shadows)
	return value.StrList(names), err
}

func defaultHash(*function.Call) (value.Value, error) { return value.Str(accounts.Lock), nil }

func generate(c *function.Call) (value.Value, error) {
	return c.Invoke("random.shadow_hash", []value.Value{c.Value("crypt_salt"), value.Str(c.Str("password")), c.Value("algorithm")}, nil)
}

func setPassword(c *function.Call) (value.Value, error) {
	if !c.Has("password") {
		return value.None, function.BadArgument("password cannot be None; shadow.del_password makes one empty")
	}
	return accounts.SoftAnswer(c, accounts.Of(c).SetHash(c.Str("name"), c.Str("password")))
}

func deletePassword(c *function.Call) (value.Value, error) {
	return accounts.SoftAnswer(c, accounts.Of(c).SetHash(c.Str("name"), ""))
}

func setLock(locked bool) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		return accounts.SoftAnswer(c, accounts.Of(c).SetLock(c.Str("name"), locked))
	}
}

func ageFunction(param, doc string) function.Function {
	fun := function.Function{Name: "shadow.set_" + param, Params: "name:str, " + param + ":str, root:str=None", Platforms: function.Linux, Doc: doc}
	for _, age := range accounts.Ages {
		if age.Param == param {
			fun.OldRun = func(c *function.Call) (value.Value, error) {
				days, err := age.Parse(c.Str(param))
				if err != nil {
					return value.None, err
				}
				return accounts.SoftAnswer(c, accounts.Of(c).SetAge(c.Str("name"), age, days))
			}
		}
	}
	return fun
}
