package access

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/pattern"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/sls/topfile"
)

// policy is what the settings grant and forbid.
type policy struct {
	*config.Access
	parser
}

// newPolicy fails on the first entry that it cannot read: to skip one could only surprise.
func newPolicy(settings *config.Controller) (policy, error) {
	p := policy{&settings.Access, parser{topfile.Nodegroups(settings.Nodegroups)}}
	if err := p.checkTable("publisher_acl", p.PublisherACL); err != nil {
		return p, err
	}

	for eauth, users := range p.ExternalAuth.All() {
		table, ok := users.(*value.Dict)
		if !ok {
			return p, fmt.Errorf("external_auth: %s must map users to their grants", value.Text(eauth))
		}
		if err := p.checkTable("external_auth: "+value.Text(eauth), table); err != nil {
			return p, err
		}
	}

	for _, key := range p.PublisherACLBlacklist.Keys() {
		if key != value.Str("users") && key != value.Str("modules") {
			return p, fmt.Errorf("publisher_acl_blacklist takes users and modules, not %s", value.Repr(key))
		}
	}
	return p, nil
}

// isOption tells the settings of a login, such as ^filename, from its users.
func isOption(key string) bool { return strings.HasPrefix(key, "^") }

func (p policy) checkTable(setting string, table *value.Dict) error {
	for name, list := range table.All() {
		if isOption(value.Text(name)) && setting != "publisher_acl" {
			continue
		}
		if _, err := p.grants(list); err != nil {
			return fmt.Errorf("%s: %s: %w", setting, value.Text(name), err)
		}
	}
	return nil
}

// publisherGrants returns what publisher_acl grants a user.
func (p policy) publisherGrants(user string) (list []value.Value) {
	for name, grants := range p.PublisherACL.All() {
		if pattern.Match(value.Text(name), user) {
			list = append(list, value.Items(grants)...)
		}
	}
	return list
}

// externalGrants returns what external_auth grants a user.
// "*" is for those whom no other name fits, unless permissive_acl is set.
func (p policy) externalGrants(eauth, user string, groups []string) (list []value.Value) {
	table, _ := p.ExternalAuth.At(eauth).(*value.Dict)
	named := false
	for key, grants := range table.All() {
		name := value.Text(key)
		group, isGroup := strings.CutSuffix(name, "%")
		switch {
		case name == "*" || isOption(name):
		case isGroup && slices.Contains(groups, group):
			list = append(list, value.Items(grants)...)
		case !isGroup && namesUser(name, eauth, user):
			list, named = append(list, value.Items(grants)...), true
		}
	}

	if !named || p.PermissiveACL {
		list = append(list, value.Items(table.At("*"))...)
	}
	return list
}

// namesUser reports whether a name or a pattern in the settings fits a user. eauth is empty unless that is a login.
func namesUser(entry, eauth, user string) bool {
	if pattern.Match(entry, user) {
		return true
	}
	if !admin.IgnoresCase(eauth) {
		return false
	}

	// A regular expression is not put in lower case, which would turn \S into \s.
	return glob.Match(strings.ToLower(entry), strings.ToLower(user)) || pattern.Match("(?i)"+entry, user)
}

// blacklistsUser reports whether publisher_acl_blacklist has a user.
func (p policy) blacklistsUser(eauth, user string) bool {
	return slices.ContainsFunc(value.Items(p.PublisherACLBlacklist.At("users")), func(entry value.Value) bool {
		return namesUser(value.Text(entry), eauth, user)
	})
}

// blacklistsFunction reports whether publisher_acl_blacklist has a function.
func (p policy) blacklistsFunction(function string) bool {
	return slices.ContainsFunc(value.Items(p.PublisherACLBlacklist.At("modules")), func(entry value.Value) bool {
		return pattern.Match(value.Text(entry), function)
	})
}
