//go:build unix

package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/host/testenv"
)

var (
	natsFolder string
	// natsServerPath builds the stock server, at the version in go.mod.
	natsServerPath = sync.OnceValues(func() (path string, err error) {
		natsFolder, err = os.MkdirTemp("", "brine-nats-")
		if err != nil {
			return "", err
		}

		path = filepath.Join(natsFolder, "nats-server")
		build := exec.Command("go", "build", "-o", path, "github.com/nats-io/nats-server/v2")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			return "", fmt.Errorf("build nats-server: %w\n%s", err, out)
		}
		return path, nil
	})
)

func removeNATSServer() {
	if natsFolder != "" {
		os.RemoveAll(natsFolder)
	}
}

// natsServer is a stock server, set up by a controller.
type natsServer struct {
	*mesh.Process
	t            *testing.T
	controller   *mesh.Node
	address, dir string
}

// newExternal prepares controllers and the servers that they share, and starts none.
func newExternal(t *testing.T, controllers, servers int, settings ...string) (c cluster, all []*natsServer) {
	t.Helper()
	testenv.Long(t)
	requireAddress(t, "127.0.0.21")
	var addresses []string
	for i := range servers {
		addresses = append(addresses, fmt.Sprintf("127.0.0.%d:%d", 21+i, mesh.FreePort(t)))
	}

	secret, shared := newSecret(), fmt.Sprintf("bus_urls: %s\ncluster_port: %d", list(addresses...), mesh.FreePort(t))
	for range controllers {
		m := newMember(t, secret, append([]string{shared}, settings...)...)
		m.Address = addresses[0]
		c = append(c, m)
	}

	for _, address := range addresses {
		all = append(all, &natsServer{t: t, controller: c[0].Node, address: address, dir: t.TempDir()})
	}
	return c, all
}

func (s *natsServer) config() string {
	return s.controller.Must("controller", "nats-config", s.address, "--tls-dir", s.dir, "--store-dir", s.dir)
}

func (s *natsServer) start(config string) {
	s.t.Helper()
	program, err := natsServerPath()
	if err != nil {
		s.t.Fatal(err)
	}

	path := filepath.Join(s.dir, "nats.conf")
	mesh.WriteFile(s.t, path, config)
	s.Process = s.controller.Spawn(program, "-c", path)
	s.Await("Server is ready")
}

func (s *natsServer) stop() {
	s.Signal(syscall.SIGTERM)
	s.Wait()
}

func TestExternalClusterOutlastsAServer(t *testing.T) {
	t.Parallel()
	c, servers := newExternal(t, 2, 3)
	c[0].Start()
	c[0].AwaitLog("waiting for the NATS servers")
	for _, server := range servers {
		server.start(server.config())
	}
	c[1].Start()
	c.awaitHealthy(t)
	expectReplicas(t, awaitHealthy(t, c[1].Node, 2), 3)
	if _, err := os.Stat(filepath.Join(c[0].DataDir, "store")); err == nil {
		t.Error("the controller has a store of its own")
	}
	agent := enrol(t, c[0].Node, "web")
	awaitLearned(t, agent, servers[1].address, servers[2].address)

	g := newGate(t)
	watching := c[1].Background("exec", "web", "cmd.run", g.command())
	g.awaitStart()
	servers[0].Kill()
	g.open()
	watching.Wait().Expect(t, 0, "passed")
	g.expectStarts(1)
	awaitProblem(t, c[1].Node, "replica")

	t.Log("a controller starts while a server is down")
	c[0].Restart()
	c[0].AwaitLog("The controller is ready")
	servers[0].start(servers[0].config())
	c.awaitHealthy(t)

	c[1].Stop()
	c[0].AwaitAgent("web")
	awaitProblem(t, c[0].Node, "is down")
	c[0].Must("controller", "forget", nameOf(t, c[1].Node))
	awaitHealthy(t, c[0].Node, 1)
}

// A server turns JetStream off when its disk is full.
func TestAControllerStartsBesideAServerWithoutJetStream(t *testing.T) {
	t.Parallel()
	c, servers := newExternal(t, 1, 3)
	for _, server := range servers {
		server.start(server.config())
	}
	c.start(t)
	controller := c[0].Node
	controller.Stop()

	servers[0].stop()
	servers[0].start(regexp.MustCompile(`(?ms)^jetstream \{.*?^\}`).ReplaceAllString(servers[0].config(), ""))
	controller.Start()
	controller.AwaitLog("The controller is ready")
	awaitProblem(t, controller, servers[0].address+" has JetStream turned off")
}

func TestSecretIsRotatedOnAnExternalServer(t *testing.T) {
	t.Parallel()
	c, servers := newExternal(t, 1, 1)
	controller, server := c[0].Node, servers[0]
	server.start(server.config())
	c.start(t)
	enrol(t, controller, "web")
	old, fresh := controller.Must("controller", "secret", "--current"), newSecret()
	for _, secrets := range [][]string{{old, fresh}, {fresh, old}, {fresh}} {
		setSecrets(t, controller, secrets...)
		server.stop()
		server.start(server.config())
		controller.Restart()
		controller.AwaitLog("The controller is ready")
		controller.AwaitAgent("web")
	}
}

func TestWrongExternalServersAreExplained(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ name, pattern, replacement, want string }{
		{"no JetStream", `(?ms)^jetstream \{.*?^\}|jetstream: enabled`, "", "JetStream turned off"},
		{"no JetStream in the account", `jetstream: enabled`, "", "no JetStream for account BRINE"},
		{"no callout", `(?ms)^authorization \{.*?^\}`, "", "no auth callout"},
		{"no accounts", `(?ms)^accounts \{.*`, "", "does not know the keys"},
		{"another account", `AGENTS \{`, "OTHERS {", "account OTHERS, not AGENTS"},
		{"no TLS", `(?ms)^tls \{.*?^\}`, "", "does not offer TLS"},
	} {
		t.Run(test.name, func(t *testing.T) {
			c, servers := newExternal(t, 1, 1)
			servers[0].start(regexp.MustCompile(test.pattern).ReplaceAllString(servers[0].config(), test.replacement))
			c[0].Run("controller").Expect(t, 1, test.want, "brine controller nats-config")
		})
	}

	t.Run("another secret", func(t *testing.T) {
		c, servers := newExternal(t, 1, 1)
		config := servers[0].config()
		if strings.Contains(config, c[0].Must("controller", "secret", "--current")) {
			t.Error("the server's configuration holds the secret")
		}
		servers[0].start(config)
		setSecrets(t, c[0].Node, newSecret())
		c[0].Run("controller").Expect(t, 1, "neither this cluster_secret nor tls_ca")
	})

	t.Run("two servers", func(t *testing.T) {
		c, _ := newExternal(t, 1, 2)
		c[0].Run("controller", "nats-config").Expect(t, 1, "two servers", "majority")
	})
}
