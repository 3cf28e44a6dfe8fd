package wheel

import (
	"errors"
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

// A selector reads a call's match: which keys it asks to change, and which its answer shows.
type selector func(*function.Call) (changed, shown func(admin.Key) bool, err error)

func (k keyring) functions() []function.Function {
	const (
		accepting, rejecting = ", include_rejected:bool=False, include_denied:bool=False", ", include_accepted:bool=False, include_denied:bool=False"
		ownKeys              = "an agent makes its own key, which never leaves it; `brine token create` admits one in advance"
		pinned               = "agents pin the mesh's CA, whose fingerprint key.finger_master gives"
	)
	return []function.Function{
		{Name: "key.list", Params: "match:str", ReadOnly: true, Doc: "List the keys that are accepted, unaccepted, rejected or denied, or all.", OldRun: func(c *function.Call) (value.Value, error) {
			return k.list(c, c.Str("match"))
		}},
		{Name: "key.list_all", ReadOnly: true, Doc: "List all keys.", OldRun: func(c *function.Call) (value.Value, error) { return k.list(c, "all") }},
		{Name: "key.name_match", Params: "match:list", ReadOnly: true, Doc: "List the keys that match a glob.", OldRun: func(c *function.Call) (value.Value, error) {
			return k.names(c, matching(c))
		}},
		{Name: "key.accept", Params: "match:list" + accepting, OldRun: k.move(admin.Accepted, byGlob), Doc: "Accept the pending keys that match a glob."},
		{Name: "key.accept_dict", Params: "match:dict" + accepting, OldRun: k.move(admin.Accepted, byGroup), Doc: "Accept the pending keys in a map of groups to ids."},
		{Name: "key.reject", Params: "match:list" + rejecting, OldRun: k.move(admin.Rejected, byGlob), Doc: "Reject the pending keys that match a glob."},
		{Name: "key.reject_dict", Params: "match:dict" + rejecting, OldRun: k.move(admin.Rejected, byGroup), Doc: "Reject the pending keys in a map of groups to ids."},
		{Name: "key.delete", Params: "match:list", OldRun: k.move(admin.Deleted, byGlob), Doc: "Delete the keys that match a glob."},
		{Name: "key.delete_dict", Params: "match:dict", OldRun: k.move(admin.Deleted, byGroup), Doc: "Delete the keys in a map of groups to ids."},
		{Name: "key.print", Params: "match:list", ReadOnly: true, OldRun: k.print, Doc: "Return the public keys that match a glob."},
		{Name: "key.key_str", Params: "match:list", ReadOnly: true, OldRun: k.print, Doc: "The same as key.print."},
		{Name: "key.finger", Params: "match:list, hash_type:str=None", ReadOnly: true, OldRun: k.finger, Doc: "Return the fingerprints of the keys that match a glob."},
		{Name: "key.finger_master", Params: "hash_type:str=None", ReadOnly: true, Doc: "Return the fingerprint for brine_finger.", OldRun: func(c *function.Call) (value.Value, error) {
			return k.addPins(value.NewDict(), func(admin.Key) bool { return true }), checkHash(c)
		}},
		refused("key.gen", ownKeys), refused("key.gen_accept", ownKeys), refused("key.gen_keys", ownKeys),
		refused("key.gen_signature", pinned), refused("key.master_key_str", pinned),
	}
}

func matching(c *function.Call) func(admin.Key) bool {
	patterns := c.Strings("match")
	return func(key admin.Key) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return admin.KeyMatches(pattern, key.ID) })
	}
}

func byGlob(c *function.Call) (changed, shown func(admin.Key) bool, err error) {
	return matching(c), matching(c), nil
}

func byGroup(c *function.Call) (changed, shown func(admin.Key) bool, err error) {
	listed, ids := map[admin.Key]bool{}, map[string]bool{}
	for name, members := range c.Dict("match").All() {
		group := slices.IndexFunc(admin.KeyGroups, func(group admin.KeyGroup) bool { return group.Name == value.Text(name) })
		list, ok := members.(*value.List)
		if group < 0 || !ok {
			return nil, nil, fmt.Errorf("match takes a list of ids under minions, minions_pre, minions_rejected or minions_denied, which %q is not", value.Text(name))
		}
		for _, id := range list.Items {
			listed[admin.Key{ID: value.Text(id), State: admin.KeyGroups[group].State}], ids[value.Text(id)] = true, true
		}
	}
	return func(key admin.Key) bool { return listed[admin.Key{ID: key.ID, State: key.State}] }, func(key admin.Key) bool { return ids[key.ID] }, nil
}

