package config

import (
	"slices"
	"strings"
	"sync"

	"github.com/brinemesh/brine/internal/lang/suggest"
	"github.com/brinemesh/brine/internal/lang/value"
)

// rulesByKey is built only when the files hold a key that no field declares.
var rulesByKey = sync.OnceValue(func() map[string][]rule {
	byKey := map[string][]rule{}
	for _, r := range rules {
		for key := range strings.FieldsSeq(r.keys) {
			byKey[key] = append(byKey[key], r)
		}
	}
	return byKey
})

// knownKeys holds Salt's settings and brine's, for any daemon, in order.
var knownKeys = sync.OnceValue(func() []string {
	keys := gitKeys()
	for key := range rulesByKey() {
		keys = append(keys, key)
	}
	for _, f := range slices.Concat(fieldsOf(&controllerFile{}), fieldsOf(&agentFile{}), fieldsOf(&Proxy{})) {
		keys = append(keys, f.key)
	}

	slices.Sort(keys)
	return slices.Compact(keys)
})

// rulesFor returns a key's rules in one settings file. Of those that apply, the first counts.
func rulesFor(key, file string) []rule {
	return slices.DeleteFunc(slices.Clone(rulesByKey()[key]), func(r rule) bool {
		return r.only != "" && !slices.Contains(strings.Fields(r.only), file)
	})
}

func isDeclared(fields []field, key string) bool {
	_, isField := fieldFor(fields, key)
	return isField || strings.HasPrefix(key, "git") && slices.Contains(gitKeys(), key)
}

// review refuses, or warns of, each setting in the files that brine does not act on.
func (s *written) review(daemon role, fields []field) {
	for name, v := range s.values.All() {
		key := value.Text(name)
		// Every file has default_include, and needs no table for that.
		if key == "default_include" || value.IsNone(v) || isDeclared(fields, key) {
			continue
		}

		if candidates := rulesFor(key, daemon.file); len(candidates) > 0 {
			s.judge(daemon.name, key, candidates)
		} else if slices.Contains(knownKeys(), key) {
			s.warnInert(key, daemon.name, "it belongs in another daemon's file")
		} else if hint := suggest.Hint(key, knownKeys()); hint != "" {
			s.warn(key, "is not a setting.%s", hint)
		}
	}
}

func (s *written) judge(daemon, key string, candidates []rule) {
	v, saltsDefault := s.values.At(key), s.defaults.At(key)
	for _, r := range candidates {
		switch {
		case r.verdict == inert:
			s.warnInert(key, daemon, r.text)
			return
		case r.verdict == readFromOpts, value.Equal(v, saltsDefault):
			return
		case r.applies != nil && r.applies(s, v), r.applies == nil && (hasContent(v) || hasContent(saltsDefault)):
			s.refuse(key, "%s", r.text)
			return
		}
	}
	s.warnInert(key, daemon, "with this value it changes nothing")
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
