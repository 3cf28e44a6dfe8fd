//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

const lampDriver = `
import os
__proxyenabled__ = ["lamp"]
DETAILS = {}
class Connection:
    level = 0
    def raise_by(self, step):
        self.level += step
        return self.level
def init(opts):
    DETAILS.update(room=opts["proxy"]["room"], connection=Connection())
def shutdown(opts): DETAILS.clear()
def ping(): return "connection" in DETAILS
def grains(): return {"room": DETAILS["room"]}
def connection(): return DETAILS["connection"]
def crash(): os._exit(3)
`

const lampModule = `
import salt.utils.platform
def __virtual__():
    return salt.utils.platform.is_proxy() and __opts__["proxy"]["proxytype"] == "lamp"
def brighten(step):
    return "level %d" % __proxy__["lamp.connection"]().raise_by(step)
`

func TestProxyAgents(t *testing.T) {
	t.Parallel()
	requireTool(t, "python3")
	var down atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case down.Load() || r.Header.Get("X-Token") != "opensesame":
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Path == "/away":
			http.Redirect(w, r, "https://"+r.Host, http.StatusFound)
		default:
			fmt.Fprintf(w, `{"model": "p8", "asked": "%s %s"}`, r.Method, r.URL.Path)
		}
	}))
	defer server.Close()
	files, _ := rootsWith(t, "file_roots", "_proxy/lamp.py", lampDriver, "_modules/lamp.py", lampModule,
		"_grains/own.py", "__proxyenabled__ = ['lamp']\ndef own(proxy): return {'lit': proxy['lamp.ping']()}\n",
		"_grains/host.py", "def host(): return {'of_host': True}\n")
	pillar, pillarDir := rootsWith(t, "pillar_roots", "top.sls", "base: {'*': ['{{ grains.id }}']}",
		"control.sls", "proxy: {proxytype: deltaproxy, ids: [hall, attic, broken, ../bad]}",
		"hall.sls", "proxy: {proxytype: lamp, room: hall}", "attic.sls", "proxy: {proxytype: lamp, room: attic}",
		"broken.sls", "proxy: {proxytype: ssh, hots: x}", "late.sls", "proxy: {proxytype: dummy}",
		"pdu.sls", fmt.Sprintf("proxy: {proxytype: http, url: %q, headers: {X-Token: opensesame}, grains_path: /about}", server.URL))
	m := mesh.New(t, files, pillar)
	host := m.NewAgent("host")
	mesh.WriteFile(t, filepath.Join(host.Dir, "proxy"), fmt.Sprintf("master: %s\nroot_dir: %q\n", m.Address, host.Dir))
	start := func() { host.Daemon = host.Background("proxy", "--proxyid", "control", "--proxyid=pdu") }
	start()
	for _, id := range []string{"pdu", "hall", "attic"} {
		m.AwaitAgent(id)
	}

	t.Run("a Python driver", func(t *testing.T) {
		m.Run("exec", "-G", "room:attic", "lamp.brighten", "2").Expect(t, 0, "attic", "level 2")
		m.Run("exec", "attic", "lamp.brighten", "3").Expect(t, 0, "level 5")
		m.Run("exec", "hall", "lamp.brighten", "1").Expect(t, 0, "level 1")
		m.Run("exec", "hall", "grains.item", "lit", "of_host", "--out=txt").Expect(t, 0, "'lit': True", "'of_host': ''")
		m.Run("exec", "hall", "device.call", "crash").Expect(t, 1, "_proxy/lamp.py")
		m.Run("exec", "hall", "lamp.brighten", "4").Expect(t, 0, "level 4")
		m.Run("exec", "attic", "lamp.brighten", "1").Expect(t, 0, "level 6")
	})
	t.Run("the host is left alone", func(t *testing.T) {
		target := filepath.Join(t.TempDir(), "made")
		m.Run("exec", "pdu", "file.write", target, "x").Expect(t, 1, "'file.write' is not available", "own host")
		m.Run("exec", "pdu", "state.single", "file.managed", target, "contents=x").Expect(t, 1, "file.managed", "own host")
		m.Run("exec", "pdu", "cmd.run", "echo x >"+target).Expect(t, 1, "has no command line")
		m.Run("exec", "pdu", "state.single", "test.nop", "x", "unless=id").Expect(t, 1, "has no command line")
		m.Run("exec", "pdu", "device.query", "/", "text_out="+target).Expect(t, 1, "own host")
		m.Run("exec", "pdu", "cp.get_file_str", filepath.Join(host.Dir, "proxy")).Expect(t, 1, "own host")
		if mesh.ReadFile(target) != "" {
			t.Error("the file was written")
		}
	})
	t.Run("faults stay with their id", func(t *testing.T) {
		awaitEvent(t, m, "salt/minion/broken/start", "started")
		m.Run("exec", "broken", "test.ping").Expect(t, 1, "there is no key 'hots'")
		host.AwaitLog("must not contain a slash")
		host.Run("proxy", "--proxyid", "pdu").Expect(t, 1, "another brine is using it")
	})
	t.Run("the list of ids is followed", func(t *testing.T) {
		mesh.WriteFile(t, filepath.Join(pillarDir, "control.sls"), "proxy: {proxytype: deltaproxy, ids: [late]}")
		mesh.Eventually(t, "late to start", func() bool {
			m.Must("exec", "control", "saltutil.refresh_pillar")
			return m.Run("exec", "late", "test.ping").Exit == 0
		})
		awaitOffline(t, m, "hall")
	})
	t.Run("an HTTP device", func(t *testing.T) {
		m.Run("exec", "-G", "model:p8", "device.query", "outlet/3", "method=PUT").Expect(t, 0, "PUT /outlet/3")
		m.Run("exec", "pdu", "device.query", "away").Expect(t, 1, "redirects to another server")
		host.Run("call", "--proxyid", "pdu", "grains.get", "model").Expect(t, 0, "p8")
		down.Store(true)
		host.Stop()
		start()
		host.AwaitLog("the device is out of service")
		m.Run("exec", "-G", "model:p8", "test.ping").Expect(t, 1, "503")
		down.Store(false)
		m.Must("exec", "pdu", "test.ping")
	})
}
