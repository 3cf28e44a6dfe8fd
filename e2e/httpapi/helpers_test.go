//go:build unix

package httpapi

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

const logins = `
sharedsecret: sesame
netapi_enable_clients: [local, local_async, local_batch, local_subset, runner, runner_async, wheel, wheel_async]
external_auth: {sharedsecret: {ann: ['.*', '@runner', '@wheel', '@jobs'], bob: [test.ping], vic: ['@role:viewer']}}
`

type api struct {
	*mesh.Process
	url string
}

// startAPI takes the entries of rest_cherrypy, between commas.
func startAPI(t *testing.T, n *mesh.Node, settings string) api {
	t.Helper()
	port := mesh.FreePort(t)
	n.Set(fmt.Sprintf("rest_cherrypy: {host: 127.0.0.1, port: %d, %s}", port, settings))
	a := api{n.Background("api", "-l", "debug"), "http://" + mesh.Loopback(port)}
	a.Await("The API is ready")
	return a
}

// open sends a request, which is a POST if it has a body. Headers are names and values in turn.
func (a api) open(t *testing.T, token, path, body string, headers ...string) *http.Response {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*mesh.WaitLimit)
	t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, map[bool]string{true: http.MethodGet, false: http.MethodPost}[body == ""], a.url+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}

	request.Close = true
	headers = append([]string{"X-Auth-Token", token, "Content-Type", "application/x-yaml"}, headers...)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}

	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}

	t.Cleanup(func() { response.Body.Close() })
	return response
}

// expect fails the test unless the answer has the status and holds the text.
func (a api) expect(t *testing.T, status int, text, token, path, body string, headers ...string) http.Header {
	t.Helper()
	response := a.open(t, token, path, body, headers...)
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode != status || !strings.Contains(string(answer), text) {
		t.Errorf("%s %.200s: want %d and %q, got %d and %.600s", path, body, status, text, response.StatusCode, answer)
	}
	return response.Header
}

func (a api) login(t *testing.T, user string) string {
	t.Helper()
	return a.expect(t, 200, user, "", "/login", "{eauth: sharedsecret, password: sesame, username: "+user+"}").Get("X-Auth-Token")
}

type stream struct {
	*bufio.Scanner
	io.Closer
}

func (a api) listen(t *testing.T, token, lastID string) stream {
	t.Helper()
	response := a.open(t, "", "/events?token="+token, "", "Last-Event-ID", lastID) //nolint:bodyclose // the stream is the caller's to close
	if response.StatusCode != http.StatusOK {
		t.Fatalf("/events: %s", response.Status)
	}
	return stream{bufio.NewScanner(response.Body), response.Body}
}

// until returns the tags and the ids up to the event with a tag, and that one's data.
func (s stream) until(t *testing.T, tag string) (tags, ids []string, data string) {
	t.Helper()
	for s.Scan() {
		switch field, text, _ := strings.Cut(s.Text(), ": "); field {
		case "tag":
			tags = append(tags, text)
		case "data":
			data = text
		case "id":
			ids = append(ids, text)
			if tags[len(tags)-1] == tag {
				return tags, ids, data
			}
		}
	}

	t.Fatalf("the stream ended after %v, without %s: %v", tags, tag, s.Err())
	return nil, nil, ""
}
