package returner

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"

	"github.com/brinemesh/brine/internal/fetch"
	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/value"
)

// toWebhook names only the host in its errors: the rest of a hook's URL is often its secret.
func toWebhook(c *module.Call, ret *value.Dict) error {
	o := optionsOf(c, "webhook", ret)
	ret.Delete(value.Str("ret_kwargs"))
	body, err := encode(ret)
	if err != nil {
		return err
	}
	post, err := http.NewRequestWithContext(c.Ctx, http.MethodPost, o.text("url", ""), bytes.NewReader(body))
	if err != nil || post.URL.Scheme != "http" && post.URL.Scheme != "https" {
		return errors.New("webhook.url must be set to an http:// or https:// URL")
	}
	post.Header.Set("Content-Type", "application/json")
	post.Header.Set("User-Agent", "brine")
	headers, isDict := o.get("headers").(*value.Dict)
	if !isDict && value.Truth(o.get("headers")) {
		return errors.New("webhook.headers must be a mapping")
	}
	for name, v := range headers.All() {
		post.Header.Set(value.Text(name), value.Text(v))
	}
	trust, err := trusting(o.text("ca_bundle", ""))
	if err != nil {
		return err
	}
	client := http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: trust},
		// A redirect would drop the body, or carry it and the headers elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(post)
	if detailed, ok := errors.AsType[*url.Error](err); ok {
		err = detailed.Err
	}
	if err == nil {
		defer response.Body.Close()
		if response.StatusCode/100 == 2 {
			return nil
		}
		err = &fetch.StatusError{Code: response.StatusCode}
	}
	return fmt.Errorf("post to %s: %w", post.URL.Host, err)
}

// trusting trusts the certificates in a PEM file, or the system's if none is named.
func trusting(bundle string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if bundle == "" {
		return config, nil
	}
	certificates, err := os.ReadFile(bundle)
	if config.RootCAs = x509.NewCertPool(); err == nil && !config.RootCAs.AppendCertsFromPEM(certificates) {
		err = fmt.Errorf("%s holds no PEM certificate", bundle)
	}
	return config, err
}
