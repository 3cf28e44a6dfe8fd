package user

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{
	{Name: "user.present", Platforms: function.Linux, OldPlan: present,
		Params: "name:str, uid:str=None, gid:str=None, usergroup:bool=None, groups:list=None, optional_groups:list=None, remove_groups:bool=True, home:str=None, createhome:bool=True, " +
			"password:str=None, hash_password:bool=False, enforce_password:bool=True, empty_password:bool=False, shell:str=None, unique:bool=True, system:bool=False, " +
			"fullname:str=None, roomnumber:str=None, workphone:str=None, homephone:str=None, other:str=None, !loginclass=None, " +
			"date:str=None, mindays:str=None, maxdays:str=None, inactdays:str=None, warndays:str=None, expire:str=None, " +
			"~win_homedrive=None(it is for Windows), ~win_profile=None(it is for Windows), " +
			"~win_logonscript=None(it is for Windows), ~win_description=None(it is for Windows), " +
			"nologinit:bool=False, allow_uid_change:bool=False, allow_gid_change:bool=False, password_lock:bool=None",
		Doc: "Make sure that a user exists, with these attributes.\n\n" +
			"What is not given is left alone. groups must exist, and optional_groups count only if they do; with remove_groups the user leaves all others. " +
			"password is a hash, or with hash_password plain text. enforce_password=False sets it only while the user has none. " +
			"An existing user's uid and gid change only with allow_uid_change and allow_gid_change."},
	{Name: "user.absent", Params: "name:str, purge:bool=False, force:bool=False", Platforms: function.Linux, OldPlan: absent,
		Doc: "Make sure that a user does not exist.\n\npurge deletes the home too, and force goes ahead while the user is logged in."},
}

// wish is what user.present asks for.
type wish struct {
	*state.Call
	system accounts.System
	user   accounts.NewUser
	// days holds the ageing that is asked for, by its place in accounts.Ages.
	days map[int]int
}

// step is one change to an existing user.
type step struct {
	// key names the argument behind it, and shown is its value as a report may give it.
	key   string
	shown value.Value
	apply func() error
}

func present(c *state.Call) (state.Plan, error) {
	w, err := readWish(c)
	if err != nil {
		return state.Plan{}, err
	}
	name := w.user.Name
	user, err := w.system.User(name)
	if err != nil {
		return state.Plan{}, err
	} else if user == nil {
		// What the password steps would refuse must not leave a user half made.
		_, err := w.wantedHash(accounts.Lock)
		return state.Change("User "+name+" set to be added", nil, w.create), err
	}

	name = user.Name // a directory may spell it otherwise
	w.user.Name = name
	steps, err := w.stepsFor(user)
	if len(steps) == 0 || err != nil {
		return state.Unchanged("User " + name + " is present and up to date"), err
	}
	comment := "The following user attributes are set to be changed:\n"
	for _, s := range steps {
		comment += s.key + ": " + value.Text(s.shown) + "\n"
	}
	return state.Change(comment, nil, func() (state.Report, error) { return w.update(steps) }), nil
}

func (w *wish) stepsFor(user *accounts.User) ([]step, error) {
	steps, err := w.attributeSteps(user)
	if err != nil {
		return nil, err
	}
	passwordSteps, err := w.shadowSteps()
	return append(steps, passwordSteps...), err
}

// confirm looks again, and fails if anything is left to change.
func (w *wish) confirm() error {
	user, err := w.system.ExistingUser(w.user.Name)
	if err != nil {
		return err
	}
	steps, err := w.stepsFor(user)
	if len(steps) == 0 || err != nil {
		return err
	}

	var keys []string
	for _, s := range steps {
		keys = append(keys, s.key)
	}
	return fmt.Errorf("these attributes of user %s are still not as asked: %s", user.Name, strings.Join(keys, ", "))
}

