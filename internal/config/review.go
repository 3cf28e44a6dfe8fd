package config

import (
	"os"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
)

// A restriction is a setting of Salt's that limits what may be done, and that
// brine does not enforce. Declaring its key as a field retires it.
type restriction struct {
	key string
	// only is the role on which Salt enforces it, or empty for both.
	only      string
	restricts func(value.Value) bool
}

var restrictions = []restriction{
	{"client_acl", "controller", hasContent},
	{"client_acl_blacklist", "controller", hasContent},
	{"eauth_acl_module", "controller", hasContent},
	{"max_minions", "controller", hasContent},
	{"ssl", "controller", demandsCertificates},
	{"disable_modules", "", hasContent},
	{"disable_returners", "", hasContent},
	{"whitelist_modules", "", hasContent},
	{"user", "", dropsRoot},
	{"cmd_blacklist_glob", "agent", hasContent},
	{"cmd_whitelist_glob", "agent", hasContent},
	{"grains_blacklist", "agent", hasContent},
	{"lock_saltenv", "agent", hasContent},
	{"verify_master_pubkey_sign", "agent", hasContent},
}

// hasContent is false for a skeleton such as {users: [], modules: []}.
func hasContent(v value.Value) bool {
	dict, ok := v.(*value.Dict)
	if !ok {
		return value.Truth(v)
	}
	for _, item := range dict.All() {
		if hasContent(item) {
			return true
		}
	}
	return false
}

func demandsCertificates(v value.Value) bool {
	options, _ := v.(*value.Dict)
	return options.At("cert_reqs") == value.Str("CERT_REQUIRED")
}

func dropsRoot(v value.Value) bool {
	return os.Geteuid() == 0 && value.Truth(v) && v != value.Str("root")
}

// review warns of the settings that have no effect, and returns the refusals.
func (s *settings) review(r role, fields []field) (refusals []string) {
	var known []string
	for name, v := range s.values.All() {
		key := value.Text(name)
		if _, declared := fieldFor(fields, key); declared || key == "include" || key == "default_include" || strings.HasPrefix(key, "git") && slices.Contains(gitKeys(), key) {
			continue
		}
		if reason := s.refusal(r, key, v); reason != "" {
			refusals = append(refusals, s.fault(key, "%s", reason).Error())
			continue
		}
		if known == nil {
			known = knownKeys()
		}
		if slices.Contains(known, key) {
			s.warn(key, "has no effect on brine's %s", r.name)
		} else if hint := suggest.Hint(key, known); hint != "" {
			s.warn(key, "is not a setting.%s", hint)
		}
	}
	return refusals
}

func (s *settings) refusal(r role, key string, v value.Value) string {
	if key == "master_finger" && r.name == agentRole.name && value.Truth(v) && !value.Truth(s.values.At("brine_finger")) {
		return "pins a Salt master's key, which brine cannot check; set brine_finger to the fingerprint of the controller's CA"
	}
	for _, rule := range restrictions {
		if rule.key != key || rule.only != "" && rule.only != r.name || !rule.restricts(v) {
			continue
		}
		if key == "user" {
			return "would give up root, which brine does not do; start brine as that user, or remove the setting"
		}
		return "restricts access, and brine does not enforce it; remove the setting to run without the restriction"
	}
	return ""
}

// knownKeys returns Salt's settings and brine's, for either daemon.
func knownKeys() []string {
	keys := strings.Fields(saltKeys)
	for _, f := range slices.Concat(fieldsOf(&controllerFile{}), fieldsOf(&agentFile{})) {
		keys = append(keys, f.key)
	}
	return keys
}
