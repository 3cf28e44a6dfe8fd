package httpclient

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	defaultConnectTimeout = 20 * time.Second
	defaultRequestTimeout = time.Hour
)

// Options say how to make a request. The zero value trusts the system's authorities, and limits only the time to
// connect.
type Options struct {
	TLS       TLS
	Redirects Redirects

	// Proxy is nil to take the environment's. NoProxy names the hosts that are reached without either.
	Proxy   *url.URL
	NoProxy []string

	// RequestTimeout covers all of a request, to the end of its body.
	ConnectTimeout, RequestTimeout time.Duration
	MaxBody                        int64
}

// FromSettings reads the settings that apply to every request. The setting verify_ssl is not among them:
// as in Salt, it is only the default of http.query.
func FromSettings(settings *value.Dict) (Options, error) {
	proxy, proxyErr := proxyOf(settings)
	connect, connectErr := number(settings, "http_connect_timeout")
	request, requestErr := number(settings, "http_request_timeout")
	maxBody, maxBodyErr := number(settings, "http_max_body")

	options := Options{
		TLS:            TLS{CABundle: text(settings, "ca_bundle"), Cert: texts(settings, "cert")},
		Proxy:          proxy,
		NoProxy:        texts(settings, "no_proxy"),
		ConnectTimeout: cmp.Or(seconds(connect), defaultConnectTimeout),
		RequestTimeout: cmp.Or(seconds(request), defaultRequestTimeout),
		MaxBody:        int64(min(maxBody, math.MaxInt64/2)),
	}
	return options, errors.Join(proxyErr, connectErr, requestErr, maxBodyErr)
}

func proxyOf(settings *value.Dict) (*url.URL, error) {
	host := text(settings, "proxy_host")
	if host == "" {
		return nil, nil
	}

	// Salt hands the host to curl, which also takes a URL.
	if net.ParseIP(host) != nil && strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	if !strings.Contains(host, "://") {
		host = "http://" + host
	}
	proxy, err := url.Parse(host)
	if err != nil || proxy.Hostname() == "" {
		return nil, errors.New("proxy_host must be the name or address of a host")
	}

	port, err := strconv.ParseUint(cmp.Or(proxy.Port(), text(settings, "proxy_port")), 10, 16)
	if err != nil || port == 0 {
		return nil, errors.New("proxy_host needs a proxy_port from 1 to 65535")
	}
	proxy.Host = net.JoinHostPort(proxy.Hostname(), strconv.FormatUint(port, 10))

	if user := text(settings, "proxy_username"); user != "" {
		proxy.User = url.UserPassword(user, text(settings, "proxy_password"))
	}
	return proxy, nil
}

func text(settings *value.Dict, key string) string {
	if setting := settings.At(key); value.Truth(setting) {
		return value.Text(setting)
	}
	return ""
}

// texts reads a list, or text with commas between its items. Empty items are left out.
func texts(settings *value.Dict, key string) []string {
	if !value.Truth(settings.At(key)) {
		return nil
	}

	var found []string
	for _, item := range value.CommaTexts(settings.At(key)) {
		if word := strings.TrimSpace(item); word != "" {
			found = append(found, word)
		}
	}
	return found
}

// number returns 0 for a setting that is not set.
func number(settings *value.Dict, key string) (float64, error) {
	n, err := strconv.ParseFloat(cmp.Or(text(settings, key), "0"), 64)
	if err != nil || n < 0 || math.IsNaN(n) {
		return 0, fmt.Errorf("%s must be a number that is not negative", key)
	}
	return n, nil
}

func seconds(n float64) time.Duration {
	return time.Duration(min(n*float64(time.Second), math.MaxInt64/2))
}