func readWish(c *state.Call) (w *wish, err error) {
	w = &wish{Call: c, system: accounts.Of(&c.Call), days: map[int]int{}}
	if w.user, err = accounts.NewUserOf(&c.Call); err != nil {
		return nil, err
	}
	for i, age := range accounts.Ages {
		// Salt takes an expiry of 0 as not given, and formulas rely on that.
		if text := c.Str(age.Param); text != "" && (age.Param != "expire" || text != "0") {
			if w.days[i], err = age.Parse(text); err != nil {
				return nil, err
			}
		}
	}
	missing, err := missingGroups(w.system, w.user.Groups)
	if err != nil {
		return nil, err
	} else if len(missing) > 0 && !c.Test {
		return nil, fmt.Errorf("these groups are not present: %s", strings.Join(missing, ", "))
	}
	optional := accounts.SplitNames(c.Strings("optional_groups"))
	missing, err = missingGroups(w.system, optional)
	if err != nil {
		return nil, err
	}
	w.user.Groups, err = w.system.Spell(passwd.Groups, append(w.user.Groups, accounts.Without(optional, missing...)...))
	slices.Sort(w.user.Groups)
	w.user.Groups = slices.Compact(w.user.Groups)
	return w, err
}

func missingGroups(system accounts.System, names []string) (missing []string, err error) {
	for _, name := range names {
		if group, err := system.Group(name); err != nil {
			return nil, err
		} else if group == nil {
			missing = append(missing, name)
		}
	}
	return missing, nil
}

func (w *wish) create() (state.Report, error) {
	if err := w.system.AddUser(w.user); err != nil {
		return state.Report{}, err
	}
	user, err := w.completeNewUser()
	if user == nil {
		return state.Report{}, err
	}

	report := state.Done("New user "+user.Name+" created", user.Describe())
	if !w.user.MakeHome {
		report.Changes.Set("home", value.Str(""))
	}
	if err != nil {
		return report, err
	}

	steps, err := w.shadowSteps()
	if err != nil {
		return report, err
	}
	for _, s := range steps {
		if err := s.apply(); err != nil {
			return report, err
		}
		report.Changes.Set(s.key, s.shown)
	}
	return report, w.confirm()
}

// completeNewUser undoes what the system's defaults add against the wish, such as further groups.
// Unless the user cannot be read, it returns the user even with an error.
func (w *wish) completeNewUser() (*accounts.User, error) {
	user, err := w.system.ExistingUser(w.user.Name)
	if err != nil {
		return nil, err
	}
	steps, err := w.attributeSteps(user)
	if len(steps) == 0 || err != nil {
		return user, err
	}

	for _, s := range steps {
		if err := s.apply(); err != nil {
			return user, err
		}
	}
	return w.system.ExistingUser(w.user.Name)
}

// update reports what differs afterwards, also when a step fails.
func (w *wish) update(steps []step) (state.Report, error) {
	before, err := w.snapshot()
	if err != nil {
		return state.Report{}, err
	}
	report := state.Done("Updated user "+w.user.Name, value.NewDict())
	for _, s := range steps {
		if err = s.apply(); err != nil {
			break
		} else if s.key == missingHome {
			report.Changes.Set("home", s.shown)
		}
	}
	if err == nil {
		err = w.confirm()
	}

	after, readErr := w.snapshot()
	for key, now := range after.All() {
		if name := value.Text(key); !value.Equal(now, before.At(name)) {
			if name == "passwd" {
				now = redacted
			}
			report.Changes.Set(name, now)
		}
	}
	return report, cmp.Or(err, readErr)
}

func (w *wish) snapshot() (*value.Dict, error) {
	user, err := w.system.ExistingUser(w.user.Name)
	if err != nil || !w.concernsShadow() {
		return user.Describe(), err
	}
	shadow, err := w.system.ExistingShadow(user.Name)
	if err != nil {
		return nil, err
	}
	return user.Describe().Update(shadow.Describe()), nil
}

func absent(c *state.Call) (state.Plan, error) {
	system, name := accounts.Of(&c.Call), c.Str("name")
	user, err := system.User(name)
	if user == nil || err != nil {
		return state.Unchanged("User " + name + " is not present"), err
	}
	return state.Change("User "+name+" set for removal", nil, func() (state.Report, error) {
		// userdel also fails when the user is gone but the home could not be removed.
		failure := system.DeleteUser(user.Name, c.Bool("purge"), c.Bool("force"))
		if left, err := system.User(name); left != nil || err != nil {
			return state.Report{}, cmp.Or(failure, err, fmt.Errorf("user %s still exists", name))
		}
		gone, err := missingGroups(system, user.Groups)
		changes := value.NewDict()
		for _, group := range gone {
			changes.Set(group+" group", value.Str("removed"))
		}
		return state.Done("Removed user "+name, changes.Set(name, value.Str("removed"))), cmp.Or(failure, err)
	}), nil
}
