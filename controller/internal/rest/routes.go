package rest

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
)

// exchange is one request and its answer.
type exchange struct {
	*server
	ctx context.Context
	w   http.ResponseWriter
	r   *http.Request
	// source is the client's address, and rest the path after the route's own, without its first slash.
	source, rest string
	// user is set on a route that takes a token.
	user *session
}

// A handler returns what to answer with, or nil if it has answered.
type handler func(*exchange) (value.Value, error)

type route struct {
	path string
	// deep also takes the paths beneath.
	deep      bool
	get, post handler
}

// newRoutes lists every route. The first that fits applies.
func (s *server) newRoutes() []route {
	routes := []route{
		{path: "/", get: (*exchange).welcome, post: withToken((*exchange).runAsUser)},
		{path: "/run", get: (*exchange).welcome, post: (*exchange).runWithCredentials},
		{path: "/token", post: (*exchange).makeTokens},
		{path: "/keys", deep: true, get: withToken((*exchange).keys), post: (*exchange).generateKeys},
		{path: "/events", get: (*exchange).events},
		{path: "/stats", get: withTokenUnless(s.web.StatsDisableAuth, (*exchange).stats)},
		{path: s.web.WebhookURL, deep: true, post: withTokenUnless(s.web.WebhookDisableAuth, (*exchange).hook)},
		{path: "/ws", deep: true, get: func(*exchange) (value.Value, error) {
			return nil, fail(http.StatusNotImplemented, "/ws is not supported: /events has the same events")
		}},
	}

	if s.web.EnableSessions {
		routes = append(routes,
			route{path: "/login", get: (*exchange).askToLogIn, post: (*exchange).login},
			route{path: "/logout", post: withToken((*exchange).logout)},
			route{path: "/minions", deep: true, get: withToken((*exchange).minions), post: withToken((*exchange).startJobs)},
			route{path: "/jobs", deep: true, get: withToken((*exchange).jobs)},
		)
	}
	if s.web.Static != "" {
		routes = append(routes, route{path: s.web.StaticPath, deep: true, get: (*exchange).staticFile})
	}

	if s.web.Favicon != "" {
		routes = append(routes, route{
			path: "/favicon.ico", get: func(x *exchange) (value.Value, error) { return x.namedFile(s.web.Favicon) },
		})
	}
	if s.web.App != "" {
		routes = append(routes, route{path: s.web.AppPath, deep: true, get: (*exchange).app})
	}
	return routes
}

func (s *server) prefix() string {
	return strings.TrimSuffix("/"+strings.Trim(s.web.RootPrefix, "/"), "/")
}

// beneath returns what follows a folder in a path.
func beneath(folder, path string) (rest string, ok bool) {
	folder, path = strings.Trim(folder, "/"), strings.Trim(path, "/")
	if folder == "" {
		return path, true
	}
	rest, ok = strings.CutPrefix(path+"/", folder+"/")
	return strings.TrimSuffix(rest, "/"), ok
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	x := &exchange{server: s, ctx: r.Context(), w: w, r: r}
	x.source, _, _ = net.SplitHostPort(r.RemoteAddr)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	x.allowOtherOrigins()

	began := time.Now()
	answer, err := x.dispatch()
	if err != nil {
		x.sendError(err)
	} else if answer != nil {
		x.send(http.StatusOK, answer)
	}

	// The query is left out, since it may hold a token.
	s.log.Info().Str("method", r.Method).Str("path", fmt.Sprintf("%.200s", r.URL.Path)).
		Str("source", x.source).Dur("took", time.Since(began)).Int("status", statusOf(err)).Msg("request")
}

func (x *exchange) dispatch() (value.Value, error) {
	if isExcess(x.ctx) {
		x.w.Header().Set("Connection", "close")
		return nil, fail(http.StatusServiceUnavailable, "there are more connections than max_connections, which is %d",
			x.web.MaxConnections)
	}
	if len(x.web.AuthorizedIPs) > 0 && !isAmong(x.source, x.web.AuthorizedIPs) {
		return nil, fail(http.StatusForbidden, "%s is not in authorized_ips", x.source)
	}
	if x.r.Method == http.MethodOptions {
		return nil, nil
	}

	path, ok := beneath(x.prefix(), x.r.URL.Path)
	if !ok {
		return nil, errNotFound
	}
	if x.isBrowsing(path) {
		return x.app()
	}

	for _, route := range x.routes {
		x.rest, ok = beneath(route.path, path)
		if !ok || x.rest != "" && !route.deep {
			continue
		}

		handlers := map[string]handler{http.MethodGet: route.get, http.MethodHead: route.get, http.MethodPost: route.post}
		if handle := handlers[x.r.Method]; handle != nil {
			return handle(x)
		}

		methods := []string{http.MethodGet, http.MethodHead, http.MethodPost}
		allowed := slices.DeleteFunc(methods, func(method string) bool { return handlers[method] == nil })
		x.w.Header().Set("Allow", strings.Join(allowed, ", "))
		return nil, fail(http.StatusMethodNotAllowed, "this path takes %s", strings.Join(allowed, ", "))
	}

	return nil, errNotFound
}

// allowOtherOrigins lets any page call the API. Such a page needs a token: see cookieToken.
func (x *exchange) allowOtherOrigins() {
	header := x.w.Header()
	header.Set("Access-Control-Allow-Origin", "*")
	if origin := x.r.Header.Get("Origin"); origin != "" {
		header.Set("Access-Control-Allow-Origin", origin)
	}

	header.Set("Access-Control-Allow-Credentials", "true")
	header.Set("Access-Control-Expose-Headers", tokenHeader)
	header.Set("Vary", "Origin, Accept")

	// A browser asks first, with OPTIONS, whether it may send the token's header.
	method := x.r.Header.Get("Access-Control-Request-Method")
	if x.r.Method == http.MethodOptions && (method == http.MethodGet || method == http.MethodPost) {
		header.Set("Access-Control-Allow-Methods", "GET, POST")
		header.Set("Access-Control-Allow-Headers",
			"Content-Type, X-Auth-Token, X-Requested-With, Cache-Control, Last-Event-ID")
		header.Set("Access-Control-Max-Age", "1400")
	}
}

// isAmong matches an address with others, with networks and with "*".
func isAmong(source string, allowed []string) bool {
	address, _ := netip.ParseAddr(source)
	return slices.ContainsFunc(allowed, func(entry string) bool {
		one, oneErr := netip.ParseAddr(entry)
		network, _ := netip.ParsePrefix(entry)
		return entry == "*" || oneErr == nil && one == address || network.Contains(address)
	})
}

func (x *exchange) welcome() (value.Value, error) {
	return returned(value.Str("Welcome")).Set("clients", value.StrList(clientNames())), nil
}

func (x *exchange) stats() (value.Value, error) {
	return value.NewDict().Set("brine api", value.NewDict().
		Set("Start Time", seconds(x.started)).Set("Uptime", value.Float(time.Since(x.started).Seconds())).
		Set("Current Connections", value.Int(x.listener.open.Load())).
		Set("Total Requests", value.Int(x.requests.Load()))), nil
}
