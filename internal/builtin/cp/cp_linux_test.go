package cp_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/builtin/statetest"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

func call(site *statetest.Site, line string) function.Result {
	words := strings.Fields(line)
	return site.Call(words[0], words[1:]...)
}

func TestFailureKeepsSaltsValueAndSetsTheRetcode(t *testing.T) {
	site := statetest.New(t, "touch $S/f; mkdir $S/empty")
	for line, want := range map[string]string{
		"cp.get_file salt://ghost $D/f":     "",
		"cp.get_file salt://f $D/no/f":      "False",
		"cp.get_template salt://ghost $D/f": "",
		"cp.get_template salt://f $D/no/f":  "",
		"cp.get_url salt://ghost $D/f":      "False",
		"cp.get_file_str salt://ghost":      "False",
		"cp.get_dir salt://ghost $D":        "[]",
		"cp.cache_file salt://ghost":        "False",
		"cp.cache_files salt://ghost":       "[False]",
		"cp.cache_dir salt://ghost":         "[]",
		"cp.cache_local_file $D/ghost":      "",
		"cp.hash_file salt://ghost":         "",
		"cp.stat_file salt://ghost":         "None",
	} {
		if got := call(site, line); value.Text(got.Value) != want || got.Retcode != function.RetcodeSoftFailure {
			t.Errorf("%s gave %q with the retcode %d", line, value.Text(got.Value), got.Retcode)
		}
	}

	for _, line := range []string{"cp.get_file salt://f $D/f", "cp.get_dir salt://empty $D", "cp.is_cached salt://ghost"} {
		if got := call(site, line); got.Retcode != 0 {
			t.Errorf("%s gave %+v", line, got)
		}
	}
}

func TestWhatCannotBeServedIsAnError(t *testing.T) {
	site := statetest.New(t, "mkdir outside $S/d; touch $S/d/f; ln -s $D/outside $S/d/l")
	for _, line := range []string{
		"cp.list_master", "cp.list_master_dirs", "cp.list_states", "cp.cache_master",
		"cp.get_dir salt://d $D/copy", "cp.cache_dir salt://d", "cp.get_file salt://d/l/f $D/copy",
	} {
		if got := call(site, line); got.Err == nil || !strings.Contains(got.Err.Error(), "d/l") {
			t.Errorf("%s gave %+v", line, got)
		}
	}
	site.Expect("ls", "outside")
}

func TestNamesHoldNoSecretOfAURL(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "x") }))
	defer server.Close()
	site := statetest.New(t, "")
	address := strings.Replace(server.URL, "//", "//canary:canary@", 1)

	for _, words := range [][]string{
		{"cp.cache_file", "path=" + address + "/f?token=canary"},
		{"cp.get_template", "path=" + address + "/f?token=canary", "dest=''"},
		{"cp.get_url", "path=" + address + "/f?token=canary", "dest=$D"},
		{"cp.get_url", "path=" + address + "/", "dest=$D"},
	} {
		site.Must(site.Call(words[0], words[1:]...).Err)
	}
	site.Expect("ls; find "+site.Env.CacheDir+" -name '*canary*'", "f\nindex.html")
}
