// Package httpclient is brine's one HTTP client. It differs from Go's where Go's defaults leak or surprise:
//
//   - A redirect sends no Referer. A login and the caller's headers follow it only within the first server.
//   - A body arrives as it was sent, even if the server labels it as compressed.
//   - A certificate may name its host in its subject alone. Its serial may be negative, by a line in go.mod.
//   - The authorities, the proxy variables and the hosts file count as they are now, not as they first were.
//   - No error holds the URL, which may have a password or a token in it.
package httpclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// Do sends a request, and follows redirects. The caller closes the body of the response.
func (o Options) Do(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if request.Header.Get("User-Agent") == "" {
		request.Header.Set("User-Agent", "brine")
	}

	// As a header, the login also follows a redirect that spells out the server's name.
	if login := request.URL.User; login != nil && request.Header.Get("Authorization") == "" {
		password, _ := login.Password()
		request.SetBasicAuth(login.Username(), password)
	}
	request.URL.User = nil

	client := http.Client{Transport: transport{o}, CheckRedirect: o.Redirects.check, Timeout: o.RequestTimeout}
	response, err := client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return nil, withURL.Err
	}
	if err != nil {
		return nil, err
	}

	if o.MaxBody > 0 {
		response.Body = &limitedBody{ReadCloser: response.Body, limit: o.MaxBody}
	}
	return response, nil
}

// transport makes a connection for each request, since the check of a certificate needs that request's host.
type transport struct{ Options }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	proxy, err := t.proxyFor(request)
	if err != nil {
		return nil, err
	}
	if err := awaitResolver(request.Context(), cmp.Or(proxy, request.URL).Hostname()); err != nil {
		return nil, err
	}

	dialer := &net.Dialer{Timeout: cmp.Or(t.ConnectTimeout, defaultConnectTimeout)}
	once := &http.Transport{
		Proxy:               http.ProxyURL(proxy),
		DialContext:         dialer.DialContext,
		TLSHandshakeTimeout: dialer.Timeout,
		DisableKeepAlives:   true,
		DisableCompression:  true,
	}

	// This is for the first hop, which is either the server or a proxy that speaks TLS.
	once.DialTLSContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		host, _, _ := net.SplitHostPort(address)
		config, err := t.TLS.Config(host)
		if err != nil {
			return nil, err
		}
		return (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, network, address)
	}

	// This is for a server at the far end of a proxy's tunnel.
	if proxy != nil && request.URL.Scheme == "https" {
		config, err := t.TLS.Config(request.URL.Hostname())
		if err != nil {
			return nil, err
		}
		once.TLSClientConfig = config
	}

	return once.RoundTrip(request)
}

func (o Options) proxyFor(request *http.Request) (*url.URL, error) {
	isHost := func(name string) bool { return strings.EqualFold(name, request.URL.Hostname()) }
	switch {
	case slices.ContainsFunc(o.NoProxy, isHost):
		return nil, nil
	case o.Proxy != nil:
		return o.Proxy, nil
	}

	// http.ProxyFromEnvironment would read the variables only once, and miss what environ.setenv does.
	return httpproxy.FromEnvironment().ProxyFunc()(request.URL)
}

type limitedBody struct {
	io.ReadCloser
	limit, read int64
}

func (b *limitedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.read += int64(n)
	if b.read > b.limit {
		return n, fmt.Errorf("the answer is longer than http_max_body, %d bytes", b.limit)
	}
	return n, err
}

// StatusError is a server's refusal. A 404 or 410 is an fs.ErrNotExist.
type StatusError struct{ Code int }

func (e *StatusError) Error() string {
	return fmt.Sprintf("HTTP %d: %s", e.Code, http.StatusText(e.Code))
}

// Is makes a missing page an fs.ErrNotExist.
func (e *StatusError) Is(target error) bool {
	return target == fs.ErrNotExist && (e.Code == http.StatusNotFound || e.Code == http.StatusGone)
}
