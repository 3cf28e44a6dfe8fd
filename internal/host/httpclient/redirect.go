package httpclient

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const maxRedirects = 10

// Redirects says which redirects a request follows.
type Redirects int

const (
	// FollowAll follows every redirect.
	FollowAll Redirects = iota
	// FollowSecure fails at a redirect from https to http.
	FollowSecure
	// FollowSameServer fails at a redirect to another scheme, host or port.
	FollowSameServer
	// FollowNone returns a redirect as the response.
	FollowNone
)

// publicHeaders may go to any server. Any other header may be a secret, such as PRIVATE-TOKEN.
var publicHeaders = []string{
	"Accept", "Accept-Encoding", "Accept-Language", "Cache-Control", "Content-Type",
	"If-Modified-Since", "If-None-Match", "Range", "User-Agent",
}

func (r Redirects) check(next *http.Request, earlier []*http.Request) error {
	first, previous := earlier[0], earlier[len(earlier)-1]
	trusted := SameServer(first.URL, next.URL)
	switch {
	case r == FollowNone:
		return http.ErrUseLastResponse
	case len(earlier) > maxRedirects:
		return errors.New("there are too many redirects")
	case r == FollowSameServer && (!trusted || next.URL.Scheme != first.URL.Scheme):
		return errors.New("the server redirects to another server, which must not get its credentials")
	case r == FollowSecure && previous.URL.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("the server redirects from https to http")
	}

	// Go has copied the first request's headers, and added the previous URL with its query.
	next.Header.Del("Referer")
	if trusted {
		for _, name := range []string{"Authorization", "Cookie", "Referer"} {
			if values, ok := first.Header[name]; ok {
				next.Header[name] = values
			}
		}
		return nil
	}

	for name := range next.Header {
		if !slices.Contains(publicHeaders, name) {
			delete(next.Header, name)
		}
	}
	return nil
}

// SameServer reports whether secrets that are meant for one URL may go to another: it has the same
// scheme, host and port, or is the same host's step up from http to https.
func SameServer(meant, other *url.URL) bool {
	switch {
	case !strings.EqualFold(meant.Hostname(), other.Hostname()):
		return false
	case meant.Scheme != other.Scheme:
		return other.Scheme == "https"
	}

	usual := map[string]string{"http": "80", "https": "443"}[meant.Scheme]
	return cmp.Or(meant.Port(), usual) == cmp.Or(other.Port(), usual)
}
