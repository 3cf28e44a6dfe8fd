package mirror

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/daemon/config"
)

// address is where a remote is, and how to log in there.
type address struct {
	// url has no credentials.
	url            url.URL
	user, password string
	remote         *config.GitRemote
}

// parseAddress reads a URL, an absolute path, or [USER@]HOST:PATH. Its errors never quote that.
func parseAddress(remote *config.GitRemote) (*address, error) {
	a := &address{remote: remote}
	host, path, hasColon := strings.Cut(remote.URL, ":")
	switch {
	case filepath.IsAbs(remote.URL):
		a.url = url.URL{Scheme: "file", Path: remote.URL}
	case strings.Contains(remote.URL, "://"):
		// An @ after the host is probably the end of a password with a slash in it, which errors would then show.
		parsed, err := url.Parse(remote.URL)
		if err != nil || parsed.Scheme != "file" && hasAtAfterHost(parsed) {
			return nil, errors.New("the URL is malformed; a password, and any @ in the path, must be percent-encoded")
		}

		a.user = parsed.User.Username()
		a.password, _ = parsed.User.Password()
		a.url = *parsed
		a.url.User = nil
		if parsed.Scheme == "ssh" && strings.HasPrefix(parsed.Path, "/~") {
			a.url.Path = parsed.Path[1:]
		}
	case hasColon && !strings.Contains(host, "/"):
		if user, rest, ok := strings.Cut(host, "@"); ok {
			a.user, host = user, rest
		}
		a.url = url.URL{Scheme: "ssh", Host: host, Path: path}
	default:
		return nil, errors.New("it is not a URL, an absolute path or USER@HOST:PATH")
	}

	// The password of the settings goes only with their user.
	if a.url.Scheme != "ssh" && a.user == "" {
		a.user = remote.User
	}
	if a.url.Scheme != "ssh" && a.user == remote.User {
		a.password = cmp.Or(a.password, remote.Password)
	}
	if a.url.Scheme == "http" && a.user+a.password != "" && !remote.InsecureAuth {
		return nil, errors.New("http:// would send the credentials in the clear; use https://, or set insecure_auth")
	}
	return a, nil
}

func hasAtAfterHost(u *url.URL) bool {
	return strings.Contains(u.EscapedPath()+u.RawQuery+u.Fragment, "@")
}

// secrets returns the texts that no error may show.
func (a *address) secrets() []string {
	if a.user+a.password == "" || a.url.Scheme == "ssh" {
		return []string{a.password}
	}
	// A user without a password is a token.
	basicAuth := base64.StdEncoding.EncodeToString([]byte(a.user + ":" + a.password))
	return []string{basicAuth, cmp.Or(a.password, a.user)}
}

func (a *address) hostPort(defaultPort string) string {
	return net.JoinHostPort(a.url.Hostname(), cmp.Or(a.url.Port(), defaultPort))
}

// open returns the remote as an origin. What it downloads goes into the folder scratch.
func (a *address) open(ctx context.Context, scratch string) (origin, error) {
	switch a.url.Scheme {
	case "file":
		return openFolder(filepath.FromSlash(a.url.Path))
	case "http", "https":
		return newServer(ctx, scratch, func(ctx context.Context) transport { return newWeb(ctx, a) }), nil
	case "ssh", "git":
		return newServer(ctx, scratch, func(ctx context.Context) transport { return &stream{ctx: ctx, at: a} }), nil
	}
	return nil, fmt.Errorf("brine fetches from https, http, ssh, git and file URLs, and not from %s", a.url.Scheme)
}
