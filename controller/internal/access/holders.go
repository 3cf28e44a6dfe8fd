package access

import (
	"context"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// The kinds of credential that start an ID, beside the kinds of login.
const (
	issuedKind = "user"
	localKind  = "local"
)

// holder tells apart those who have had one ID in turn.
//
// An issued user is its public key. A login or an account has no lasting key,
// so it is whoever has had the name since an admin last removed it.
type holder struct {
	Key   string    `json:"key"`
	Since time.Time `json:"since,omitzero"`
}

// firstHolder has a name that was never removed.
var firstHolder = holder{Key: "first"}

// submitted reports whether a job that names the holder's ID is this holder's. key and created are the job's.
// A job that was stored without a key is judged by its time alone.
func (h holder) submitted(key string, created time.Time) bool {
	if key == "" || h.Key == "" {
		return !created.Before(h.Since)
	}
	return key == h.Key
}

func (r record) holder() holder {
	switch {
	case r.Eauth == "" && r.Account == "":
		return holder{Key: r.Key, Since: r.Created}
	case r.Holder.Key == "":
		return firstHolder
	}
	return r.Holder
}

// id is the kind of credential and the name.
func (r record) id() string {
	switch {
	case r.Eauth != "":
		return r.Eauth + ":" + r.Name
	case r.Account != "":
		return localKind + ":" + r.Account
	}
	return issuedKind + ":" + r.Name
}

// holderKey is where the holder of a login's or an account's ID is kept. No caller's name starts with a dash.
func holderKey(id string) string { return "-" + id }

// holderOf returns who has the ID of a login or an account now.
func (g *Gate) holderOf(ctx context.Context, id string) (holder, error) {
	stored, err := g.records.Get(ctx, holderKey(id))
	if stored.Value.Holder.Key == "" {
		return firstHolder, err
	}
	return stored.Value.Holder, err
}

// recordOf returns what stands for an asker's name now. It reports false if an issued user is gone.
func (g *Gate) recordOf(ctx context.Context, asker *jobs.Asker) (r record, exists bool, err error) {
	kind, name, _ := strings.Cut(asker.ID, ":")
	switch kind {
	case issuedKind:
		stored, err := g.records.Get(ctx, name)
		return stored.Value, stored.Value.Name != "", err
	case localKind:
		r.Account = name
	default:
		r.Name, r.Eauth, r.Groups = name, kind, asker.Groups
	}

	r.Holder, err = g.holderOf(ctx, asker.ID)
	return r, true, err
}
