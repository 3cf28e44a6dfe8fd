package ssh

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/host/sshkeys"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

const (
	fileParamsState = "config:str='.ssh/authorized_keys', ~fingerprint_hash_type=None(keys are compared whole)"
	authParams      = "user:str, enc:str='ssh-rsa', comment:str='', source:str='', options:list=None, " + fileParamsState
	// anyLine is why absent needs no more than the key.
	anyLine      = "(every line with the key is removed)"
	absentParams = "user:str, ~enc:str='ssh-rsa'" + anyLine + ", ~comment:str=''" + anyLine + ", source:str='', " +
		"~options:list=None" + anyLine + ", " + fileParamsState
)

var stateFunctions = []state.Function{
	{Name: "ssh_auth.present", Params: "name:str, " + authParams + ", **kwargs", Platforms: function.Linux, OldPlan: keyPresent,
		Doc: "Authorize a key for a user.\n\nname is the key's base64, or a whole line. With source, that file's keys are meant instead. " +
			"options apply to each key; a key with options of its own must have these among them. config is relative to the home, and may hold %u and %h."},
	{Name: "ssh_auth.absent", Params: "name:str, " + absentParams, Platforms: function.Linux, OldPlan: keyAbsent, Doc: "Remove a key, or those in source, from a user's authorized keys."},
	{Name: "ssh_auth.manage", Params: "name:str, ssh_keys:list, " + authParams + ", **kwargs", Platforms: function.Linux, OldPlan: manageKeys,
		Doc: "Authorize the keys in ssh_keys and source for a user, and remove all others."},
	{Name: "ssh_known_hosts.present", Platforms: function.Linux, OldPlan: hostPresent,
		Params: "name:str, user:str=None, fingerprint:str=None, key:str=None, port:int=None, enc:str=None, config:str=None, hash_known_hosts:bool=True, timeout:int=5, fingerprint_hash_type:str=None",
		Doc: "Put a host in a user's known_hosts, or in the machine's.\n\nWith key and enc, the host is not asked. With fingerprint, only the key that has it is taken. " +
			"With neither, whatever the host offers is trusted, even when that changes."},
	{Name: "ssh_known_hosts.absent", Params: "name:str, user:str=None, config:str=None", Platforms: function.Linux, OldPlan: hostAbsent,
		Doc: "Remove a host from known_hosts. Name one on another port as [host]:port."},
}

// grantOf reads a whole line, or a key's base64 and maybe a comment. The state's arguments fill in the rest.
func grantOf(c *state.Call, text string) (sshkeys.Grant, error) {
	if text = strings.TrimSpace(text); strings.ContainsAny(text, "\r\n") {
		return sshkeys.Grant{}, function.BadArgument("a key must be one line")
	}
	grant, isLine := sshkeys.ParseGrant(text)
	if !isLine {
		data, comment, _ := strings.Cut(text, " ")
		grant = sshkeys.Grant{Key: sshkeys.Key{Type: c.Str("enc"), Data: data}, Comment: comment}
	}
	grant.Comment = cmp.Or(grant.Comment, c.Str("comment"))
	return withOptions(c, grant)
}

func withOptions(c *state.Call, grant sshkeys.Grant) (sshkeys.Grant, error) {
	asked, err := sshkeys.NewGrant(grant.Type, grant.Data, grant.Comment, c.Strings("options"))
	if len(grant.Options) == 0 || err != nil {
		return asked, err
	}

	// Dropping either set would lift a restriction, and sshd refuses a line that repeats some options.
	asked, _ = sshkeys.ParseGrant(asked.String())
	if len(accounts.Without(asked.Options, grant.Options...)) > 0 {
		return grant, function.BadArgument("a key has options of its own, which lack some in options; give them in one place")
	}
	return sshkeys.NewGrant(grant.Type, grant.Data, grant.Comment, grant.Options)
}

// namedKeys returns the keys that present means, and the name that their changes go under.
func namedKeys(c *state.Call) (grants []sshkeys.Grant, label string, err error) {
	if c.Str("source") == "" {
		grant, err := grantOf(c, c.Str("name"))
		return []sshkeys.Grant{grant}, grant.Data, err
	}
	grants, err = sshkeys.FetchGrants(&c.Call, c.Str("source"), c.Saltenv())
	for i := 0; i < len(grants) && err == nil; i++ {
		grants[i], err = withOptions(c, grants[i])
	}
	return grants, c.Str("name"), err
}

