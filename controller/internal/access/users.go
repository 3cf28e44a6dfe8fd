package access

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nkeys"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const maxUserName = 64

func checkUserName(name string) error {
	plain := strings.NewReplacer(".", "", "@", "").Replace(name)
	if name == "" || len(name) > maxUserName || bus.Token(plain) != plain || strings.ContainsAny(name[:1], "@.-") {
		return fmt.Errorf(
			"a user's name has up to %d letters, digits and _ - . @, and starts with a letter, a digit or _", maxUserName)
	}
	return nil
}

// Admit says how a user or a login may connect.
func (g *Gate) Admit(ctx context.Context, applicant bus.Applicant) (bus.Admission, error) {
	if applicant.Login != nil {
		_, err := g.Login(ctx, admin.LoginRequest{Login: *applicant.Login, Source: applicant.Host})
		return bus.Admission{}, err
	}

	p, err := g.identify(ctx, bus.Caller(applicant.User))
	if err == nil && p.record.Key != applicant.Key {
		err = Deny("the key is not the one that was issued")
	}
	if err != nil {
		g.recordRefusal("a client at "+applicant.Host, "connect", fmt.Errorf("as %.64q: %w", applicant.User, err))
		return bus.Admission{}, err
	}
	if p.record.Role != admin.RoleAdmin {
		return bus.Admission{}, nil
	}
	return bus.Admission{Admin: true, Until: p.record.Expires}, nil
}

// AddUser is safe to repeat with the same key.
func (g *Gate) AddUser(ctx context.Context, user admin.User) error {
	err := checkUserName(user.Name)
	if err == nil && !nkeys.IsValidPublicUserKey(user.Key) {
		err = fmt.Errorf("%.60q is no public key", user.Key)
	}

	var p *Principal
	user.Created = clock.Now().UTC()
	if err == nil {
		p, err = g.principal("", record{User: user})
	}
	if err == nil && len(p.list.Items) == 0 {
		err = fmt.Errorf("%s would be granted nothing: give a role or grants, or an entry in publisher_acl", user.Name)
	}
	if err != nil {
		return bus.Errorf(bus.Refused, "%v", err)
	}

	added := false
	stored, err := g.records.Change(ctx, user.Name, func(r *record) bool {
		added = r.Name == ""
		if added {
			*r = record{User: user}
		}
		return added
	})
	if err == nil && stored.Value.Key != user.Key {
		return bus.Errorf(bus.Refused, "the user %s exists; remove it first", user.Name)
	}
	if err == nil && added {
		data := value.NewDict().Set("name", value.Str(user.Name)).Set("grants", p.list).Set("user", value.Str(user.By))
		g.Events.Record(ctx, "brine/user/add", data)
	}
	return err
}

// Users returns all who were issued a credential, by name.
func (g *Gate) Users(ctx context.Context) (users []admin.User, err error) {
	records, _, err := g.records.List(ctx)
	for _, name := range slices.Sorted(maps.Keys(records)) {
		if !bus.Caller(name).IsSession() && records[name].Value.Name != "" {
			users = append(users, records[name].Value.User)
		}
	}
	return users, err
}

// RemoveExpiredSessions goes by the steady time, so that a clock that is ahead ends no login for good.
func (g *Gate) RemoveExpiredSessions(ctx context.Context) error {
	steady, err := g.Store.SteadyTime(ctx)
	if err != nil {
		return err
	}

	records, _, err := g.records.List(ctx)
	for name, stored := range records {
		if err == nil && bus.Caller(name).IsSession() && stored.Value.expiredAt(steady) {
			err = g.records.Remove(ctx, stored)
		}
	}
	return err
}
