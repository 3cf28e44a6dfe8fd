package httpclient

import (
	"errors"
	"net/url"
	"strings"
)

// ParseURL reads an http:// or https:// URL. Unlike url.Parse, it takes a login with characters that
// should have been escaped, and its error does not quote the URL.
func ParseURL(text string) (*url.URL, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(text), "://")
	authority := rest
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		authority = rest[:end]
	}
	at := strings.LastIndexByte(authority, '@')

	address, err := url.Parse(scheme + "://" + rest[at+1:])
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("it is not a valid http:// or https:// URL")
	}

	if at >= 0 {
		user, password, _ := strings.Cut(authority[:at], ":")
		address.User = url.UserPassword(unescape(user), unescape(password))
	}
	return address, nil
}

// unescape leaves text as it is if a percent sign in it begins no escape.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}
