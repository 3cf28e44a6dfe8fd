package http

import (
	"context"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/httpclient"
	"github.com/brinemesh/brine/internal/lang/value"
)

type originKey struct{}

// WithinOrigin returns a context under which http.query follows no redirect to another server.
func WithinOrigin(ctx context.Context) context.Context {
	return context.WithValue(ctx, originKey{}, true)
}

// newClient takes each option from its argument, else from the argument opts, else from the settings.
func newClient(c *function.Call) (httpclient.Options, error) {
	settings := c.Env.Opts.Copy().Update(c.Dict("opts"))
	for _, name := range []string{"ca_bundle", "cert", "verify_ssl"} {
		if c.Has(name) {
			settings.Set(name, c.Value(name))
		}
	}

	client, err := httpclient.FromSettings(settings)
	client.TLS.Insecure = value.Equal(settings.At("verify_ssl"), value.False)
	if c.Ctx.Value(originKey{}) != nil {
		client.Redirects = httpclient.FollowSameServer
	}
	return client, err
}
