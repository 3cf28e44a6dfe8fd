package http

import (
	"context"
	"errors"
	"net/http"
)

const maxRedirects = 10

type originKey struct{}

// WithinOrigin returns a context under which http.query follows no redirect to another scheme, host or port.
func WithinOrigin(ctx context.Context) context.Context {
	return context.WithValue(ctx, originKey{}, true)
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	switch first := earlier[0].URL; {
	case len(earlier) >= maxRedirects:
		return errors.New("there are too many redirects")
	case next.Context().Value(originKey{}) != nil && (next.URL.Scheme != first.Scheme || next.URL.Host != first.Host):
		return errors.New("the device redirects to another server, which must not get its credentials")
	}
	return nil
}
