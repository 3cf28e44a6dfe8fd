//go:build unix

package cluster

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

func TestTheAPIAndItsTokensOutlastAController(t *testing.T) {
	t.Parallel()
	port := mesh.FreePort(t)
	c := newCluster(t, 3, newSecret(), "sharedsecret: sesame\nexternal_auth: {sharedsecret: {ann: ['@wheel']}}\nnetapi_enable_clients: [wheel]",
		fmt.Sprintf("rest_cherrypy: {host: 127.0.0.1, port: %d, disable_ssl: true}", port))
	c[0].Background("api").Await("The API is ready")
	c.start(t)
	await := func(path string, form url.Values, text string) (token string) {
		mesh.Eventually(t, path+" to answer with "+text, func() bool {
			response, err := http.PostForm("http://"+mesh.Loopback(port)+path, form)
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			token = response.Header.Get("X-Auth-Token")
			return strings.Contains(string(must(io.ReadAll(response.Body))), text)
		})
		return token
	}

	token := await("/login", url.Values{"eauth": {"sharedsecret"}, "username": {"ann"}, "password": {"sesame"}}, "perms")
	c[0].Kill()
	await("/run", url.Values{"token": {token}, "client": {"wheel"}, "fun": {"key.list_all"}}, "minions_pre")
}
