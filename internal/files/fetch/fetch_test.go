package fetch_test

import (
	"errors"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
)

var helloHash = fetch.Hash{Type: "md5", Sum: "5d41402abc4b2a76b9719d911017c592"}

func newCall(t *testing.T) *function.Call {
	return &function.Call{Ctx: t.Context(), Env: function.NewEnv(function.Env{CacheDir: t.TempDir()})}
}

func TestDownloads(t *testing.T) {
	var bodies atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"1"`)
		switch {
		case r.URL.Path == "/absent":
			w.WriteHeader(http.StatusNotFound)
		case r.URL.Path == "/cut":
			w.Header().Set("Content-Length", "100")
		case r.Header.Get("If-None-Match") == `"1"`:
			w.WriteHeader(http.StatusNotModified)
		default:
			bodies.Add(1)
			_, _ = io.WriteString(w, "hello")
		}
	}))
	defer server.Close()

	c := newCall(t)
	for _, request := range []fetch.Request{
		{URL: server.URL + "/a", Hash: helloHash},
		{URL: server.URL + "/b", UseETag: true},
		{URL: server.URL + "/../../../../c?x=/../..", Hash: helloHash},
	} {
		bodies.Store(0)
		for range 2 {
			file, err := fetch.Get(c, request)
			if err != nil {
				t.Fatal(err)
			}

			local, _ := file.Path()
			got, err := file.Bytes()
			if string(got) != "hello" || bodies.Load() != 1 || !strings.HasPrefix(local, c.Env.CacheDir) {
				t.Errorf("%+v gave %q (%v) at %s after %d downloads", request, got, err, local, bodies.Load())
			}
		}
	}

	wrong := fetch.Request{URL: server.URL + "/wrong", Hash: fetch.Hash{Type: "md5", Sum: strings.Repeat("0", 32)}}
	_, err := fetch.Get(c, wrong)
	path, _ := fetch.CachePath(c, wrong.URL, "")
	if _, mismatch := errors.AsType[*fetch.MismatchError](err); !mismatch {
		t.Errorf("a wrong hash gave %v", err)
	} else if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("content with a wrong hash was kept (%v)", err)
	}

	if _, err := fetch.Get(c, fetch.Request{URL: server.URL + "/cut"}); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a short body gave %v", err)
	}

	_, err = fetch.Get(c, fetch.Request{URL: strings.Replace(server.URL, "://", "://canary:canary@", 1) + "/absent"})
	if !errors.Is(err, fs.ErrNotExist) || strings.Contains(err.Error(), "canary") {
		t.Errorf("a missing page gave %v", err)
	}
}

func TestCertificatesAreChecked(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	_, err := fetch.Get(newCall(t), fetch.Request{URL: server.URL})
	if err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("an unknown CA gave %v", err)
	}

	_, err = fetch.Get(newCall(t), fetch.Request{URL: server.URL, Insecure: true})
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("without the check: %v", err)
	}
}

func TestBadSources(t *testing.T) {
	for source, want := range map[string]string{
		"s3://bucket/key": "does not implement s3://",
		"relative":        "absolute path",
		t.TempDir():       "not a regular file",
	} {
		_, err := fetch.Get(newCall(t), fetch.Request{URL: source})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", source, err, want)
		}
	}

	if path, err := fetch.CachePath(newCall(t), "salt://a?saltenv=../../x", ""); err == nil {
		t.Errorf("an environment led to %s", path)
	}
}

func TestErrorsHideCredentialsAndQueries(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()

	source := strings.Replace(server.URL, "//", "//user:canary@", 1) + "/app.tgz?token=canary"
	_, err := fetch.Get(newCall(t), fetch.Request{URL: source})
	if err == nil || strings.Contains(err.Error(), "canary") || !strings.Contains(err.Error(), "/app.tgz") {
		t.Errorf("got %v", err)
	}
}

func TestRedact(t *testing.T) {
	for source, want := range map[string]string{
		"https://me:canary@host/a@b":  "https://<redacted>@host/a@b",
		"https://me:can/ary@host/a":   "https://<redacted>@host/a",
		"https://me:c^n@ry%@host/a":   "https://<redacted>@host/a",
		"https://host?token=a@canary": "https://host?<redacted>",
		"https://host/a#canary":       "https://host/a#<redacted>",
		"salt://a?saltenv=dev":        "salt://a?saltenv=dev",
	} {
		if got := fetch.Redact(source); got != want {
			t.Errorf("%s gave %s, want %s", source, got, want)
		}
	}
}
