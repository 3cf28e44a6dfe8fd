package user

import (
	"cmp"
	"fmt"

	"github.com/brinemesh/brine/internal/builtin/internal/account"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var states = []state.Function{
	{
		Name: "user.present", Plan: state.With(present),
		Doc: "Make sure that a user exists, with these attributes.\n\nWhat is not given is left alone.",
	},
	{Name: "user.absent", Plan: state.With(absent), Doc: "Make sure that a user does not exist."},
}

type presentArgs struct {
	identityArgs
	UserGroup      function.Opt[bool]     `arg:"usergroup=None" doc:"whether the primary group has the user's name"`
	Groups         function.Opt[[]string] `arg:"groups=None" doc:"further groups, which must exist"`
	OptionalGroups []string               `arg:"optional_groups=None" doc:"groups that count only if they exist"`
	RemoveGroups   bool                   `arg:"remove_groups=True" doc:"if groups are given, leave all others"`

	Home       string `arg:"home=None" doc:"the home folder; a change moves no files"`
	CreateHome bool   `arg:"createhome=True" doc:"make the home folder if it is missing"`

	Password        string `arg:"password=None" doc:"the password's hash"`
	HashPassword    bool   `arg:"hash_password=False" doc:"take password as plain text, and hash it"`
	EnforcePassword bool   `arg:"enforce_password=True" doc:"False sets the password only while the user has none"`
	EmptyPassword   bool   `arg:"empty_password=False" doc:"let the user log in without a password"`

	detailArgs
	_ function.Refused `arg:"loginclass=None"`

	Date      string `arg:"date=None" doc:"when the password last changed: YYYY-MM-DD or days since 1970"`
	MinDays   string `arg:"mindays=None" doc:"the days before the password may change again"`
	MaxDays   string `arg:"maxdays=None" doc:"the days after which the password expires"`
	InactDays string `arg:"inactdays=None" doc:"the days for which an expired password can still be changed"`
	WarnDays  string `arg:"warndays=None" doc:"the days of warning before the password expires"`
	Expire    string `arg:"expire=None" doc:"when the account expires: YYYY-MM-DD, days since 1970, or -1 for never"`

	_ function.NoEffect `arg:"win_homedrive=None" doc:"it is for Windows"`
	_ function.NoEffect `arg:"win_profile=None" doc:"it is for Windows"`
	_ function.NoEffect `arg:"win_logonscript=None" doc:"it is for Windows"`
	_ function.NoEffect `arg:"win_description=None" doc:"it is for Windows"`

	NoLogInit      bool               `arg:"nologinit=False" doc:"leave a new user out of lastlog and faillog"`
	AllowUIDChange bool               `arg:"allow_uid_change=False" doc:"let an existing user's uid change"`
	AllowGIDChange bool               `arg:"allow_gid_change=False" doc:"let an existing user's gid change"`
	PasswordLock   function.Opt[bool] `arg:"password_lock=None" doc:"whether the password is kept from being used"`
}

func present(c *state.Call, args presentArgs) (state.Plan, error) {
	g, err := newGoal(c, args)
	if err != nil {
		return state.Plan{}, err
	}
	user, err := g.system.User(args.Name)
	if err != nil {
		return state.Plan{}, err
	}

	if user == nil {
		// What the password steps would refuse must not leave a user half made.
		if _, err := g.wantedHash(accounts.Lock); err != nil {
			return state.Plan{}, err
		}
		return state.Change("User "+args.Name+" set to be added", nil, g.create), nil
	}

	g.user.Name = user.Name // a directory may spell it otherwise
	steps, err := g.stepsFor(user)
	if err != nil {
		return state.Plan{}, err
	}
	if len(steps) == 0 {
		return state.Unchanged("User " + user.Name + " is present and up to date"), nil
	}

	comment := "The following user attributes are set to be changed:\n"
	for _, s := range steps {
		comment += s.key + ": " + value.Text(s.shown) + "\n"
	}
	return state.Change(comment, nil, func() (state.Report, error) { return g.update(steps) }), nil
}

type absentArgs struct {
	nameArgs
	Purge bool `arg:"purge=False" doc:"delete the home too"`
	Force bool `arg:"force=False" doc:"go ahead while the user is logged in"`
}

func absent(c *state.Call, args absentArgs) (state.Plan, error) {
	system, name := account.Machine(&c.Call), args.Name
	user, err := system.User(name)
	if err != nil {
		return state.Plan{}, err
	}
	if user == nil {
		return state.Unchanged("User " + name + " is not present"), nil
	}

	return state.Change("User "+name+" set for removal", nil, func() (state.Report, error) {
		// userdel also fails when the user is gone but the home could not be removed.
		failure := system.DeleteUser(user.Name, args.Purge, args.Force)
		left, err := system.User(name)
		if err != nil || left != nil {
			return state.Report{}, cmp.Or(failure, err, fmt.Errorf("user %s still exists", name))
		}

		// It takes the user's own group along.
		gone, err := missingGroups(system, user.Groups)
		changes := value.NewDict()
		for _, group := range gone {
			changes.Set(group+" group", value.Str("removed"))
		}
		changes.Set(name, value.Str("removed"))
		return state.Done("Removed user "+name, changes), cmp.Or(failure, err)
	}), nil
}
