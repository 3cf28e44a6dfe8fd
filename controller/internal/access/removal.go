package access

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/server"
)

// TokenRevoker revokes the join tokens that were made under an ID, and returns how many there were.
type TokenRevoker func(ctx context.Context, id, by string) (int, error)

// RemoveUser revokes an issued user, or what a login or an account has now. The owners of
// its jobs then start no more of them: see Revoked.
func (g *Gate) RemoveUser(
	ctx context.Context, removal admin.Removal, revokeTokens TokenRevoker,
) (admin.Removed, error) {
	stored, err := g.records.Get(ctx, removal.Name)
	if err != nil {
		return admin.Removed{}, err
	}
	removed, err := g.resolveRemoval(removal.Name, stored.Value)
	if err != nil {
		return removed, err
	}

	// The tokens go first: after a failure, the user is then still there to be removed again.
	removed.Tokens, err = revokeTokens(ctx, removed.ID, removal.By)
	if err != nil {
		return removed, err
	}
	if removed.Issued {
		err = g.records.Remove(ctx, stored)
	} else {
		removed.Credentials, err = g.endHolder(ctx, removed.ID)
	}
	if err != nil {
		return removed, err
	}

	g.recordRemoval(ctx, removal)
	if !removed.Issued {
		return removed, nil
	}
	return removed, g.disconnect(ctx, stored.Value.User)
}

func (g *Gate) recordRemoval(ctx context.Context, removal admin.Removal) {
	data := value.NewDict().Set("name", value.Str(removal.Name)).Set("user", value.Str(removal.By))
	g.Events.Record(ctx, "brine/user/remove", data)
}

// resolveRemoval works out who is meant by the name in a removal.
// stored is the record under that name, which may be empty.
func (g *Gate) resolveRemoval(given string, stored record) (admin.Removed, error) {
	if stored.Name != "" && stored.Eauth == "" {
		return admin.Removed{ID: stored.id(), Issued: stored.Account == ""}, nil
	}

	kind, name, _ := strings.Cut(given, ":")
	switch {
	case name == "":
		err := bus.Errorf(bus.NotFound, "there is no user %.64q; a login is named with its kind, as in ldap:ann", given)
		return admin.Removed{}, err
	case kind != localKind && g.logins[kind] == nil:
		err := bus.Errorf(bus.NotFound, "there is no user %.64q, since external_auth has no login %.64q", given, kind)
		return admin.Removed{}, err
	}

	if admin.IgnoresCase(kind) {
		name = strings.ToLower(name)
	}
	return admin.Removed{ID: kind + ":" + name}, nil
}

// endHolder gives the ID of a login or an account to a new holder, and
// returns how many sessions or credentials of the old one it has removed.
func (g *Gate) endHolder(ctx context.Context, id string) (ended int, err error) {
	next := holder{Key: rand.Text(), Since: clock.Now().UTC()}
	_, err = g.records.Change(ctx, holderKey(id), func(r *record) bool {
		r.Holder = next
		return true
	})
	if err != nil {
		return 0, err
	}

	records, _, err := g.records.List(ctx)
	if err != nil {
		return 0, err
	}

	var stillOpen error
	for _, stored := range records {
		if stored.Value.id() != id || stored.Value.Holder.Key == next.Key {
			continue
		}
		if err := g.records.Remove(ctx, stored); err != nil {
			return ended, err
		}
		ended++

		// An account's next credential has the same name, under which an open connection would come back to life.
		if stored.Value.Account != "" {
			stillOpen = errors.Join(stillOpen, g.disconnect(ctx, stored.Value.User))
		}
	}
	return ended, stillOpen
}

// disconnect ends the connections of a credential. An admin's reach the store by themselves, and others go by name.
func (g *Gate) disconnect(ctx context.Context, user admin.User) error {
	kick := func(ctx context.Context) error {
		return g.System.KickUser(ctx, user.Name, bus.Admission{Admin: user.Role == admin.RoleAdmin})
	}
	// A connection may have been in the middle of its admission, so it is kicked again later. If the name is issued
	// anew meanwhile, its owner connects again.
	time.AfterFunc((server.AuthTimeoutSeconds+1)*time.Second, func() { _ = kick(context.WithoutCancel(ctx)) })
	return kick(ctx)
}
