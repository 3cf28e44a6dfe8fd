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
func (a *queryArgs) newClient(c *function.Call) (httpclient.Options, error) {
	settings := c.Env.Settings.Opts.Copy().Update(a.Opts)
	if a.CABundle.Set {
		settings.Set("ca_bundle", value.Str(a.CABundle.Value))
	}
	if a.Cert.Set {
		settings.Set("cert", value.StrList(a.Cert.Value))
	}
	if a.VerifySSL.Set {
		settings.Set("verify_ssl", value.Bool(a.VerifySSL.Value))
	}

	client, err := httpclient.FromSettings(settings)
	client.TLS.Insecure = value.Equal(settings.At("verify_ssl"), value.False)
	if c.Ctx.Value(originKey{}) != nil {
		client.Redirects = httpclient.FollowSameServer
	}
	return client, err
}
