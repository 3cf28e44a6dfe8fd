package rest

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	tokenHeader = "X-Auth-Token"
	tokenCookie = "session_id"
)

// session is a login that a controller has just confirmed, and the only way to ask anything in its name.
type session struct {
	admin.Session
	token   string
	control *bus.Control
	client  *jobs.Client
}

// adminControl keeps the paths and addresses of a failure from a client, who is still unknown.
func (x *exchange) adminControl() (*bus.Control, error) {
	control, err := x.link.admin(x.ctx)
	if err != nil {
		x.log.Info().Err(err).Msg("no controller is in reach")
		return nil, fail(http.StatusServiceUnavailable, "no controller is in reach")
	}
	return control, nil
}

// authenticate has a controller check a token, or a password for a new token.
func (x *exchange) authenticate(login bus.Login) (*session, error) {
	if !bus.IsSessionToken(login.Token) {
		return nil, fail(http.StatusUnauthorized, "this needs a valid token, or a login")
	}

	control, err := x.adminControl()
	if err != nil {
		return nil, err
	}

	described, err := admin.OpLogin.Call(x.ctx, control, admin.LoginRequest{Login: login, Source: x.source})
	if err != nil {
		return nil, err
	}

	control = control.For(login.Token)
	user := &session{Session: described, token: login.Token, control: control, client: jobs.NewClient(control)}
	return user, x.checkAddress(described.Eauth, described.User)
}

// checkAddress applies api_acl, which only the API can: a controller does not see where a token comes from.
func (x *exchange) checkAddress(eauth, user string) error {
	var allowed []string
	named := false
	for name, addresses := range x.web.Addresses {
		if name == user || admin.IgnoresCase(eauth) && strings.EqualFold(name, user) {
			allowed, named = append(allowed, addresses...), true
		}
	}

	if !named {
		allowed = x.web.Addresses["*"]
	}
	if len(x.web.Addresses) == 0 || isAmong(x.source, allowed) {
		return nil
	}

	x.log.Warn().Str("user", fmt.Sprintf("%.64s", user)).Str("source", x.source).Msg("api_acl refuses a user")
	return fail(http.StatusUnauthorized, "api_acl does not let this user in from %s", x.source)
}

// open logs in with the name and the password among the fields.
func (x *exchange) open(fields *value.Dict) (*session, error) {
	login := loginIn(fields)
	if login.Eauth == "" || login.User == "" {
		return nil, fail(http.StatusUnauthorized, "a login needs username, password and eauth")
	}
	if err := x.checkAddress(login.Eauth, login.User); err != nil {
		return nil, err
	}

	login.Token = bus.NewSessionToken()
	return x.authenticate(login)
}

func loginIn(fields *value.Dict) bus.Login {
	return bus.Login{
		Eauth: textAt(fields, "eauth"), User: textAt(fields, "username"), Password: textAt(fields, "password"),
	}
}

// closeQuietly ends a session whose token nobody was given, even if the client has gone.
func (s *session) closeQuietly(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), bus.StoreTimeout)
	defer cancel()
	_, _ = admin.OpLogout.Call(ctx, s.control, struct{}{}) // otherwise it expires
}

func (x *exchange) token() string { return cmp.Or(x.r.Header.Get(tokenHeader), x.cookieToken()) }

// cookieToken ignores the cookie when a page of another origin has made the browser send it.
func (x *exchange) cookieToken() string {
	cookie, err := x.r.Cookie(tokenCookie)
	if err != nil {
		return ""
	}

	site, origin := x.r.Header.Get("Sec-Fetch-Site"), x.r.Header.Get("Origin")
	page, err := url.Parse(origin)

	// A client that sends no Sec-Fetch-Site is judged by its Origin.
	ownOrigin := origin == "" || err == nil && page.Host == x.r.Host
	if site == "same-origin" || site == "none" || site == "" && ownOrigin {
		return cookie.Value
	}
	return ""
}

func (x *exchange) setCookie(token string, maxAge int) {
	http.SetCookie(x.w, &http.Cookie{
		Name: tokenCookie, Value: token, Path: cmp.Or(x.prefix(), "/"), MaxAge: maxAge,
		HttpOnly: true, Secure: x.r.TLS != nil, SameSite: http.SameSiteStrictMode,
	})
}

func withToken(handle handler) handler {
	return func(x *exchange) (_ value.Value, err error) {
		x.user, err = x.authenticate(bus.Login{Token: x.token()})
		if err != nil {
			return nil, err
		}
		return handle(x)
	}
}

func withTokenUnless(open bool, handle handler) handler {
	if open {
		return handle
	}
	return withToken(handle)
}

func (x *exchange) askToLogIn() (value.Value, error) {
	x.w.Header().Set("WWW-Authenticate", "Session")
	return value.NewDict().Set("status", value.None).Set("return", value.Str("Please log in")), nil
}

func (x *exchange) login() (value.Value, error) {
	commands, err := x.readCommands()
	if err != nil {
		return nil, err
	}
	if len(commands) == 0 {
		return nil, badRequest("the list holds no login")
	}

	user, err := x.open(commands[0])
	if err != nil {
		return nil, err
	}

	x.w.Header().Set(tokenHeader, user.token)
	x.setCookie(user.token, int(user.Expires.Sub(user.Start).Seconds()))
	return returned(value.NewList(user.describe("user").Set("perms", sortedGrants(user.Grants)))), nil
}

func (x *exchange) makeTokens() (value.Value, error) {
	commands, err := x.readCommands()
	if err != nil {
		return nil, err
	}

	tokens := value.NewList()
	for _, command := range commands {
		user, err := x.open(command)
		if err != nil {
			return nil, err
		}
		tokens.Append(user.describe("name"))
	}
	return tokens, nil
}

func (x *exchange) logout() (value.Value, error) {
	if _, err := admin.OpLogout.Call(x.ctx, x.user.control, struct{}{}); err != nil {
		return nil, err
	}
	x.setCookie("", -1)
	return returned(value.Str("Your token has been cleared")), nil
}

func (s *session) describe(nameKey string) *value.Dict {
	return value.NewDict().Set("token", value.Str(s.token)).Set("expire", seconds(s.Expires)).
		Set("start", seconds(s.Start)).
		Set(nameKey, value.Str(s.User)).Set("eauth", value.Str(s.Eauth))
}

// sortedGrants has each grant once, and texts first: their repr starts with a quote, and a map's with a brace.
func sortedGrants(encoded jobs.Value) *value.List {
	grants, _ := value.Sequence(value.Readable(encoded))
	slices.SortFunc(grants, func(a, b value.Value) int { return strings.Compare(value.Repr(a), value.Repr(b)) })
	return value.NewList(slices.CompactFunc(grants, value.Equal)...)
}