// authorized returns the user's file and its keys. A user who does not exist is an error only if needed.
func authorized(c *state.Call, needed bool) (file sshkeys.Authorized, present []sshkeys.Grant, err error) {
	user, err := accounts.Of(&c.Call).User(c.Str("user"))
	if user == nil && err == nil && needed {
		err = fmt.Errorf("user '%s' does not exist", c.Str("user"))
	}
	// A file outside the home outlasts its user, and counts again when the user, or the directory, comes back.
	if config := c.Str("config"); user == nil && filepath.IsAbs(config) && !strings.Contains(config, "%h") {
		user = &accounts.User{Name: c.Str("user")}
	}
	if user == nil || err != nil {
		return file, nil, err
	}
	if file, err = sshkeys.AuthorizedOf(user, c.Str("config")); err == nil {
		present, err = file.Grants()
	}
	return file, present, err
}

// changeOf returns Salt's word for what putting keys in a file does, or "".
func changeOf(present []sshkeys.Grant, grants ...sshkeys.Grant) (change string) {
	for _, grant := range grants {
		switch grant.StatusAmong(present) {
		case sshkeys.Update:
			return "Updated"
		case sshkeys.Add:
			change = "New"
		}
	}
	return change
}

func planKeys(c *state.Call, file sshkeys.Authorized, put, remove []sshkeys.Grant, changes *value.Dict) state.Plan {
	subject := "The authorized keys of " + c.Str("user")
	if changes.Len() == 0 {
		return state.Unchanged(subject + " are up to date")
	}
	details := ""
	for key, change := range changes.All() {
		details += "\n" + value.Text(change) + ": " + value.Text(key)
	}
	return state.Change(subject+" are set to be changed"+details, nil, func() (state.Report, error) {
		if err := file.Change(put, remove); err != nil {
			return state.Report{}, err
		}
		return state.Done(subject+" were changed", changes), nil
	})
}

func keyPresent(c *state.Call) (state.Plan, error) {
	grants, label, badKey := namedKeys(c)
	file, present, err := authorized(c, !c.Test)
	changes := value.NewDict()
	if change := changeOf(present, grants...); change != "" {
		changes.Set(label, value.Str(change))
	}
	return planKeys(c, file, grants, nil, changes), cmp.Or(badKey, err)
}

// revokedKeys returns the keys that absent means, and the name that their changes go under.
func revokedKeys(c *state.Call) (grants []sshkeys.Grant, label string, err error) {
	if c.Str("source") != "" {
		grants, err = sshkeys.FetchGrants(&c.Call, c.Str("source"), c.Saltenv())
		return grants, c.Str("name"), err
	}

	grants, err = sshkeys.Mentioned(c.Str("name"))
	if err != nil {
		return nil, "", err
	}
	return grants, grants[0].Data, nil
}

func keyAbsent(c *state.Call) (state.Plan, error) {
	grants, label, err := revokedKeys(c)
	if err != nil {
		return state.Plan{}, err
	}
	file, present, err := authorized(c, false)
	if err != nil {
		return state.Plan{}, err
	}

	changes := value.NewDict()
	if slices.ContainsFunc(grants, func(grant sshkeys.Grant) bool { return grant.StatusAmong(present) != sshkeys.Add }) {
		changes.Set(label, value.Str("Removed"))
	} else if grants[0].Malformed() { // as in Salt, what cannot be a key is absent
		c.Warn("The name is not valid base64, so it matches no key.")
	}
	return planKeys(c, file, nil, grants, changes), nil
}

func manageKeys(c *state.Call) (_ state.Plan, err error) {
	var grants []sshkeys.Grant
	if c.Str("source") != "" {
		if grants, _, err = namedKeys(c); err != nil {
			return state.Plan{}, err
		}
	} else if !c.Has("ssh_keys") {
		return state.Plan{}, function.BadArgument("ssh_keys is None; to remove every key, give an empty list")
	}
	for _, text := range c.Strings("ssh_keys") {
		grant, err := grantOf(c, text)
		if err != nil {
			return state.Plan{}, err
		}
		grants = append(grants, grant)
	}
	grants = sshkeys.Distinct(grants)
	file, present, err := authorized(c, !c.Test)
	changes := value.NewDict()
	others := slices.DeleteFunc(slices.Clone(present), func(old sshkeys.Grant) bool { return old.StatusAmong(grants) != sshkeys.Add })
	for _, grant := range others {
		changes.Set(grant.Data, value.Str("Key removed"))
	}
	for _, grant := range grants {
		if change := changeOf(present, grant); change != "" {
			changes.Set(grant.Data, value.Str(change))
		}
	}
	return planKeys(c, file, grants, others, changes), err
}
