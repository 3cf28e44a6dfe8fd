package ssh

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/account"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/host/sshkeys"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// grantArgs are what the states that authorize keys share.
type grantArgs struct {
	userArgs
	Enc     string   `arg:"enc=ssh-rsa" doc:"the type of a key that is given as base64 alone"`
	Comment string   `arg:"comment=" doc:"the comment for a key that has none, and is not from source"`
	Source  string   `arg:"source=" doc:"a file of public keys to authorize, such as salt://keys/ann.pub"`
	Options []string `arg:"options=None" doc:"the options for each key, such as no-pty"`
	configArgs
	unusedHashArgs
	_ function.IgnoredKeywords
}

// parse reads a whole line, or a key's base64 and maybe a comment. The arguments fill in the rest.
func (args grantArgs) parse(text string) (sshkeys.Grant, error) {
	text = strings.TrimSpace(text)
	if strings.ContainsAny(text, "\r\n") {
		return sshkeys.Grant{}, function.BadArgument("a key must be one line")
	}

	grant, isLine := sshkeys.ParseGrant(text)
	if !isLine {
		data, comment, _ := strings.Cut(text, " ")
		grant = sshkeys.Grant{Key: sshkeys.Key{Type: args.Enc, Data: data}, Comment: comment}
	}
	grant.Comment = cmp.Or(grant.Comment, args.Comment)
	return args.withOptions(grant)
}

// withOptions gives a key the state's options, unless it has its own.
func (args grantArgs) withOptions(grant sshkeys.Grant) (sshkeys.Grant, error) {
	asked, err := sshkeys.NewGrant(grant.Type, grant.Data, grant.Comment, args.Options)
	if err != nil {
		return sshkeys.Grant{}, badArgument(err)
	}
	if len(grant.Options) == 0 {
		return asked, nil
	}

	// Dropping either set would lift a restriction, and sshd refuses a line that repeats some options.
	// One item of options may hold several, which reading the line back sets apart.
	asked, _ = sshkeys.ParseGrant(asked.String())
	if len(accounts.Without(asked.Options, grant.Options...)) > 0 {
		return grant, function.BadArgument("a key has options of its own, which lack some in options; give them in one place")
	}

	grant, err = sshkeys.NewGrant(grant.Type, grant.Data, grant.Comment, grant.Options)
	return grant, badArgument(err)
}

// sourceGrants returns the keys in source, with their options.
func (args grantArgs) sourceGrants(c *state.Call) ([]sshkeys.Grant, error) {
	grants, err := fetchGrants(&c.Call, args.Source, c.Saltenv())
	if err != nil {
		return nil, err
	}

	for i, grant := range grants {
		grants[i], err = args.withOptions(grant)
		if err != nil {
			return nil, err
		}
	}
	return grants, nil
}

// userFile is the file of authorized keys that a state works on.
type userFile struct {
	user    string
	file    sshkeys.Authorized
	present []sshkeys.Grant
}

// readUserFile reads a user's keys. A user who does not exist has none, or is an error if needed.
func readUserFile(c *state.Call, name string, config configArgs, needed bool) (userFile, error) {
	user, err := account.Machine(&c.Call).User(name)
	switch {
	case err != nil:
		return userFile{}, err
	case user != nil:
	case needed:
		return userFile{}, fmt.Errorf("user '%s' does not exist", name)
	case filepath.IsAbs(config.Config) && !strings.Contains(config.Config, "%h"):
		// A file outside the home outlasts its user, and counts again when the user, or the directory, comes back.
		user = &accounts.User{Name: name}
	default:
		return userFile{user: name}, nil
	}

	file, present, err := config.read(&c.Call, user)
	return userFile{name, file, present}, err
}

// noteChange adds Salt's word for what putting some grants in the file does, if it does anything.
func (f userFile) noteChange(changes *value.Dict, label string, grants ...sshkeys.Grant) {
	switch statusOf(f.present, grants...) {
	case sshkeys.Update:
		changes.Set(label, value.Str("Updated"))
	case sshkeys.Add:
		changes.Set(label, value.Str("New"))
	}
}

// plan returns the plan to put some grants in the file and to remove others, unless changes is empty.
func (f userFile) plan(c *state.Call, put, remove []sshkeys.Grant, changes *value.Dict) state.Plan {
	subject := "The authorized keys of " + f.user
	if changes.Len() == 0 {
		return state.Unchanged(subject + " are up to date")
	}

	details := ""
	for key, change := range changes.All() {
		details += "\n" + value.Text(change) + ": " + value.Text(key)
	}
	return state.Change(subject+" are set to be changed"+details, nil, func() (state.Report, error) {
		if err := f.file.Change(c.Ctx, put, remove); err != nil {
			return state.Report{}, err
		}
		return state.Done(subject+" were changed", changes), nil
	})
}

