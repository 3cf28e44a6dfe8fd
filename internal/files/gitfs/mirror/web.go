package mirror

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/brinemesh/brine/internal/host/httpclient"
)

// web is the transport of git's smart HTTP.
type web struct {
	ctx    context.Context
	at     *address
	client httpclient.Options
	// repository follows the redirects of the first request.
	repository url.URL
}

func newWeb(ctx context.Context, at *address) *web {
	client := httpclient.Options{
		TLS:       httpclient.TLS{Insecure: !at.remote.SSLVerify},
		Redirects: httpclient.FollowSecure,
	}
	return &web{ctx: ctx, at: at, client: client, repository: at.url}
}

// authorise gives the credentials to the host and port that the settings name, and no other.
func (w *web) authorise(request *http.Request) {
	if w.at.user+w.at.password != "" && httpclient.SameServer(&w.at.url, request.URL) {
		request.SetBasicAuth(w.at.user, w.at.password)
	}
}

// do makes a request, whose answer must be of wantedType. Its body is closed when the context ends.
func (w *web) do(method, address string, body []byte, wantedType string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(w.ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}

	request.Header.Set("User-Agent", "git/brine") // some hosts look for "git/"
	if body != nil {
		request.Header.Set("Content-Type", "application/x-git-upload-pack-request")
		request.Header.Set("Accept", wantedType)
	}

	w.authorise(request)
	response, err := w.client.Do(request)
	if err != nil {
		return nil, err
	}

	context.AfterFunc(w.ctx, func() { _ = response.Body.Close() })
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return nil, fmt.Errorf("the server answers %d %s: check the user and password", status, http.StatusText(status))
	case status != http.StatusOK:
		return nil, fmt.Errorf("the server answers %d %s", status, http.StatusText(status))
	case !strings.HasPrefix(response.Header.Get("Content-Type"), wantedType):
		return nil, errors.New("the server does not speak git's smart HTTP at that URL")
	}
	return response, nil
}

func (w *web) open() (io.Reader, error) {
	refs := w.repository.JoinPath("info/refs")
	refs.RawQuery = "service=git-upload-pack"
	//nolint:bodyclose // do closes it with the context
	response, err := w.do(http.MethodGet, refs.String(), nil, "application/x-git-upload-pack-advertisement")
	if err != nil {
		return nil, err
	}

	w.repository = *response.Request.URL.JoinPath("../..")
	w.repository.RawQuery = ""
	return response.Body, nil
}

func (w *web) send(request []byte) (io.Reader, error) {
	address := w.repository.JoinPath("git-upload-pack").String()
	//nolint:bodyclose // do closes it with the context
	response, err := w.do(http.MethodPost, address, request, "application/x-git-upload-pack-result")
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}
