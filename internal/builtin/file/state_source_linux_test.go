package file_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/builtin/statetest"
)

// statusServer answers /broken and /absent as they are named, and any other path with "served".
func statusServer(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/broken":
			w.WriteHeader(http.StatusInternalServerError)
		case "/absent":
			w.WriteHeader(http.StatusNotFound)
		default:
			fmt.Fprint(w, "served")
		}
	}))

	t.Cleanup(server.Close)
	return server.URL
}

func TestListOfSourcesTakesNoErrorForAbsence(t *testing.T) {
	web, mirror := statusServer(t), statusServer(t)
	site := statetest.New(t, "printf served > $S/default; ln -s $D/outside $S/own; touch outside; ln -s loop loop")
	managed := func(name, first, second, more string) string {
		return fmt.Sprintf(`$D/%s: {file.managed: [source: [%q, %q], %s]}`, name, first, second, more)
	}

	site.Refuse(managed("f", "salt://own", "salt://default", ""), "leads out of the roots")
	site.Refuse(managed("f", "$D/loop", "salt://default", ""), "too many symbolic links")
	site.Refuse(managed("f", web+"/broken", "salt://default", "skip_verify: true"), "HTTP 500")
	site.Refuse(managed("f", web+"/broken", web+"/default", "skip_verify: true"), "HTTP 500")
	site.Refuse(managed("f", web+"/broken", "salt://ghost", "skip_verify: true"), "HTTP 500")

	site.Converge(managed("absent", web+"/absent", "salt://default", "skip_verify: true"))
	site.Converge(managed("mirrored", web+"/broken", mirror+"/file", "skip_verify: true"))
	sum := site.Shell("sha256sum < $S/default | cut -c-64")
	site.Converge(managed("pinned", web+"/broken", "salt://default", "source_hash: sha256="+sum))
}

func TestDigestOfAnotherFileDoesNotKeepTheOldVersion(t *testing.T) {
	site := statetest.New(t, "echo one > app-1; echo other > lib-1; sha256sum app-1 lib-1 > SUMS; cp app-1 installed")

	site.Refuse(`$D/installed: {file.managed: [source: "`+statusServer(t)+`/app-2", source_hash: $D/SUMS]}`, "source_hash_name")
}

func TestTemplateIsEncodedAndNeverItsOwnResult(t *testing.T) {
	site := statetest.New(t, "echo 'é{{ 1 }}' > t; ln t twin")

	site.Converge(`$D/f: {file.managed: [source: $D/t, template: jinja, encoding: latin-1]}`)
	site.Expect("od -An -tx1 f", "e9 31 0a")
	site.Refuse(`$D/twin: {file.managed: [source: $D/t, template: jinja]}`, "same file")
}

func TestManagedSourceIsCachedUnlessToldOtherwise(t *testing.T) {
	site := statetest.New(t, "echo x | tee $S/kept > $S/dropped")
	site.Converge(`$D/a: {file.managed: [source: "salt://kept"]}`)
	site.Converge(`$D/b: {file.managed: [source: "salt://dropped", keep_source: false]}`)

	for name, want := range map[string]bool{"kept": true, "dropped": false} {
		got := fmt.Sprint(site.Call("cp.is_cached", "salt://"+name).Value)
		if strings.Contains(got, "/files/base/"+name) != want {
			t.Errorf("cp.is_cached of %s gave %q", name, got)
		}
	}
}

func TestOnlyAClosedLocalSourceGivesAClosedCopy(t *testing.T) {
	site := statetest.New(t, "echo x | tee closed > $S/closed; chmod 600 closed $S/closed")
	download := statusServer(t) + "/file"
	site.Converge(`$D/plain: {file.managed: [contents: x]}`)
	usual := site.Shell("stat -c %a plain")

	for source, want := range map[string]string{
		"$D/closed": "600", "salt://closed": usual, download: usual,
		fmt.Sprint(site.Call("cp.cache_file", "salt://closed").Value): usual,
		fmt.Sprint(site.Call("cp.cache_file", download).Value):        usual,
	} {
		site.Converge(fmt.Sprintf(`$D/copy: {file.managed: [source: %q, skip_verify: true]}`, source))
		if got := site.Shell("stat -c %a copy; rm copy"); got != want {
			t.Errorf("a copy of %s has the mode %s, want %s", source, got, want)
		}
	}
}
