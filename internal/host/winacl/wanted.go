package winacl

import (
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Kind is a type of object that has an access list.
type Kind int

// The kinds.
const (
	File Kind = iota
	Folder
	Key
	// Key32 is a key of the registry that 32-bit programs see.
	Key32
)

// account is a user or a group.
type account struct{ sid, name string }

// entry grants or denies rights to an account.
type entry struct {
	account
	deny, inherited bool
	rights          uint32
	// reach holds the flags that say which children inherit it.
	reach uint8
}

// list is an object's owner and access list.
type list struct {
	owner     account
	protected bool
	entries   []entry
}

// rule is an entry that an argument asks for, with how it was spelt.
type rule struct {
	entry
	given string
	shown *value.Dict
}

// Wanted is what Salt's win_ arguments ask of an object.
type Wanted struct {
	kind           Kind
	owner          account
	rules          []rule
	inherit, reset bool
}

// Arguments are win_owner, win_perms, win_deny_perms, win_inheritance and win_perms_reset.
type Arguments struct {
	Owner          string
	Grant, Deny    *value.Dict
	Inherit, Reset bool
}

// Parse checks the arguments, and looks their accounts up.
func Parse(kind Kind, args Arguments) (*Wanted, error) { return parse(kind, args, lookUp) }

func parse(kind Kind, args Arguments, find func(string) (account, error)) (w *Wanted, err error) {
	w = &Wanted{kind: kind, inherit: args.Inherit, reset: args.Reset}
	if args.Owner != "" {
		if w.owner, err = find(args.Owner); err != nil {
			return nil, err
		}
	}
	for i, rules := range []*value.Dict{args.Deny, args.Grant} {
		for name, terms := range rules.All() {
			r := rule{given: value.Text(name), entry: entry{deny: i == 0}}
			if err := r.read(kind, terms); err != nil {
				return nil, fmt.Errorf("the permissions of %s: %w", r.given, err)
			}
			if r.account, err = find(r.given); err != nil {
				return nil, err
			}
			w.rules = append(w.rules, r)
		}
	}
	return w, nil
}

// Changes returns what Apply would change in an object. An empty name stands for one that is yet to be made.
func (w *Wanted) Changes(name string) (changes *value.Dict, err error) {
	var had list
	if name != "" {
		had, err = read(w.kind, name)
	}
	_, changes = w.revise(had)
	return changes, err
}

// Apply makes an object's owner and access list as wanted.
func (w *Wanted) Apply(name string) error {
	had, err := read(w.kind, name)
	if err != nil {
		return err
	}
	revised, changes := w.revise(had)
	if changes.Len() == 0 {
		return nil
	}
	return write(w.kind, name, revised, changes.Has("owner"))
}

// revise returns the list to write, which holds no inherited entries, and Salt's account of the difference.
func (w *Wanted) revise(had list) (list, *value.Dict) {
	revised, changes := list{owner: had.owner, protected: !w.inherit}, value.NewDict()
	note := func(section, name string, change *value.Dict) {
		earlier, _ := changes.At(section).(*value.Dict)
		changes.Set(section, earlier.Copy().Set(name, change))
	}
	if w.owner.sid != "" && w.owner.sid != had.owner.sid {
		revised.owner = w.owner
		changes.Set("owner", value.Str(w.owner.name))
	}
	if had.protected != revised.protected {
		changes.Set("inheritance", value.Bool(w.inherit))
	}
	for _, e := range had.entries {
		switch {
		case e.inherited && w.inherit, slices.ContainsFunc(w.rules, func(r rule) bool { return r.governs(e) }):
		case w.reset:
			note("remove_perms", e.name, value.NewDict().Set(e.verb(), value.NewDict().Set("permissions", describeRights(w.kind, e.rights))))
		default: // what was inherited becomes the object's own
			e.inherited = false
			revised.entries = append(revised.entries, e)
		}
	}
	for _, r := range w.rules {
		own := slices.DeleteFunc(slices.Clone(had.entries), func(e entry) bool { return e.inherited || !r.governs(e) })
		if len(own) != 1 || own[0].rights != r.rights || own[0].reach != r.reach {
			note(r.verb()+"_perms", r.given, r.shown)
		}
		revised.entries = append(revised.entries, r.entry)
	}
	// Windows takes the first entry that decides, so denials lead.
	denials := slices.DeleteFunc(slices.Clone(revised.entries), func(e entry) bool { return !e.deny })
	revised.entries = slices.Concat(denials, slices.DeleteFunc(revised.entries, func(e entry) bool { return e.deny }))
	return revised, changes
}

func (r rule) governs(e entry) bool { return r.sid == e.sid && r.deny == e.deny }

func (e entry) verb() string {
	if e.deny {
		return "deny"
	}
	return "grant"
}
