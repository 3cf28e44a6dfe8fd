package wheel

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/controller/internal/keys"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

type keyring struct {
	keys *keys.Keys
	pins func() []string
}

func (k keyring) functions() []function.Function {
	const (
		ownKeys = "an agent makes its own key, which never leaves it; `brine token create` admits one in advance"
		pinned  = "agents pin the mesh's CA, whose fingerprint key.finger_master gives"
	)

	return []function.Function{
		{Name: "key.list", Run: function.With(k.list), ReadOnly: true, Doc: "List the keys that are in one state, or all."},
		{Name: "key.list_all", Run: function.Plain(k.listAll), ReadOnly: true, Doc: "List all keys."},
		{Name: "key.name_match", Run: function.With(k.nameMatch), ReadOnly: true, Doc: "List the keys that match a glob."},

		{Name: "key.accept", Run: function.With(k.accept), Doc: "Accept the pending keys that match a glob."},
		{
			Name: "key.accept_dict", Run: function.With(k.acceptListed),
			Doc: "Accept the pending keys in a map of groups to ids.",
		},
		{Name: "key.reject", Run: function.With(k.reject), Doc: "Reject the pending keys that match a glob."},
		{
			Name: "key.reject_dict", Run: function.With(k.rejectListed),
			Doc: "Reject the pending keys in a map of groups to ids.",
		},
		{Name: "key.delete", Run: function.With(k.delete), Doc: "Delete the keys that match a glob."},
		{Name: "key.delete_dict", Run: function.With(k.deleteListed), Doc: "Delete the keys in a map of groups to ids."},

		{Name: "key.print", Run: function.With(k.print), ReadOnly: true, Doc: "Return the public keys that match a glob."},
		{Name: "key.key_str", Run: function.With(k.print), ReadOnly: true, Doc: "The same as key.print."},
		{
			Name: "key.finger", Run: function.With(k.finger), ReadOnly: true,
			Doc: "Return the fingerprints of the keys that match a glob.",
		},
		{
			Name: "key.finger_master", Run: function.With(k.fingerMaster), ReadOnly: true,
			Doc: "Return the fingerprint for brine_finger.",
		},

		refused("key.gen", ownKeys), refused("key.gen_accept", ownKeys), refused("key.gen_keys", ownKeys),
		refused("key.gen_signature", pinned), refused("key.master_key_str", pinned),
	}
}

type globArgs struct {
	Match []string `arg:"match" doc:"a glob for the agents' ids, or several"`
}

func (a globArgs) matches(key admin.Key) bool {
	return slices.ContainsFunc(a.Match, func(pattern string) bool { return admin.KeyMatches(pattern, key.ID) })
}

func anyKey(admin.Key) bool { return true }

func (k keyring) selected(c *function.Call, wanted func(admin.Key) bool) ([]admin.Key, error) {
	all, err := k.keys.List(c.Ctx)
	admin.SortKeys(all)
	return slices.DeleteFunc(all, func(key admin.Key) bool { return !wanted(key) }), err
}

// grouped shows the wanted keys under the names of their states, and leaves out the groups that have none.
func (k keyring) grouped(
	c *function.Call, wanted func(admin.Key) bool, show func([]admin.Key) value.Value,
) (*value.Dict, error) {
	found, err := k.selected(c, wanted)
	groups := value.NewDict()
	for _, group := range admin.KeyGroups {
		members := slices.DeleteFunc(slices.Clone(found), func(key admin.Key) bool { return key.State != group.State })
		if len(members) > 0 {
			groups.Set(group.Name, show(members))
		}
	}
	return groups, err
}

func (k keyring) names(c *function.Call, wanted func(admin.Key) bool) (*value.Dict, error) {
	return k.grouped(c, wanted, func(members []admin.Key) value.Value {
		ids := value.NewList()
		for _, key := range members {
			ids.Append(value.Str(key.ID))
		}
		return ids
	})
}

func (k keyring) texts(c *function.Call, a globArgs, text func(public string) string) (*value.Dict, error) {
	return k.grouped(c, a.matches, func(members []admin.Key) value.Value {
		byID := value.NewDict()
		for _, key := range members {
			byID.Set(key.ID, value.Str(text(key.Public)))
		}
		return byID
	})
}

func (k keyring) nameMatch(c *function.Call, a globArgs) (value.Value, error) {
	return k.names(c, a.matches)
}

// statePrefixes holds how the argument of key.list may begin, for each state.
var statePrefixes = map[admin.KeyState][]string{
	admin.Accepted: {"acc"}, admin.Pending: {"pre", "un", "pend"}, admin.Rejected: {"rej"}, admin.Denied: {"den"},
}

type listArgs struct {
	Match string `arg:"match" doc:"accepted, unaccepted, rejected, denied or all"`
}

func (k keyring) list(c *function.Call, a listArgs) (value.Value, error) {
	found, err := k.names(c, anyKey)
	if err != nil {
		return nil, err
	}

	begins := func(prefix string) bool { return strings.HasPrefix(a.Match, prefix) }
	all, shown := begins("all"), value.NewDict()
	for _, group := range admin.KeyGroups {
		if all || slices.ContainsFunc(statePrefixes[group.State], begins) {
			shown.Set(group.Name, value.NewList(value.Items(found.At(group.Name))...))
		}
	}
	if shown.Len() == 0 {
		return nil, fmt.Errorf("match takes accepted, unaccepted, rejected, denied or all, not %q", a.Match)
	}

	if all {
		local := value.NewList()
		for i := range k.pins() {
			local.Append(value.Str(admin.PinName(i)))
		}
		shown.Set("local", local)
	}
	return shown, nil
}

func (k keyring) listAll(c *function.Call) (value.Value, error) {
	return k.list(c, listArgs{Match: "all"})
}

func (k keyring) print(c *function.Call, a globArgs) (value.Value, error) {
	return k.texts(c, a, func(public string) string { return public })
}

type hashArgs struct {
	HashType function.Opt[string] `arg:"hash_type=None" doc:"the hash, which can only be sha256"`
}

func (a hashArgs) check() error {
	if a.HashType.Or("sha256") != "sha256" {
		return fmt.Errorf("hash_type %s is not supported: fingerprints are sha256", a.HashType.Value)
	}
	return nil
}

type fingerArgs struct {
	globArgs
	hashArgs
}

func (k keyring) finger(c *function.Call, a fingerArgs) (value.Value, error) {
	if err := a.check(); err != nil {
		return nil, err
	}

	groups, err := k.texts(c, a.globArgs, func(public string) string { return trust.Fingerprint([]byte(public)) })
	if err != nil {
		return nil, err
	}
	return k.addPins(groups, a.matches), nil
}

func (k keyring) fingerMaster(_ *function.Call, a hashArgs) (value.Value, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	return k.addPins(value.NewDict(), anyKey), nil
}

func (k keyring) addPins(groups *value.Dict, wanted func(admin.Key) bool) *value.Dict {
	local := value.NewDict()
	for i, pin := range k.pins() {
		if name := admin.PinName(i); wanted(admin.Key{ID: name}) {
			groups.Set("local", local.Set(name, value.Str(pin)))
		}
	}
	return groups
}
