package httpclient

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestTheSystemsAuthoritiesAreReadForEachConnection(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})

	bundle, folder := filepath.Join(t.TempDir(), "bundle"), t.TempDir()
	t.Setenv("SSL_CERT_FILE", bundle)
	t.Setenv("SSL_CERT_DIR", folder)

	for _, step := range []struct {
		file    string
		content []byte
	}{{bundle, nil}, {bundle, authority}, {bundle, nil}, {filepath.Join(folder, "site.pem"), authority}} {
		if err := os.WriteFile(step.file, step.content, 0o600); err != nil {
			t.Fatal(err)
		}

		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
		response, err := Options{}.Do(request)
		if err == nil {
			response.Body.Close()
		}
		if trusted := step.content != nil; trusted != (err == nil) {
			t.Errorf("with %d bytes in %s: %v", len(step.content), step.file, err)
		}
	}
}

func TestTheEnvironmentsProxyIsReadForEachRequest(t *testing.T) {
	for _, name := range []string{"HTTP_PROXY", "NO_PROXY", "no_proxy"} {
		t.Setenv(name, "")
	}
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://depot.test/", nil)

	for _, want := range []string{"", "http://127.0.0.1:1", "http://127.0.0.1:2", ""} {
		t.Setenv("http_proxy", want)
		proxy, err := Options{}.proxyFor(request)
		if err != nil || (proxy == nil) != (want == "") || proxy != nil && proxy.String() != want {
			t.Errorf("got %v, %v, want %q", proxy, err, want)
		}
	}
}

func TestOnlyARecentChangeMakesTheResolverStale(t *testing.T) {
	hosts := filepath.Join(t.TempDir(), "hosts")
	if err := os.WriteFile(hosts, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	at := func(second int64) time.Time { return time.Unix(1e9+second, 0) }

	for name, test := range map[string]struct {
		changed, now int64
		want         time.Duration
	}{
		"before the process began": {-1, 1, 0},
		"just now":                 {1, 3, 3 * time.Second},
		"long ago":                 {1, 60, 0},
		"by a clock that is ahead": {60, 1, 0},
	} {
		if err := os.Chtimes(hosts, at(test.changed), at(test.changed)); err != nil {
			t.Fatal(err)
		}
		if got := staleFor([]string{hosts, hosts + ".missing"}, at(0), at(test.now)); got != test.want {
			t.Errorf("changed %s: got %v, want %v", name, got, test.want)
		}
	}
}
