package access

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// Restored returns what a restore writes for a record of a backup, and whether it writes anything.
//
// A backup cannot know what was revoked after it. So users come back suspended, and join
// tokens, logins and the credentials of local accounts, which are made anew, not at all.
func Restored(stream string, data []byte) (restored []byte, keep bool, err error) {
	switch {
	case stream == bus.Tokens.Stream():
		return nil, false, nil
	case stream != bus.Users.Stream() || len(data) == 0:
		return data, true, nil
	}

	var r record
	if err := bus.DecodeJSON(data, &r); err != nil {
		return nil, false, fmt.Errorf("a user's record: %w", err)
	}
	switch {
	case r.Eauth != "" || r.Account != "":
		return nil, false, nil
	case r.Name == "": // it only says who holds a name
		return data, true, nil
	}

	// Fields that this build does not know are kept.
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return nil, false, fmt.Errorf("the record of %s: %w", r.Name, err)
	}
	fields["suspended"] = json.RawMessage("true")
	restored, err = json.Marshal(fields)
	return restored, err == nil, err
}

func errSuspended(name string) error {
	return Deny("%s is suspended since a restore, until an admin runs `brine user confirm %[1]s`", name)
}

// ConfirmUsers lets suspended users back in. It changes nothing if a name is unknown, and is safe to repeat.
func (g *Gate) ConfirmUsers(ctx context.Context, confirmation admin.Confirmation) error {
	users, err := g.Users(ctx)
	if err != nil {
		return err
	}
	for _, name := range confirmation.Names {
		if !slices.ContainsFunc(users, func(user admin.User) bool { return user.Name == name }) {
			return bus.Errorf(bus.NotFound, "there is no user %.64q, so nobody was confirmed", name)
		}
	}

	for _, name := range confirmation.Names {
		wasSuspended := false
		_, err := g.records.Change(ctx, name, func(r *record) bool {
			wasSuspended, r.Suspended = r.Suspended, false
			return wasSuspended
		})
		if err != nil {
			return err
		}
		if wasSuspended {
			data := value.NewDict().Set("name", value.Str(name)).Set("user", value.Str(confirmation.By))
			g.Events.Record(ctx, "brine/user/confirm", data)
		}
	}
	return nil
}
