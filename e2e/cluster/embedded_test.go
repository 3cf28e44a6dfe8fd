//go:build unix

package cluster

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

func TestThreeControllersOutlastOneAndWaitOutTwo(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, newSecret())
	c[2].Start()
	web := c[0].NewAgent("web", agentSettings)
	web.Start()
	web.AwaitLog("unreachable")
	c[0].Start()
	c[1].Start()
	c.awaitHealthy(t)
	accept(t, c[1].Node, "web")
	enrol(t, c[2].Node, "db")
	for _, m := range c {
		m.Run("key", "-l", "acc").Expect(t, 0, "web", "db")
		m.Run("exec", "*", "test.echo", "hello").Expect(t, 0, "web:\n    hello", "db:\n    hello")
	}
	expectReplicas(t, awaitHealthy(t, c[1].Node, 3), 3)
	c[0].Run("status").Expect(t, 0, "3 of 3", "2 up, 0 down", "healthy")
	awaitLearned(t, web, c.addresses()...)

	t.Log("the controller of both the command and the agent dies in the middle of a job")
	first := newGate(t)
	watching := c[0].Background("exec", "web", "cmd.run", first.command())
	first.awaitStart()
	c[0].Kill()
	first.open()
	watching.Wait().Expect(t, 0, "passed")
	first.expectStarts(1)
	c[0].AwaitAgent("web")
	awaitProblem(t, c[0].Node, "controller "+nameOf(t, c[0].Node)+" is down")
	c[0].Run("status").Expect(t, 1, "DEGRADED", "2 of 3")

	t.Log("a second one dies")
	second := newGate(t)
	jid := submit(c[2].Node, "db", "cmd.run", second.command())
	second.awaitStart()
	c[1].Kill()
	second.open()
	second.awaitEnd()
	c[2].AwaitLog("lost its quorum")
	refused := newGate(t)
	c[2].Run("exec", "db", "cmd.run", refused.command()).Expect(t, 1, "no quorum")
	c[2].Run("status").Expect(t, 1, "no quorum")

	c[0].Start()
	c[1].Start()
	c.awaitHealthy(t)
	c[1].Run("jobs", "watch", jid).Expect(t, 0, "passed")
	second.expectStarts(1)
	refused.expectStarts(0)
}

func TestFiveControllersShareOneFile(t *testing.T) {
	t.Parallel()
	hosts := []string{"127.0.0.11", "127.0.0.12", "127.0.0.13", "127.0.0.14", "127.0.0.15"}
	requireAddress(t, hosts[0])
	secret := mesh.NewController(t).Must("controller", "secret")
	shared := fmt.Sprintf("ret_port: %d\ncluster_port: %d\ncluster_peers: %s\ncluster_secret: %s", mesh.FreePort(t), mesh.FreePort(t), list(hosts...), secret)
	var c cluster
	for _, host := range hosts {
		node := mesh.NewController(t, shared)
		node.Env = []string{"BRINE_INTERFACE=" + host}
		c = append(c, member{Node: node})
	}

	c.start(t)
	expectReplicas(t, awaitHealthy(t, c[4].Node, 5), 5)
	agent := mesh.NewAgent(t, "web", "master: "+awaitHealthy(t, c[0].Node, 5).Controllers[0].Addresses[0], agentSettings)
	agent.Start()
	accept(t, c[0].Node, "web")
	awaitLearned(t, agent, hosts...)
	c[0].Stop()
	c[1].Stop()
	c[0].AwaitAgent("web")
}

func TestBadClustersAreRefused(t *testing.T) {
	t.Parallel()
	newCluster(t, 2, newSecret())[0].Run("controller").Expect(t, 1, "two controllers", "majority")
	newCluster(t, 1, newSecret())[0].Run("controller").Expect(t, 1, "names only this controller")
	secretless := newCluster(t, 3, newSecret())[0]
	if err := os.Remove(filepath.Join(secretless.Dir, "master.d", "secret.conf")); err != nil {
		t.Fatal(err)
	}
	secretless.Run("controller").Expect(t, 1, "brine controller secret")
}

func TestSecretIsRotated(t *testing.T) {
	t.Parallel()
	old, fresh := newSecret(), newSecret()
	c := newCluster(t, 3, old)
	c.start(t)
	agent := enrol(t, c[0].Node, "web")
	roll := func(secrets ...string) {
		for _, m := range c {
			setSecrets(t, m.Node, secrets...)
			m.Restart()
			m.AwaitLog("The controller is ready")
			awaitHealthy(t, m.Node, 3)
			m.AwaitAgent("web")
		}
	}
	authority := func(secret string) string {
		return base64.StdEncoding.EncodeToString(trust.Secret(secret).ClientAuthority().Certificate.Raw)
	}
	roll(old, fresh)
	awaitLearned(t, agent, authority(old), authority(fresh))
	roll(fresh, old)
	roll(fresh)
	mesh.Eventually(t, "the agent to drop the old CA", func() bool {
		return !strings.Contains(mesh.ReadFile(filepath.Join(agent.DataDir, "mesh.json")), authority(old))
	})
	agent.Restart()
	c[1].AwaitAgent("web")

	c[2].Stop()
	setSecrets(t, c[2].Node, old)
	c[2].Run("controller").Expect(t, 1, "none of the secrets that this controller last used")
}

