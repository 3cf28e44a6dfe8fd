package returner

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/httpclient"
	"github.com/brinemesh/brine/internal/lang/value"
)

// toWebhook names only the host in its errors: the rest of a hook's URL is often its secret.
func toWebhook(c *function.Call, ret *value.Dict) error {
	o := optionsOf(c, "webhook", ret)
	ret.Delete(value.Str("ret_kwargs"))
	post, err := newPost(c, o, ret)
	if err != nil {
		return err
	}

	client, err := httpclient.FromSettings(c.Env.Settings.Opts)
	if err != nil {
		return err
	}
	client.TLS.CABundle = o.text("ca_bundle", client.TLS.CABundle)
	client.Redirects = httpclient.FollowNone // a redirect would drop the body, or carry it elsewhere

	response, err := client.Do(post)
	if err != nil {
		return fmt.Errorf("post to %s: %w", post.URL.Host, err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("post to %s: %w", post.URL.Host, &httpclient.StatusError{Code: response.StatusCode})
	}
	return nil
}

func newPost(c *function.Call, o options, ret *value.Dict) (*http.Request, error) {
	address, err := httpclient.ParseURL(o.text("url", ""))
	if err != nil {
		return nil, errors.New("webhook.url must be set to an http:// or https:// URL")
	}
	headers, isDict := o.get("headers").(*value.Dict)
	if !isDict && value.Truth(o.get("headers")) {
		return nil, errors.New("webhook.headers must be a mapping")
	}
	body, err := encode(ret)
	if err != nil {
		return nil, err
	}

	post, err := http.NewRequestWithContext(c.Ctx, http.MethodPost, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	post.Header.Set("Content-Type", "application/json")
	for name, v := range headers.All() {
		post.Header.Set(value.Text(name), value.Text(v))
	}
	return post, nil
}
