package httpclient

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func get(options Options, address string, header http.Header) (string, error) {
	request := must(http.NewRequest(http.MethodGet, must(ParseURL(address)).String(), nil))
	for name, values := range header {
		request.Header[name] = values
	}

	response, err := options.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func settings(text string) *value.Dict {
	dict, _ := must(yaml.Load(text)).(*value.Dict)
	return dict
}

// echo redirects to the parameter "to", or else answers with the secrets that it got.
func echo(w http.ResponseWriter, r *http.Request) {
	if to := r.URL.Query().Get("to"); to != "" {
		http.Redirect(w, r, to, http.StatusFound)
		return
	}

	user, password, _ := r.BasicAuth()
	seen := []string{user, password, r.Header.Get("Private-Token"), r.Header.Get("Cookie"), r.Referer()}
	fmt.Fprint(w, strings.TrimSpace(strings.Join(seen, " ")))
}

func serve(t *testing.T, server *httptest.Server) string {
	t.Cleanup(server.Close)
	return server.URL
}

func TestSecretsFollowARedirectOnlyWithinTheServer(t *testing.T) {
	plain := serve(t, httptest.NewServer(http.HandlerFunc(echo)))
	other := serve(t, httptest.NewServer(http.HandlerFunc(echo)))
	secure := serve(t, httptest.NewTLSServer(http.HandlerFunc(echo)))

	const all = "me p@s^%s token c=1"
	for name, test := range map[string]struct{ from, to, want string }{
		"relative":      {plain, "/there", all},
		"same server":   {plain, plain + "/there", all},
		"up to https":   {plain, secure, all},
		"another port":  {plain, other, ""},
		"another name":  {plain, strings.Replace(plain, "127.0.0.1", "localhost", 1), ""},
		"down to http":  {secure, plain, ""},
		"its own login": {plain, strings.Replace(other, "//", "//you:yours@", 1), "you yours"},
	} {
		address := strings.Replace(test.from, "//", "//me:p@s^%s@", 1) + "/?token=secret&to=" + test.to
		got, err := get(Options{TLS: TLS{Insecure: true}}, address, http.Header{"Private-Token": {"token"}, "Cookie": {"c=1"}})
		if got != test.want || err != nil {
			t.Errorf("%s: the server saw %q (%v), want %q", name, got, err, test.want)
		}
	}

	for policy, want := range map[Redirects]string{FollowSecure: "from https to http", FollowSameServer: "another server"} {
		_, err := get(Options{TLS: TLS{Insecure: true}, Redirects: policy}, secure+"/?token=secret&to="+plain, nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q and no URL", err, want)
		}
	}
}

func TestBodyArrivesAsItWasSent(t *testing.T) {
	server := serve(t, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		fmt.Fprint(w, "\x1f\x8b an archive")
	})))

	if got, err := get(Options{}, server, nil); got != "\x1f\x8b an archive" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestLimitsOfTheSettings(t *testing.T) {
	server := serve(t, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/silent" {
			<-r.Context().Done()
		}
		fmt.Fprint(w, "12345")
	})))

	if _, err := get(must(FromSettings(settings("http_max_body: 5"))), server, nil); err != nil {
		t.Errorf("a body at the limit gave %v", err)
	}
	_, err := get(must(FromSettings(settings("http_max_body: '4'"))), server, nil)
	if err == nil || !strings.Contains(err.Error(), "http_max_body") {
		t.Errorf("a body over the limit gave %v", err)
	}

	_, err = get(must(FromSettings(settings("http_request_timeout: 0.01"))), server+"/silent", nil)
	if timeout, ok := errors.AsType[net.Error](err); !ok || !timeout.Timeout() {
		t.Errorf("a silent server gave %v", err)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"proxy_host: proxy":                     "proxy_port",
		"{proxy_host: 'a b', proxy_port: 3128}": "proxy_host",
		"http_connect_timeout: soon":            "http_connect_timeout",
		"http_max_body: -1":                     "http_max_body",
	} {
		if _, err := FromSettings(settings(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

// proxy answers a plain request itself, and tunnels a CONNECT.
func proxy(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Proxy-Authorization") != "Basic Y2hhcm9uOm9ib2x1cw==" { // charon:obolus
		w.WriteHeader(http.StatusProxyAuthRequired)
		return
	}
	if r.Method != http.MethodConnect {
		fmt.Fprint(w, "by proxy")
		return
	}

	far := must(net.Dial("tcp", r.Host))
	near, _, _ := http.NewResponseController(w).Hijack()
	defer near.Close()
	fmt.Fprint(near, "HTTP/1.0 200 OK\r\n\r\n")
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, near)
	}()
	_, _ = io.Copy(near, far)
}

func TestProxySettings(t *testing.T) {
	_, port, _ := net.SplitHostPort(serve(t, httptest.NewServer(http.HandlerFunc(proxy)))[len("http://"):])
	plain := serve(t, httptest.NewServer(http.HandlerFunc(echo)))
	secure, bundle := serveTLS(t, leaf{commonName: "127.0.0.1"})
	through := "proxy_host: 127.0.0.1\nproxy_port: '" + port + "'\nproxy_username: charon\n"

	for _, test := range []struct{ more, address, want string }{
		{"proxy_password: obolus", plain, "by proxy"},
		{"proxy_password: obolus\nno_proxy: [127.0.0.1]", plain, ""},
		{"proxy_password: obolus\nca_bundle: " + bundle, secure, "hello"},
		{"proxy_password: obolus", secure, "unknown authority"},
		{"proxy_password: wrong\nca_bundle: " + bundle, secure, "Proxy Authentication Required"},
	} {
		got, err := get(must(FromSettings(settings(through+test.more))), test.address, nil)
		if err == nil && got != test.want || err != nil && (test.want == "" || !strings.Contains(err.Error(), test.want)) {
			t.Errorf("%q gave %q (%v), want %q", test.more, got, err, test.want)
		}
	}
}

func TestAMissingBundleIsNoMissingPage(t *testing.T) {
	secure, _ := serveTLS(t, leaf{commonName: "127.0.0.1"})

	_, err := get(Options{TLS: TLS{CABundle: t.TempDir() + "/absent"}}, secure, nil)
	if err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "ca_bundle") {
		t.Errorf("got %v", err)
	}
}