func TestDeadControllersAreReplaced(t *testing.T) {
	t.Parallel()
	secret := newSecret()
	c := newCluster(t, 3, secret)
	c.start(t)
	agent := enrol(t, c[0].Node, "web")
	jid := submit(c[0].Node, "web", "test.echo", "remembered")
	c[0].Run("jobs", "watch", jid).Expect(t, 0, "remembered")
	c[0].Run("controller", "forget", nameOf(t, c[1].Node)).Expect(t, 1, "is running")
	c[0].Run("controller", "forget", "nobody").Expect(t, 1, "no controller is named")
	awaitWithout := func(dead string) {
		t.Helper()
		expectReplicas(t, awaitStatus(t, c[0].Node, "the replacement of "+dead, func(status admin.Status, exit int) bool {
			return exit == 0 && len(status.Controllers) == 3 && !strings.Contains(fmt.Sprint(status), dead)
		}), 3)
	}

	t.Log("at the same address, at first with a wrong secret, and after the others have forgotten the dead one's name")
	dead := nameOf(t, c[0].Node)
	c[0].Kill()
	wipe(t, c[0].Node)
	setSecrets(t, c[0].Node, newSecret())
	c[1].Restart()
	c[2].Restart()
	c[0].Start()
	c[0].AwaitLog("share a cluster_secret")
	c[1].AwaitReady()
	if status, result := statusOf(c[1].Node); len(status.Controllers) != 3 || strings.Contains(result.Stdout, nameOf(t, c[0].Node)) {
		t.Errorf("a controller with a wrong secret has joined: %v", result)
	}
	c[0].Stop()
	wipe(t, c[0].Node)
	setSecrets(t, c[0].Node, secret)
	c[0].Start()
	awaitWithout(dead)

	t.Log("at an address that the others do not list, after forgetting by hand")
	dead = nameOf(t, c[1].Node)
	c[1].Stop()
	mesh.Eventually(t, "forget to succeed", func() bool { return c[0].Run("controller", "forget", dead).Exit == 0 })
	awaitProblem(t, c[0].Node, "only 2 of 3")
	c[1].Start()
	awaitProblem(t, c[0].Node, dead+" holds no replica")
	mesh.Eventually(t, "JetStream to be asked for its replicas", func() bool {
		return strings.Contains(c[0].Log()+c[1].Log()+c[2].Log(), "is asked to place them again controller="+dead)
	})
	c[1].Stop()
	c[1] = newMember(t, secret)
	c.listPeers()
	c[1].Start()
	awaitWithout(dead)
	awaitLearned(t, agent, c[1].Address)

	t.Log("under the same name")
	c[2].Set("node_name: " + nameOf(t, c[2].Node))
	c[2].Stop()
	wipe(t, c[2].Node)
	c[2].Start()
	c.awaitHealthy(t)

	t.Log("no disk of the first three is left")
	c[0].Stop()
	c[1].AwaitAgent("web")
	c[2].Run("jobs", "show", jid).Expect(t, 0, "remembered")

	t.Log("three grow to five")
	c = append(c, newMember(t, secret), newMember(t, secret))
	c.listPeers()
	for _, m := range []member{c[0], c[3], c[4]} {
		m.Start()
	}
	c.awaitHealthy(t)
	expectReplicas(t, awaitHealthy(t, c[4].Node, 5), 5)
	c[0].Stop()
	c[0].Set("node_name: renamed")
	c[0].Run("controller").Expect(t, 1, "cannot be renamed")
	c[0].Env = nil
	c[0].Run("controller").Expect(t, 1, "the store of a clustered controller")
}

func TestEmptyControllersNeverWipeAStore(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, newSecret())
	c.start(t)
	enrol(t, c[0].Node, "web")
	for _, m := range c {
		m.Stop()
	}
	move := func(m member, from, to string) {
		if err := os.Rename(m.DataDir+from, m.DataDir+to); err != nil {
			t.Fatal(err)
		}
	}

	t.Log("two come up without their disks, before the third")
	for _, m := range c[1:] {
		move(m, "", ".unmounted")
		m.Start()
	}
	c[1].AwaitLog("has reached 1 of the 2 others")
	c[0].Start()
	for _, m := range c[1:] {
		m.AwaitLog("joining could delete the others' stores")
		m.Stop()
	}

	t.Log("a new mesh begins on the same addresses and secret, and one old disk comes back")
	c[0].Stop()
	move(c[0], "", ".unmounted")
	c.start(t)
	c[0].Stop()
	wipe(t, c[0].Node)
	move(c[0], ".unmounted", "")
	c[0].Start()
	c[0].AwaitLog("stores of different meshes")

	for _, m := range c[1:] {
		m.Stop()
	}
	wipe(t, c[1].Node)
	move(c[1], ".unmounted", "")
	c[1].Start()
	c[0].AwaitAgent("web")
}
