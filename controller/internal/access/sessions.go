package access

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// From one address, this many logins may fail at once under one name, and under all.
// One more is allowed at each failureRefill.
const (
	maxFailuresAs   = 5
	maxFailuresFrom = 20
	failureRefill   = 12 * time.Second

	maxLoginName = 256
)

// errWrongPassword is also the answer for an unknown user.
var errWrongPassword = errors.New("the name or the password is wrong")

// checker verifies a password, which is never empty, and returns the user's groups.
// It fails with errWrongPassword, or with why it cannot tell.
type checker func(ctx context.Context, user, password string) (groups []string, err error)

func newCheckers(settings *config.Controller, log zerolog.Logger) (map[string]checker, error) {
	checkers := map[string]checker{}
	for _, key := range settings.ExternalAuth.Keys() {
		var err error
		switch eauth := value.Text(key); eauth {
		case "sharedsecret":
			checkers[eauth], err = sharedSecret(settings.SharedSecret)
		case "file":
			checkers[eauth], err = passwordFile(settings, log)
		case "ldap":
			checkers[eauth], err = ldapDirectory(settings, log)
		default:
			err = errors.New("brine has no such login; it has file, ldap and sharedsecret")
		}

		if err != nil {
			return nil, fmt.Errorf("external_auth: %s: %w", value.Text(key), err)
		}
	}

	return checkers, nil
}

func sharedSecret(secret string) (checker, error) {
	if secret == "" {
		return nil, errors.New("the setting sharedsecret is empty")
	}

	return func(_ context.Context, _, password string) ([]string, error) {
		if !sameSecret(secret, password) {
			return nil, errWrongPassword
		}
		return nil, nil
	}, nil
}

// Login returns the session of a token, and opens it if the password is right.
// It fails with bus.Denied, or after too many failures with bus.TooMany.
func (g *Gate) Login(ctx context.Context, request admin.LoginRequest) (admin.Session, error) {
	caller := bus.SessionCaller(request.Token)
	p, err := g.identify(ctx, caller)
	if errors.Is(err, errUnknownCaller) && request.Eauth != "" {
		p, err = g.open(ctx, caller, request)
	}
	if err != nil {
		g.recordRefusal("a client at "+request.Source, "login",
			fmt.Errorf("as %.64q by %.20q: %w", request.User, request.Eauth, err))
		return admin.Session{}, err
	}
	return p.Session()
}

func (g *Gate) open(ctx context.Context, caller bus.Caller, request admin.LoginRequest) (*Principal, error) {
	groups, err := g.verify(ctx, request)
	if err != nil {
		return nil, err
	}

	now := clock.Now().UTC()
	if admin.IgnoresCase(request.Eauth) {
		request.User = strings.ToLower(request.User)
	}
	session := record{
		User:  admin.User{Name: request.User, Created: now, Expires: now.Add(g.policy.TokenExpire)},
		Eauth: request.Eauth, Groups: groups,
	}
	session.Holder, err = g.holderOf(ctx, session.id())
	if err != nil {
		return nil, err
	}

	p, err := g.principal(caller, session)
	if err != nil {
		return nil, err
	}
	if len(p.list.Items) == 0 {
		return nil, Deny("external_auth grants this user nothing")
	}

	_, err = g.records.Change(ctx, string(caller), func(r *record) bool {
		*r = session
		return true
	})
	if err != nil {
		return nil, err
	}

	g.Events.Fire("brine/login", value.NewDict().Set("user", value.Str(p.Name)).Set("eauth", value.Str(request.Eauth)).
		Set("source", value.Str(request.Source)))
	return p, nil
}

// verify counts an attempt as failed until it is known not to be, so that many at once gain nothing.
func (g *Gate) verify(ctx context.Context, request admin.LoginRequest) ([]string, error) {
	check := g.logins[request.Eauth]
	if !bus.IsSessionToken(request.Token) || check == nil || request.User == "" || len(request.User) > maxLoginName {
		return nil, Deny("a login needs a name, and a kind that external_auth lists")
	}

	as := request.Source + " " + strings.ToLower(request.User)
	if !g.failedFrom.spend(request.Source) || !g.failedAs.spend(as) {
		return nil, bus.Errorf(bus.TooMany, "too many logins have failed; try again in %v", failureRefill)
	}

	// A directory takes an empty password for an anonymous bind, which succeeds.
	groups, err := []string(nil), errWrongPassword
	if request.Password != "" {
		groups, err = check(ctx, request.User, request.Password)
	}
	if errors.Is(err, errWrongPassword) {
		return nil, Deny("%v", err)
	}

	g.failedFrom.refund(request.Source)
	g.failedAs.refund(as)
	if err != nil {
		g.Log.Error().Err(err).Str("eauth", request.Eauth).Msg("a login cannot be checked")
		return nil, bus.Errorf(bus.Refused, "the login cannot be checked now; the controller's log says why")
	}
	return groups, nil
}

// Session describes the principal's login.
func (p *Principal) Session() (admin.Session, error) {
	if !p.caller.IsSession() {
		return admin.Session{}, bus.Errorf(bus.Refused, "this credential is no login")
	}
	grants, err := value.EncodeCBOR(p.list)
	return admin.Session{
		User: p.Name, Eauth: p.record.Eauth, Start: p.record.Created, Expires: p.record.Expires, Grants: grants,
	}, err
}

// Logout ends the principal's session.
func (g *Gate) Logout(ctx context.Context, p *Principal) error {
	if _, err := p.Session(); err != nil {
		return err
	}
	if err := g.records.Delete(ctx, string(p.caller)); err != nil {
		return err
	}

	g.Events.Fire("brine/logout", value.NewDict().Set("user", value.Str(p.Name)).Set("eauth", value.Str(p.record.Eauth)))
	return nil
}