func (k keyring) selected(c *function.Call, wanted func(admin.Key) bool) ([]admin.Key, error) {
	all, err := k.keys.List(c.Ctx)
	admin.SortKeys(all)
	return slices.DeleteFunc(all, func(key admin.Key) bool { return !wanted(key) }), err
}

// grouped shows the wanted keys under the names of their states, and leaves out the groups that have none.
func (k keyring) grouped(c *function.Call, wanted func(admin.Key) bool, show func([]admin.Key) value.Value) (*value.Dict, error) {
	found, err := k.selected(c, wanted)
	groups := value.NewDict()
	for _, group := range admin.KeyGroups {
		if members := slices.DeleteFunc(slices.Clone(found), func(key admin.Key) bool { return key.State != group.State }); len(members) > 0 {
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

func (k keyring) texts(c *function.Call, text func(public string) string) (*value.Dict, error) {
	return k.grouped(c, matching(c), func(members []admin.Key) value.Value {
		byID := value.NewDict()
		for _, key := range members {
			byID.Set(key.ID, value.Str(text(key.Public)))
		}
		return byID
	})
}

func (k keyring) list(c *function.Call, state string) (value.Value, error) {
	found, err := k.names(c, func(admin.Key) bool { return true })
	all, shown := strings.HasPrefix(state, "all"), value.NewDict()
	prefixes := map[admin.KeyState][]string{admin.Accepted: {"acc"}, admin.Pending: {"pre", "un", "pend"}, admin.Rejected: {"rej"}, admin.Denied: {"den"}}
	for _, group := range admin.KeyGroups {
		if all || slices.ContainsFunc(prefixes[group.State], func(prefix string) bool { return strings.HasPrefix(state, prefix) }) {
			ids, ok := found.Get(group.Name)
			if !ok {
				ids = value.NewList()
			}
			shown.Set(group.Name, ids)
		}
	}
	if shown.Len() == 0 {
		return nil, fmt.Errorf("match takes accepted, unaccepted, rejected, denied or all, not %q", state)
	}
	if all {
		local := value.NewList()
		for i := range k.pins() {
			local.Append(value.Str(admin.PinName(i)))
		}
		shown.Set("local", local)
	}
	return shown, err
}

func (k keyring) print(c *function.Call) (value.Value, error) {
	return k.texts(c, func(public string) string { return public })
}

func (k keyring) finger(c *function.Call) (value.Value, error) {
	groups, err := k.texts(c, func(public string) string { return trust.Fingerprint([]byte(public)) })
	return k.addPins(groups, matching(c)), errors.Join(err, checkHash(c))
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

func checkHash(c *function.Call) error {
	if c.Has("hash_type") && c.Str("hash_type") != "sha256" {
		return fmt.Errorf("hash_type %s is not supported: fingerprints are sha256", c.Str("hash_type"))
	}
	return nil
}

func (k keyring) move(to admin.KeyState, selects selector) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		changed, shown, err := selects(c)
		if err != nil {
			return nil, err
		}
		moved, err := k.selected(c, func(key admin.Key) bool {
			include := "include_" + string(key.State)
			return changed(key) && (to == admin.Deleted || key.State == admin.Pending || c.Declares(include) && c.Bool(include))
		})
		if err != nil {
			return nil, err
		}
		var refused []error
		for batch := range slices.Chunk(moved, admin.MaxKeysPerChange) {
			refusals, err := k.keys.Change(c.Ctx, admin.KeyChange{Keys: batch, To: to, User: value.Text(c.Job.Description.At("user"))})
			if err != nil {
				return nil, err
			}
			for i, refusal := range refusals {
				if refusal != "" {
					refused = append(refused, fmt.Errorf("the key of %s was not %s: %s", batch[i].ID, to, refusal))
				}
			}
		}
		if len(refused) > 0 {
			return nil, errors.Join(refused...)
		}
		return k.names(c, shown)
	}
}
