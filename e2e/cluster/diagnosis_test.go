//go:build unix

package cluster

import (
	"bufio"
	"io"
	"net"
	"regexp"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

func TestAPeerWithAnotherSecretIsNamed(t *testing.T) {
	t.Parallel()
	secret, wrong := newSecret(), newSecret()
	c := newCluster(t, 3, secret)
	setSecrets(t, c[2].Node, wrong)
	for _, m := range c {
		m.Start()
	}

	problem := "the peer at " + c[2].route + " has another cluster_secret"
	c[0].AwaitLog(problem)
	c[2].AwaitLog("the peer at " + c[0].route + " has another cluster_secret")
	awaitProblem(t, c[0].Node, problem)

	t.Log("the advice works")
	setSecrets(t, c[2].Node, secret, wrong)
	c[2].Restart()
	c.awaitHealthy(t)
}

// relayAs passes connections on to a server, but for the version in its greeting, which comes before TLS.
func relayAs(t *testing.T, version, server string) (address string) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })

	relay := func(client net.Conn) {
		defer client.Close()
		conn, err := net.Dial("tcp", server)
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			_, _ = io.Copy(conn, client)
		}()

		fromServer := bufio.NewReader(conn)
		greeting, _ := fromServer.ReadString('\n')
		greeting = regexp.MustCompile(`"version":"[^"]*"`).ReplaceAllString(greeting, `"version":"`+version+`"`)
		_, _ = io.WriteString(client, greeting)
		_, _ = io.Copy(client, fromServer)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return listener.Addr().String()
}

func TestAnExternalServerThatIsTooOldIsRefused(t *testing.T) {
	t.Parallel()
	c, servers := newExternal(t, 1, 1)
	server, controller := servers[0], c[0].Node
	server.start(server.config())

	old := relayAs(t, "2.10.29", server.address)
	controller.Env = []string{"BRINE_BUS_URLS=" + list(old)}
	controller.Run("controller").Expect(t, 1, old+" is version 2.10.29, which is too old", "2.11 or later")

	controller.Env = []string{"BRINE_BUS_URLS=" + list(relayAs(t, "2.11.0", server.address))}
	controller.Start()
	mesh.Eventually(t, "a healthy mesh", func() bool { return controller.Run("status").Exit == 0 })
}
