package shadow

import (
	"github.com/brinemesh/brine/internal/builtin/internal/account"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{
		Name: "shadow.info", Run: function.With(info), ReadOnly: true,
		Doc: "Return a user's password hash and its ageing. For an unknown user every field is empty.",
	},
	{
		Name: "shadow.list_users", Run: function.With(listUsers), ReadOnly: true,
		Doc: "List the users that have a shadow entry.",
	},
	{
		Name: "shadow.default_hash", Run: function.Plain(defaultHash), ReadOnly: true,
		Doc: "Return the hash of a user who has no password yet.",
	},
	{Name: "shadow.gen_password", Run: function.With(generate), ReadOnly: true, Doc: "Return a password's hash."},
	{Name: "shadow.set_password", Run: function.With(setPassword), Doc: "Give a user a password hash."},
	{Name: "shadow.del_password", Run: function.With(deletePassword), Doc: "Make a user's password empty."},
	{Name: "shadow.lock_password", Run: setLock(true), Doc: "Keep a user's password from being used."},
	{
		Name: "shadow.unlock_password", Run: setLock(false),
		Doc: "Let a user's password be used again. It returns False if that would leave the password empty.",
	},
	{
		Name: "shadow.set_date", Run: setAge(accounts.LastChange, "YYYY-MM-DD or days since 1970; 0 forces a change"),
		Doc: "Set when a password last changed.",
	},
	{
		Name: "shadow.set_mindays", Run: setAge(accounts.MinDays, daysDoc),
		Doc: "Set the days before a password may change again.",
	},
	{
		Name: "shadow.set_maxdays", Run: setAge(accounts.MaxDays, daysDoc),
		Doc: "Set the days after which a password expires.",
	},
	{
		Name: "shadow.set_warndays", Run: setAge(accounts.WarnDays, daysDoc),
		Doc: "Set the days of warning before a password expires.",
	},
	{
		Name: "shadow.set_inactdays", Run: setAge(accounts.InactiveDays, daysDoc),
		Doc: "Set the days for which an expired password can still be changed.",
	},
	{
		Name: "shadow.set_expire", Run: setAge(accounts.Expiry, "YYYY-MM-DD, days since 1970, or -1 for never"),
		Doc: "Set when an account expires.",
	},
}

const daysDoc = "the number of days, or -1 to clear it"

type userArgs struct {
	Name string `arg:"name" doc:"the user"`
	account.RootArg
}

func info(c *function.Call, args userArgs) (value.Value, error) {
	shadow, err := args.System(c).Shadow(args.Name)
	return account.DescribeShadow(shadow), err
}

func listUsers(c *function.Call, args account.RootArg) (value.Value, error) {
	names, err := args.System(c).Names(passwd.Shadows)
	return value.StrList(names), err
}

func defaultHash(*function.Call) (value.Value, error) { return value.Str(accounts.Lock), nil }

type generateArgs struct {
	Password  string `arg:"password" doc:"the password, as plain text"`
	CryptSalt string `arg:"crypt_salt=None" doc:"the salt, in place of a random one"`
	Algorithm string `arg:"algorithm=sha512" doc:"sha512, sha256 or md5"`
}

func generate(c *function.Call, args generateArgs) (value.Value, error) {
	salt := value.None
	if args.CryptSalt != "" {
		salt = value.Str(args.CryptSalt)
	}
	return c.Invoke("random.shadow_hash", []value.Value{salt, value.Str(args.Password), value.Str(args.Algorithm)}, nil)
}

type setPasswordArgs struct {
	Name     string               `arg:"name" doc:"the user"`
	Password function.Opt[string] `arg:"password" doc:"the hash, such as shadow.gen_password returns"`

	_ function.NoEffect `arg:"use_usermod=False" doc:"the hash always goes by standard input, which ps does not show"`
	account.RootArg
}

func setPassword(c *function.Call, args setPasswordArgs) (value.Value, error) {
	if !args.Password.Set {
		return value.None, function.BadArgument("password cannot be None; shadow.del_password makes one empty")
	}
	return account.SoftAnswer(c, args.System(c).SetHash(args.Name, args.Password.Value))
}

func deletePassword(c *function.Call, args userArgs) (value.Value, error) {
	return account.SoftAnswer(c, args.System(c).SetHash(args.Name, ""))
}

func setLock(locked bool) function.Handler {
	return function.With(func(c *function.Call, args userArgs) (value.Value, error) {
		return account.SoftAnswer(c, args.System(c).SetLock(args.Name, locked))
	})
}

type ageArgs struct {
	Name string `arg:"name" doc:"the user"`
	// Each function has its own name and doc for Days.
	Days string `arg:"days"`
	account.RootArg
}

func setAge(age accounts.Age, doc string) function.Handler {
	return function.With(func(c *function.Call, args ageArgs) (value.Value, error) {
		days, err := account.ParseAge(age, args.Days)
		if err != nil {
			return value.None, err
		}
		return account.SoftAnswer(c, args.System(c).SetAge(args.Name, age, days))
	}, account.Rename("days", account.AgeArgument(age), doc))
}
