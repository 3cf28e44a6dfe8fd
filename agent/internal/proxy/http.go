package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/builtin/http"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// httpDriver makes a request for each call.
type httpDriver struct {
	connectionless
	URL        string        `key:"url"`
	Username   string        `key:"username"`
	Password   value.Value   `key:"password"`
	Headers    value.Value   `key:"headers"`
	CABundle   string        `key:"ca_bundle"`
	Cert       []string      `key:"cert"`
	VerifySSL  bool          `key:"verify_ssl" default:"true"`
	Timeout    time.Duration `key:"timeout" default:"30" min:"0.001"`
	PingPath   string        `key:"ping_path"`
	GrainsPath string        `key:"grains_path"`
}

func openHTTP(keys *value.Dict) (driver, error) {
	var d httpDriver
	if err := config.Decode("proxy", keys, &d); err != nil {
		return nil, err
	}

	base, err := url.Parse(d.URL)
	isHTTP := err == nil && base.Host != "" && (base.Scheme == "http" || base.Scheme == "https")
	if !isHTTP || strings.ContainsAny(d.URL, "?#") {
		return nil, errors.New("proxy: url must start with http:// or https://, and have no query")
	}
	if _, isDict := d.Headers.(*value.Dict); d.Headers != nil && !isDict {
		return nil, errors.New("proxy: headers must be a mapping")
	}
	return &d, nil
}

func (d *httpDriver) Functions() ([]string, error) {
	if d.GrainsPath == "" {
		return []string{"ping", "query"}, nil
	}
	return []string{"grains", "ping", "query"}, nil
}

func (d *httpDriver) Call(c *function.Call, name string, args []value.Value, kwargs *value.Dict) (value.Value, error) {
	switch name {
	case "ping":
		_, err := d.get(c, d.PingPath, nil)
		return value.True, err
	case "grains":
		asJSON := value.NewDict().Set("decode", value.True).Set("decode_type", value.Str("json"))
		result, err := d.get(c, d.GrainsPath, asJSON)
		return result.At("dict"), err
	}
	if len(args) != 1 {
		return nil, function.BadArgument("query takes a path, and then only keywords")
	}
	return d.query(c, value.Text(args[0]), kwargs)
}

func (d *httpDriver) get(c *function.Call, path string, kwargs *value.Dict) (*value.Dict, error) {
	result, err := d.query(c, path, kwargs)
	if err == nil && result.Has("error") {
		reason := value.Text(result.At("error"))
		err = fmt.Errorf("the device did not serve /%s: %s", strings.TrimPrefix(path, "/"), reason)
	}
	return result, err
}

// query lets no argument send the credentials elsewhere, or weaken the check of the device.
func (d *httpDriver) query(c *function.Call, path string, given *value.Dict) (*value.Dict, error) {
	for _, name := range []string{"url", "test_url", "verify_ssl", "ca_bundle", "cert"} {
		if given.Has(name) {
			const format = "argument '%s' cannot be given: the proxy settings say how to reach the device"
			return nil, function.BadArgument(format, name)
		}
	}
	kwargs := value.NewDict().Set("verify_ssl", value.Bool(d.VerifySSL)).Set("cert", value.StrList(d.Cert))
	if d.CABundle != "" {
		kwargs.Set("ca_bundle", value.Str(d.CABundle))
	}
	if d.Username != "" {
		kwargs.Set("username", value.Str(d.Username)).Set("password", cmp.Or(d.Password, value.None))
	}
	kwargs.Update(given)

	// A header_dict that is no mapping is left for http.query to refuse.
	own, _ := d.Headers.(*value.Dict)
	more, isDict := given.At("header_dict").(*value.Dict)
	if isDict || value.IsNone(given.At("header_dict")) {
		kwargs.Set("header_dict", own.Copy().Update(more))
	}
	ctx, cancel := context.WithTimeout(http.WithinOrigin(c.Ctx), d.Timeout)
	defer cancel()
	inner := c.Derive(function.Overlay{})
	inner.Ctx, inner.Env.Functions = ctx, function.NewRegistry(http.Module.Functions)

	address := strings.TrimSuffix(d.URL, "/") + "/" + strings.TrimPrefix(path, "/")
	answer, err := inner.Run("http.query", []value.Value{value.Str(address)}, kwargs)
	result, _ := answer.(*value.Dict)
	return result, err
}
