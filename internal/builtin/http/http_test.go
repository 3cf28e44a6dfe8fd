//go:build unix

package http_test

import (
	"compress/gzip"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/brinemesh/brine/internal/builtin/statetest"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

func TestQuery(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/missing" {
			w.WriteHeader(http.StatusNotFound)
		}
		user, password, _ := r.BasicAuth()
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, "%q", strings.Join([]string{r.Method, r.URL.RawQuery, r.Header.Get("X-A"), user, password, string(body)}, " "))
	}))
	defer server.Close()
	s := statetest.New(t, "")
	s.Must(os.WriteFile(filepath.Join(s.Dir, "ca"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	for _, test := range []struct {
		words []string
		want  string
	}{
		{[]string{"/?a=1", "ca_bundle=$D/ca", "method=post", "params={b: x y}", "header_dict={X-A: h}", "username=u", "password=p", "data={k: v}", "decode=True", "status=True"},
			`'status': 200, 'dict': 'POST a=1&b=x+y h u p k=v'}`},
		{[]string{"/missing", "verify_ssl=False"}, `{'status': 404, 'error': 'HTTP 404: Not Found'}`},
		{[]string{"/missing", "verify_ssl=False", "raise_error=False"}, `{'body': '"GET     "'}`},
		{[]string{"/?token=secret", "status=True"}, `{'status': 0, 'error': 'tls: failed to verify certificate`},
		{[]string{"/", "cookies=True"}, `does not implement the argument 'cookies'`},
	} {
		test.words[0] = server.URL + test.words[0]
		if got := value.Text(s.Call("http.query", test.words...).Value); !strings.Contains(got, test.want) {
			t.Errorf("%q gave %s, want %s", test.words, got, test.want)
		}
	}
}

func TestStates(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) <= 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, "ready: 42")
	}))
	defer server.Close()
	s := statetest.New(t, "")
	for _, step := range []struct {
		state           string
		test            bool
		result, comment string
		requests        int32
	}{
		{"http.query: [status: 200]", true, "None", "would", 0},
		{"http.wait_for_successful_query: [status: 200]", true, "None", "would", 0},
		{"http.query: [status: 200]", false, "False", "503, not 200", 1},
		{"http.wait_for_successful_query: [status: 200, request_interval: 0.01]", false, "True", "as expected", 4},
		{`http.query: [match: '\d+$', match_type: pcre, status: [200, 201], status_type: list]`, false, "True", "as expected", 5},
		{"http.wait_for_successful_query: [match: r.ady, status: 200, wait_for: 0]", false, "False", "does not hold", 6},
		{"http.query: []", false, "False", "match or status", 6},
	} {
		got := s.Apply(fmt.Sprintf("%q: {%s}", server.URL, step.state), step.test)
		if got.Result != step.result || got.Changes != "{}" || !strings.Contains(got.Comment, step.comment) || requests.Load() != step.requests {
			t.Errorf("%+v gave %+v after %d requests", step, got, requests.Load())
		}
	}
}

func TestQueryOptions(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/latin1":
			w.Header().Set("Content-Type", "text/plain; charset=ISO-8859-1")
			fmt.Fprint(w, "caf\xe9")
		case "/gzip":
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			fmt.Fprint(packed, "unpacked")
			_ = packed.Close()
		case "/upload":
			if file, header, err := r.FormFile("f"); err == nil {
				content, _ := io.ReadAll(file)
				fmt.Fprintf(w, "%s: %s", header.Filename, content)
			}
		default:
			body, _ := io.ReadAll(r.Body)
			fmt.Fprintf(w, "%s %s", r.Header.Get("X-A"), body)
		}
	}))
	defer server.Close()
	s := statetest.New(t, "echo 'k: {{ v }}' > data; echo 'X-A: {{ v }}' > headers")
	s.Env.Settings = s.Env.Settings.With(value.NewDict().Set("verify_ssl", value.False).Set("renderer", value.Str("jinja|yaml")))

	for _, test := range []struct{ words, want string }{
		{"/latin1", "'café'"},
		{"/gzip", "'unpacked'"},
		{"/gzip verify_ssl=True", "unknown authority"},
		{`/gzip opts={"http_max_body":1}`, "http_max_body"},
		{"/upload method=POST data=x formdata=True formdata_fieldname=f formdata_filename=n", "'n: x'"},
		{`/ method=PUT data_file=$D/data data_render=True header_file=$D/headers header_render=True template_dict={"v":7}`,
			"'7 k=7'"},
	} {
		got := s.Call("http.query", strings.Fields(server.URL+test.words)...)
		if !strings.Contains(value.Text(got.Value), test.want) {
			t.Errorf("%s gave %s, want %s", test.words, value.Text(got.Value), test.want)
		}
	}
}

func TestFailedQueryKeepsItsValueAndSetsTheRetcode(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	s := statetest.New(t, "")

	for _, got := range []function.Result{
		s.Call("http.query", server.URL),
		s.Call("http.wait_for_successful_query", server.URL, "wait_for=0"),
	} {
		if got.Retcode != function.RetcodeSoftFailure || !strings.HasPrefix(value.Text(got.Value), "{'error': ") {
			t.Errorf("got %s with the retcode %d", value.Text(got.Value), got.Retcode)
		}
	}
}
