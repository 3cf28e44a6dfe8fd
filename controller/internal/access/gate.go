// Package access decides who a caller is and what it may do and read. Every
// request of an admin, a user or a login goes through its Gate.
//
// Nothing is remembered between requests: each reads its caller's record from
// the store, so a removal, a logout or an expiry holds at once on every controller.
package access

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/controller/internal/announce"
	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// record is what brine_users holds for a user or a session.
type record struct {
	admin.User
	// Account is the login name of a user of a controller's own machine, and UID its number there.
	Account string `json:"account,omitempty"`
	UID     int    `json:"uid,omitempty"`
	// Eauth and Groups are a session's.
	Eauth  string   `json:"eauth,omitempty"`
	Groups []string `json:"groups,omitempty"`
	// Holder is a session's or an account's. A record under a holderKey has nothing else.
	Holder holder `json:"holder,omitzero"`
}

func (r record) expiredAt(now time.Time) bool { return !r.Expires.IsZero() && !now.Before(r.Expires) }

// Options configure a Gate.
type Options struct {
	Settings *config.Controller
	Store    *bus.Store
	Ledger   *jobs.Ledger
	System   bus.System
	Events   *announce.Announcer
	Log      zerolog.Logger
	// Refused, if set, hears of each refusal, recorded or not.
	Refused func(bus.Code)
}

// Gate is safe for concurrent use.
type Gate struct {
	Options
	policy  policy
	logins  map[string]checker
	records *bus.Bucket[record]
	granted jobSet
	// refusals keeps one caller from filling the history. failedAs and failedFrom slow the guessing of passwords.
	refusals, failedAs, failedFrom *rateLimit
}

// New fails if the settings have a grant or a kind of login that it cannot read.
func New(options Options) (g *Gate, err error) {
	g = &Gate{
		Options: options, records: bus.OpenBucket[record](options.Store, bus.Users),
		refusals:   newRateLimit(100, 100*time.Millisecond),
		failedAs:   newRateLimit(maxFailuresAs, failureRefill),
		failedFrom: newRateLimit(maxFailuresFrom, failureRefill/4),
	}
	g.policy, err = newPolicy(options.Settings)
	if err == nil {
		g.logins, err = newCheckers(options.Settings, options.Log)
	}
	return g, err
}

// Principal is a caller whose credentials have been verified.
type Principal struct {
	// Name is what it is recorded under. It is empty for the admin, who says who asks.
	Name string
	// ID tells apart those of the same name: "user:ann", "local:ann" or "ldap:ann".
	ID string

	caller bus.Caller
	record record
	holder holder
	list   *value.List
	grants grants
}

// AdminPrincipal returns whoever has the controller's own credentials, which the controller itself does.
func AdminPrincipal() *Principal { return &Principal{grants: grants{admin: true}} }

// isAdmin reports whether it may do everything.
func (p *Principal) isAdmin() bool { return p.grants.admin }

// RecordedName returns the name to record for a request that claims one. Only the admin's claim is believed.
func (p *Principal) RecordedName(claimed string) string {
	if p.Name == "" {
		return claimed
	}
	return p.Name
}

var errUnknownCaller = bus.Errorf(bus.Denied,
	"the credential or the session is unknown: it may have expired, or been removed")

// Authorize calls proceed if the caller meets the request's need, and records any refusal.
func (g *Gate) Authorize(
	ctx context.Context, caller bus.Caller, request string, need Need, proceed func(*Principal) error,
) error {
	p, err := g.identify(ctx, caller)
	if err != nil {
		g.recordRefusal(fmt.Sprintf("%.64s", caller), request, err)
		return err
	}
	err = need(p)
	if err == nil {
		err = proceed(p)
	}
	if p.Name != "" {
		g.recordRefusal(p.Name, request, err)
	}
	return err
}

// identify fails with bus.Denied for a caller that is unknown, removed, expired or suspended.
func (g *Gate) identify(ctx context.Context, caller bus.Caller) (*Principal, error) {
	if caller == "" {
		return AdminPrincipal(), nil
	}

	stored, err := g.records.Get(ctx, string(caller))
	if err != nil {
		return nil, err
	}
	if stored.Value.Name == "" || stored.Value.expiredAt(clock.Now()) {
		return nil, errUnknownCaller
	}
	if stored.Value.Suspended {
		return nil, errSuspended(stored.Value.Name)
	}
	return g.principal(caller, stored.Value)
}

func (g *Gate) principal(caller bus.Caller, r record) (p *Principal, err error) {
	p = &Principal{Name: r.Name, ID: r.id(), caller: caller, record: r, holder: r.holder(), list: value.NewList()}
	switch {
	case r.Eauth != "":
		p.list.Append(g.policy.externalGrants(r.Eauth, r.Name, r.Groups)...)
	case r.Account != "":
		p.Name = r.Account
		p.list.Append(g.policy.publisherGrants(r.Account)...)
	default:
		if r.Role != "" {
			p.list.Append(value.Str(rolePrefix + r.Role))
		}
		if len(r.Grants) > 0 {
			p.list.Append(value.Items(value.Readable(r.Grants))...)
		}
		p.list.Append(g.policy.publisherGrants(r.Name)...)
	}

	p.grants, err = g.policy.grants(p.list)
	if err != nil {
		return nil, bus.Errorf(bus.Denied, "%s: %v", p.Name, err)
	}
	return p, nil
}

// underSudo returns the principal that sudo_acl makes of an admin who claims a name.
func (g *Gate) underSudo(p *Principal, claimed string) (*Principal, error) {
	account, isSudo := strings.CutPrefix(claimed, "sudo_")
	if p.Name != "" || !isSudo || !g.policy.SudoACL || account == "root" {
		return p, nil
	}

	limited, err := g.principal("", record{Account: account})
	if err == nil {
		// The admin speaks for the account, whoever holds its name.
		limited.Name, limited.holder = claimed, holder{}
	}
	return limited, err
}

// Deny returns the error of a request that its caller may not make.
func Deny(format string, args ...any) error { return bus.Errorf(bus.Denied, format, args...) }

// recordRefusal notes a refusal, with who asked. It ignores any other error.
func (g *Gate) recordRefusal(who, request string, err error) {
	code := bus.CodeOf(err)
	if code != bus.Denied && code != bus.TooMany {
		return
	}
	if g.Refused != nil {
		g.Refused(code)
	}
	if !g.refusals.spend(who) {
		return
	}

	// Both may come from a client that has not logged in, so they are cut short.
	who, reason := fmt.Sprintf("%.256s", who), fmt.Sprintf("%.1024s", err)
	g.Log.Warn().Str("user", who).Str("request", request).Msg("refused: " + reason)
	g.Events.Fire("brine/refused",
		value.NewDict().Set("user", value.Str(who)).Set("request", value.Str(request)).Set("reason", value.Str(reason)))
}
