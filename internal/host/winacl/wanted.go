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

func (k Kind) isKey() bool { return k == Key || k == Key32 }

// account is a user or a group.
type account struct{ sid, name string }

// entry grants or denies rights to an account.
type entry struct {
	account
	deny, inherited bool
	rights          uint32
	// inheritance holds the flags that say which children inherit it.
	inheritance uint8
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

func parse(kind Kind, args Arguments, find func(string) (account, error)) (*Wanted, error) {
	w := &Wanted{kind: kind, inherit: args.Inherit, reset: args.Reset}
	if args.Owner != "" {
		owner, err := find(args.Owner)
		if err != nil {
			return nil, err
		}
		w.owner = owner
	}

	if err := w.addRules(args.Deny, entry{deny: true}, find); err != nil {
		return nil, err
	}
	if err := w.addRules(args.Grant, entry{deny: false}, find); err != nil {
		return nil, err
	}
	return w, nil
}

// addRules adds a rule for each account in perms. Each starts as a copy of base.
func (w *Wanted) addRules(perms *value.Dict, base entry, find func(string) (account, error)) error {
	for name, terms := range perms.All() {
		r := rule{entry: base, given: value.Text(name)}
		if err := r.read(w.kind, terms); err != nil {
			return fmt.Errorf("the permissions of %s: %w", r.given, err)
		}

		found, err := find(r.given)
		if err != nil {
			return err
		}
		r.account = found
		w.rules = append(w.rules, r)
	}

	return nil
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

// revise returns the list to write, which holds no inherited entries, and the changes as Salt reports them.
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
		hasRule := slices.ContainsFunc(w.rules, func(r rule) bool { return r.governs(e) })
		switch {
		case e.inherited && w.inherit:
			// Windows adds it again.
		case hasRule:
			// The rule's own entry takes its place, below.
		case w.reset:
			rights := value.NewDict().Set("permissions", describeRights(w.kind, e.rights))
			note("remove_perms", e.name, value.NewDict().Set(e.verb(), rights))
		default:
			// What was inherited becomes the object's own.
			e.inherited = false
			revised.entries = append(revised.entries, e)
		}
	}

	for _, r := range w.rules {
		if !r.isMetBy(had.entries) {
			note(r.verb()+"_perms", r.given, r.shown)
		}
		revised.entries = append(revised.entries, r.entry)
	}

	revised.entries = denialsFirst(revised.entries)
	return revised, changes
}

// denialsFirst orders entries for Windows, which goes by the first one that decides.
func denialsFirst(entries []entry) []entry {
	var denials, grants []entry
	for _, e := range entries {
		if e.deny {
			denials = append(denials, e)
		} else {
			grants = append(grants, e)
		}
	}
	return slices.Concat(denials, grants)
}

// isMetBy reports whether the rule governs just one of the object's own entries, and that one is as the rule asks.
func (r rule) isMetBy(entries []entry) bool {
	own := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.inherited || !r.governs(e) })
	return len(own) == 1 && own[0].rights == r.rights && own[0].inheritance == r.inheritance
}

// governs reports whether an entry is for the rule's account, and grants or denies as the rule does.
func (r rule) governs(e entry) bool { return r.sid == e.sid && r.deny == e.deny }

func (e entry) verb() string {
	if e.deny {
		return "deny"
	}
	return "grant"
}