type keyPresentArgs struct {
	Name string `arg:"name" doc:"the key's base64, or its whole line; with source, only a label"`
	grantArgs
}

// grants returns the keys that the state means, and the name that their changes go under.
func (args keyPresentArgs) grants(c *state.Call) (grants []sshkeys.Grant, label string, err error) {
	if args.Source != "" {
		grants, err = args.sourceGrants(c)
		return grants, args.Name, err
	}

	grant, err := args.parse(args.Name)
	return []sshkeys.Grant{grant}, grant.Data, err
}

func keyPresent(c *state.Call, args keyPresentArgs) (state.Plan, error) {
	grants, label, err := args.grants(c)
	if err != nil {
		return state.Plan{}, err
	}
	file, err := readUserFile(c, args.User, args.configArgs, !c.Test)
	if err != nil {
		return state.Plan{}, err
	}

	changes := value.NewDict()
	file.noteChange(changes, label, grants...)
	return file.plan(c, grants, nil, changes), nil
}

type keyAbsentArgs struct {
	Name string `arg:"name" doc:"the key's base64, or its whole line; with source, only a label"`
	userArgs
	_      function.NoEffect `arg:"enc=ssh-rsa" doc:"every line with the key is removed"`
	_      function.NoEffect `arg:"comment=" doc:"every line with the key is removed"`
	Source string            `arg:"source=" doc:"a file of public keys to remove"`
	_      function.NoEffect `arg:"options=None" doc:"every line with the key is removed"`
	configArgs
	unusedHashArgs
}

// grants returns the keys that the state means, and the name that their changes go under.
func (args keyAbsentArgs) grants(c *state.Call) (grants []sshkeys.Grant, label string, err error) {
	if args.Source != "" {
		grants, err = fetchGrants(&c.Call, args.Source, c.Saltenv())
		return grants, args.Name, err
	}

	grants, err = sshkeys.Mentioned(args.Name)
	if err != nil {
		return nil, "", badArgument(err)
	}
	return grants, grants[0].Data, nil
}

func keyAbsent(c *state.Call, args keyAbsentArgs) (state.Plan, error) {
	grants, label, err := args.grants(c)
	if err != nil {
		return state.Plan{}, err
	}
	file, err := readUserFile(c, args.User, args.configArgs, false)
	if err != nil {
		return state.Plan{}, err
	}

	changes := value.NewDict()
	if anyAmong(grants, file.present) {
		changes.Set(label, value.Str("Removed"))
	} else if grants[0].Malformed() { // as in Salt, what cannot be a key is absent
		c.Warn("The name is not valid base64, so it matches no key.")
	}
	return file.plan(c, nil, grants, changes), nil
}

type manageArgs struct {
	Name string                 `arg:"name" doc:"a label for the state"`
	Keys function.Opt[[]string] `arg:"ssh_keys" doc:"the keys, each as base64 or as a whole line"`
	grantArgs
}

// grants returns the keys in source and in ssh_keys, each once.
func (args manageArgs) grants(c *state.Call) ([]sshkeys.Grant, error) {
	if args.Source == "" && !args.Keys.Set {
		return nil, function.BadArgument("ssh_keys is None; to remove every key, give an empty list")
	}

	var grants []sshkeys.Grant
	if args.Source != "" {
		fetched, err := args.sourceGrants(c)
		if err != nil {
			return nil, err
		}
		grants = fetched
	}

	for _, text := range args.Keys.Value {
		grant, err := args.parse(text)
		if err != nil {
			return nil, err
		}
		grants = append(grants, grant)
	}
	return sshkeys.Distinct(grants), nil
}

func manageKeys(c *state.Call, args manageArgs) (state.Plan, error) {
	grants, err := args.grants(c)
	if err != nil {
		return state.Plan{}, err
	}
	file, err := readUserFile(c, args.User, args.configArgs, !c.Test)
	if err != nil {
		return state.Plan{}, err
	}

	changes := value.NewDict()
	var others []sshkeys.Grant
	for _, old := range file.present {
		if !old.IsAmong(grants) {
			others = append(others, old)
			changes.Set(old.Data, value.Str("Key removed"))
		}
	}
	for _, grant := range grants {
		file.noteChange(changes, grant.Data, grant)
	}
	return file.plan(c, grants, others, changes), nil
}
