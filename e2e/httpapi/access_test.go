//go:build unix

package httpapi

import (
	"fmt"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

func TestTheAPIListensOnTheControllersInterface(t *testing.T) {
	t.Parallel()
	n, port := mesh.NewController(t), mesh.FreePort(t)
	n.Set(fmt.Sprintf("rest_cherrypy: {port: %d, disable_ssl: true}", port))
	n.Background("api").Await("http://" + mesh.Loopback(port))
}

func TestLimitedArgumentsOverHTTP(t *testing.T) {
	t.Parallel()
	m := mesh.New(t, logins, `external_auth: {sharedsecret: {lim: [
  {'*': [{test.arg: {args: [a$]}}]}, {'@runner': [{test.arg: {args: [a$]}}]}, {'@wheel': [{key.finger: {args: [web1$]}}]}]}}`)
	m.Agent("web1")
	a := startAPI(t, m.Node, "disable_ssl: true")
	token := a.login(t, "lim")

	for _, client := range []string{"local, tgt: web1", "local_async, tgt: web1", "local_batch, tgt: web1", "runner", "runner_async"} {
		command := "{client: " + client + ", fun: test.arg, %s}"
		a.expect(t, 200, "return", token, "/", fmt.Sprintf(command, "arg: [a], kwarg: {test: true}"))
		for _, more := range []string{"arg: [a], kwarg: {env: x}", "arg: [a, env=x]", "arg: [a, {__kwarg__: true, env: x}]"} {
			a.expect(t, 401, "env", token, "/", fmt.Sprintf(command, more))
		}
	}
	a.expect(t, 200, "web1", token, "/", "{client: wheel, fun: key.finger, arg: [web1]}")
	a.expect(t, 401, "hash_type", token, "/", "{client: wheel, fun: key.finger, arg: [web1], hash_type: sha256}")
	a.expect(t, 401, "returners", token, "/", "{client: local, tgt: web1, fun: test.arg, arg: [a], ret_config: other}")
}
