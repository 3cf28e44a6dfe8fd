package wheel

import (
	"errors"
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
)

// A keyChange is the state that keys get, and those that they may have beforehand.
type keyChange struct {
	to   admin.KeyState
	from map[admin.KeyState]bool
}

// deletion takes a key in any state.
var deletion = keyChange{to: admin.Deleted}

func (change keyChange) takes(key admin.Key) bool {
	return change.to == admin.Deleted || key.State == admin.Pending || change.from[key.State]
}

type acceptOptions struct {
	IncludeRejected bool `arg:"include_rejected=False" doc:"accept rejected keys too"`
	IncludeDenied   bool `arg:"include_denied=False" doc:"accept denied keys too"`
}

func (a acceptOptions) change() keyChange {
	from := map[admin.KeyState]bool{admin.Rejected: a.IncludeRejected, admin.Denied: a.IncludeDenied}
	return keyChange{admin.Accepted, from}
}

type rejectOptions struct {
	IncludeAccepted bool `arg:"include_accepted=False" doc:"reject accepted keys too"`
	IncludeDenied   bool `arg:"include_denied=False" doc:"reject denied keys too"`
}

func (a rejectOptions) change() keyChange {
	from := map[admin.KeyState]bool{admin.Accepted: a.IncludeAccepted, admin.Denied: a.IncludeDenied}
	return keyChange{admin.Rejected, from}
}

type groupArgs struct {
	Match *value.Dict `arg:"match" doc:"lists of ids under minions, minions_pre, minions_rejected or minions_denied"`
}

type (
	acceptArgs struct {
		globArgs
		acceptOptions
	}
	acceptListedArgs struct {
		groupArgs
		acceptOptions
	}
	rejectArgs struct {
		globArgs
		rejectOptions
	}
	rejectListedArgs struct {
		groupArgs
		rejectOptions
	}
)

func (k keyring) accept(c *function.Call, a acceptArgs) (value.Value, error) {
	return k.changeMatching(c, a.globArgs, a.change())
}

func (k keyring) acceptListed(c *function.Call, a acceptListedArgs) (value.Value, error) {
	return k.changeListed(c, a.groupArgs, a.change())
}

func (k keyring) reject(c *function.Call, a rejectArgs) (value.Value, error) {
	return k.changeMatching(c, a.globArgs, a.change())
}

func (k keyring) rejectListed(c *function.Call, a rejectListedArgs) (value.Value, error) {
	return k.changeListed(c, a.groupArgs, a.change())
}

func (k keyring) delete(c *function.Call, a globArgs) (value.Value, error) {
	return k.changeMatching(c, a, deletion)
}

func (k keyring) deleteListed(c *function.Call, a groupArgs) (value.Value, error) {
	return k.changeListed(c, a, deletion)
}

func (k keyring) changeMatching(c *function.Call, a globArgs, change keyChange) (value.Value, error) {
	if err := k.apply(c, change, a.matches); err != nil {
		return nil, err
	}
	return k.names(c, a.matches)
}

// changeListed changes a key only if it is in the group that lists it, and shows the listed ids in every group.
func (k keyring) changeListed(c *function.Call, a groupArgs, change keyChange) (value.Value, error) {
	listed, ids := map[admin.Key]bool{}, map[string]bool{}
	for key, members := range a.Match.All() {
		name := value.Text(key)
		group := slices.IndexFunc(admin.KeyGroups, func(group admin.KeyGroup) bool { return group.Name == name })
		if _, isList := members.(*value.List); group < 0 || !isList {
			return nil, fmt.Errorf("match takes a list of ids under minions, minions_pre, minions_rejected "+
				"or minions_denied, which %q is not", name)
		}

		for _, id := range value.Texts(members) {
			listed[admin.Key{ID: id, State: admin.KeyGroups[group].State}] = true
			ids[id] = true
		}
	}

	err := k.apply(c, change, func(key admin.Key) bool { return listed[admin.Key{ID: key.ID, State: key.State}] })
	if err != nil {
		return nil, err
	}
	return k.names(c, func(key admin.Key) bool { return ids[key.ID] })
}

// apply goes on past a key that is refused, and names all such keys in its error.
func (k keyring) apply(c *function.Call, change keyChange, wanted func(admin.Key) bool) error {
	keys, err := k.selected(c, func(key admin.Key) bool { return wanted(key) && change.takes(key) })
	if err != nil {
		return err
	}

	user := value.Text(c.Job.Description.At("user"))
	var refused []error
	for batch := range slices.Chunk(keys, admin.MaxKeysPerChange) {
		refusals, err := k.keys.Change(c.Ctx, admin.KeyChange{Keys: batch, To: change.to, User: user})
		if err != nil {
			return err
		}

		for i, refusal := range refusals {
			if refusal != "" {
				refused = append(refused, fmt.Errorf("the key of %s was not %s: %s", batch[i].ID, change.to, refusal))
			}
		}
	}
	return errors.Join(refused...)
}
