package http

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/fileops"
	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/systool"
	"github.com/brinemesh/brine/internal/value"
)

const (
	connectTimeout = 20 * time.Second
	requestTimeout = time.Hour
)

func form(fields *value.Dict) string {
	var pairs []string
	for key, v := range fields.All() {
		items, isList := value.Sequence(v)
		if !isList {
			items = []value.Value{v}
		}
		for _, item := range items {
			pairs = append(pairs, url.QueryEscape(value.Text(key))+"="+url.QueryEscape(value.Text(item)))
		}
	}
	return strings.Join(pairs, "&")
}

func body(c *module.Call) (string, error) {
	if c.Has("data_file") {
		return fileops.Read(c.Str("data_file"))
	}
	switch data := c.Value("data").(type) {
	case value.NoneType:
		return "", nil
	case value.Bytes:
		return string(data), nil
	case *value.Dict:
		return form(data), nil
	default:
		return value.Text(data), nil
	}
}

func newRequest(ctx context.Context, c *module.Call, address string) (*http.Request, error) {
	content, err := body(c)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, strings.ToUpper(c.Str("method")), address, strings.NewReader(content))
	if err != nil || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return nil, module.BadArgument("it needs an http:// or https:// URL, and a method of one word")
	}
	if params := form(c.Dict("params")); params != "" {
		request.URL.RawQuery = strings.TrimPrefix(request.URL.RawQuery+"&"+params, "&")
	}
	if request.Header.Set("User-Agent", c.Str("agent")); request.Method == http.MethodPost {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if login := c.Strings("auth"); len(login) == 2 {
		request.SetBasicAuth(login[0], login[1])
	} else if c.Has("auth") {
		return nil, module.BadArgument("auth must be a user name and a password")
	} else if c.Has("username") {
		request.SetBasicAuth(c.Str("username"), c.Str("password"))
	}
	return request, addHeaders(c, request)
}

func addHeaders(c *module.Call, request *http.Request) error {
	lines := c.Strings("header_list")
	if c.Has("header_file") {
		text, err := fileops.ReadText(c.Str("header_file"))
		if err != nil {
			return err
		}
		lines = append(lines, systool.SplitLines(text)...)
	}
	for _, line := range lines {
		if name, text, ok := strings.Cut(line, ":"); ok {
			request.Header.Set(strings.TrimSpace(name), strings.TrimSpace(text))
		} else if line != "" {
			return module.BadArgument("a header lacks its colon")
		}
	}
	for name, text := range c.Dict("header_dict").All() {
		request.Header.Set(value.Text(name), value.Text(text))
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	return nil
}

func newClient(c *module.Call) (*http.Client, error) {
	settings := &tls.Config{InsecureSkipVerify: c.Has("verify_ssl") && !c.Bool("verify_ssl")} //nolint:gosec // only where the user asks
	if c.Has("ca_bundle") {
		bundle, err := os.ReadFile(c.Str("ca_bundle"))
		if settings.RootCAs = x509.NewCertPool(); !settings.RootCAs.AppendCertsFromPEM(bundle) {
			return nil, cmp.Or(err, errors.New("ca_bundle holds no certificate"))
		}
	}
	if files := c.Strings("cert"); len(files) > 0 {
		certificate, err := tls.LoadX509KeyPair(files[0], files[len(files)-1])
		if err != nil {
			return nil, fmt.Errorf("cert: %w", err)
		}
		settings.Certificates = []tls.Certificate{certificate}
	}
	return &http.Client{CheckRedirect: checkRedirect, Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: settings,
		DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext, TLSHandshakeTimeout: connectTimeout,
	}}, nil
}
