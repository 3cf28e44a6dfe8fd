//go:build unix

// Package httpapi tests the HTTP API against real daemons.
package httpapi

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

func TestAPI(t *testing.T) {
	t.Parallel()
	m := mesh.New(t, logins, "auth.ldap.bindpw: canary-of-ldap")
	m.Agent("web1")
	m.Agent("web2")
	a := startAPI(t, m.Node, "disable_ssl: true, max_request_body_size: 4096")
	ann, bob := a.login(t, "ann"), a.login(t, "bob")

	t.Run("clients", func(t *testing.T) {
		for command, want := range map[string]string{
			"client: local, tgt: [web1, absent], tgt_type: list, fun: test.echo, arg: [text=hi]": `[{"web1": "hi"}]`,
			"client: local, tgt: web1, fun: cmd.run, arg: exit 3, full_return: true":             `"retcode": 3`,
			"client: local, tgt: web1, fun: [test.echo, test.ping], arg: [[a], []]":              `{"test.echo": "a", "test.ping": true}`,
			"client: local, tgt: nobody, fun: test.ping":                                         `[{}]`,
			"client: local_async, tgt: '*', fun: test.ping, metadata: {ticket: 7}":               `"minions": ["web1", "web2"]`,
			"client: local_batch, tgt: '*', fun: test.ping, batch: 1":                            `[{"web1": true}, {"web2": true}]`,
			"client: local_subset, tgt: '*', fun: test.ping, subset: 1":                          `[{"web`,
			"client: runner, fun: test.arg, a: b, password: hidden":                              `"kwargs": {"a": "b"}`,
			"client: runner_async, fun: test.arg":                                                `"tag": "salt/run/`,
			"client: runner, fun: doc.runner":                                                    `"manage.up": "`,
			"client: runner, fun: doc.wheel":                                                     `"key.list_all": "List all keys."`,
			"client: wheel, fun: config.values":                                                  `"auth.ldap.bindpw": "****`,
			"client: wheel_async, fun: key.list_all":                                             `"tag": "salt/wheel/`,
		} {
			a.expect(t, 200, want, ann, "/", "{timeout: 90, "+command+"}")
		}

		a.expect(t, 200, `"Metadata": {"ticket": 7}`, ann, "/jobs", "")
		a.expect(t, 200, "  - web2\n", ann, "/keys", "", "Accept", "application/x-yaml")
		a.expect(t, 200, `"minions": {"web1": "`, "", "/keys/web1", "", "Cookie", "session_id="+ann)
		a.expect(t, 504, "has started", ann, "/", "{client: runner, fun: test.sleep, arg: 60, timeout: 0.01}")
	})

	t.Run("refusals have no effect", func(t *testing.T) {
		trace, ended := filepath.Join(t.TempDir(), "trace"), a.login(t, "ann")
		a.expect(t, 200, "cleared", ended, "/logout", "{}")
		touch := "tgt: '*', fun: cmd.run, arg: touch " + trace
		commands := []string{}
		for client, command := range map[string]string{
			"local": touch, "local_async": touch, "local_batch": touch, "local_subset": touch,
			"runner": "fun: event.send, tag: forbidden", "runner_async": "fun: event.send, tag: forbidden",
			"wheel": "fun: key.delete, match: web1", "wheel_async": "fun: key.delete, match: web1",
		} {
			commands = append(commands, "client: "+client+", "+command)
		}

		for _, token := range []string{"", "junk", bus.NewSessionToken(), ended, bob} {
			for _, command := range commands {
				a.expect(t, 401, "", token, "/", "{"+command+"}")
				a.expect(t, 401, "", ann, "/run", fmt.Sprintf("{token: '%s', %s}", token, command))
			}

			a.expect(t, 401, "", token, "/minions", "{"+touch+"}")
			a.expect(t, 501, "not supported", token, "/keys", "{mid: web3}")
			for _, path := range []string{"/minions", "/jobs", "/jobs/1", "/keys", "/keys/web1"} {
				a.expect(t, 401, "", token, path, "")
			}

			if token != bob {
				for path, body := range map[string]string{"/hook/forbidden": "{}", "/logout": "{}", "/events": "", "/stats": ""} {
					a.expect(t, 401, "", token, path, body)
				}
			}
		}

		command := "{client: local, " + touch + "}"
		a.expect(t, 401, "", a.login(t, "vic"), "/hook/forbidden", "{}")
		a.expect(t, 401, "", "", "/", command, "Cookie", "session_id="+ann, "Origin", "https://other.example")
		a.expect(t, 400, "ssh", ann, "/", "["+command+", {client: ssh}]")
		a.expect(t, 401, "may not choose executors", bob, "/", "{client: local, module_executors: [sudo], tgt: '*', fun: test.ping}")
		a.expect(t, 400, "not valid", ann, "/", command, "Content-Type", "application/json")
		a.expect(t, 406, "", ann, "/", command, "Accept", "image/png")
		a.expect(t, 413, "max_request_body_size", ann, "/", command+strings.Repeat(" ", 4096))
		for _, path := range []string{"/login", "/token", "/run"} {
			a.expect(t, 401, "", "", path, "{eauth: sharedsecret, username: bob, password: wrong, client: local, "+touch+"}")
		}

		m.Must("exec", "-t", "90", "web1", "test.ping")
		if _, err := os.Stat(trace); err == nil || m.Must("events", "--no-follow", "*forbidden") != "" {
			t.Error("a refused request had an effect")
		}

		mesh.Eventually(t, "guessing to be stopped", func() bool {
			response := a.open(t, "", "/login", "{eauth: sharedsecret, username: eve, password: guess}")
			defer response.Body.Close()
			return response.StatusCode == http.StatusTooManyRequests
		})
	})

	t.Run("events resume across a restart, and end with the token", func(t *testing.T) {
		first, limited := a.listen(t, ann, ""), a.listen(t, bob, "")
		a.expect(t, 200, "", ann, "/", "{client: local, tgt: '*', fun: test.ping, timeout: 90}")
		a.expect(t, 200, "true", ann, "/hook/end", "{a: 1}", "Authorization", "Bearer canary", "Cookie", "a=canary")
		tags, ids, data := first.until(t, "salt/netapi/hook/end")
		first.Close()
		if strings.Contains(data, ann) || strings.Contains(data, "canary") || !strings.Contains(data, `"post": {"a": 1}`) {
			t.Errorf("the hook's event is %s", data)
		}

		a.expect(t, 200, "", bob, "/logout", "{}")
		for limited.Scan() {
			if strings.HasPrefix(limited.Text(), "tag: salt/") {
				t.Errorf("bob reads %s", limited.Text())
			}
		}

		if limited.Err() != nil {
			t.Errorf("the stream outlasts its token: %v", limited.Err())
		}

		m.Restart()
		m.AwaitReady()
		for i, id := range ids[:len(ids)-1] {
			resumed := a.listen(t, ann, id)
			if got, _, _ := resumed.until(t, "salt/netapi/hook/end"); !slices.Equal(got, tags[i+1:]) {
				t.Errorf("after %s come %v, want %v", id, got, tags[i+1:])
			}
			resumed.Close()
		}

		a.expect(t, 410, "", ann, "/events", "", "Last-Event-ID", "999999999.1")
		a.expect(t, 400, "", ann, "/events", "", "Last-Event-ID", "junk")
	})

	if log := a.Stderr() + m.Log(); strings.Contains(log, ann) || strings.Contains(log, "sesame") || strings.Contains(log, "canary") {
		t.Errorf("a log holds a secret:\n%s", log)
	}
}

func TestFilesAndLimitsNeedNoController(t *testing.T) {
	t.Parallel()
	n := mesh.NewController(t)
	for _, name := range []string{"index.html", "static/a.css", "static/.git/config", "secret"} {
		mesh.WriteFile(t, filepath.Join(n.Dir, name), "text of "+name)
	}
	if err := os.Symlink("../secret", filepath.Join(n.Dir, "static/link")); err != nil {
		t.Fatal(err)
	}
	a := startAPI(t, n, "disable_ssl: true, root_prefix: /salt, app: index.html, static: static")
	a.expect(t, 200, "text of index.html", "", "/salt/", "", "Accept", "text/html")
	a.expect(t, 200, "Welcome", "", "/salt/", "")
	a.expect(t, 200, "text of static/a.css", "", "/salt/static/a.css", "")
	a.expect(t, 503, "no controller", bus.NewSessionToken(), "/salt/keys", "")
	for _, path := range []string{"", "link", "../secret", "%2e%2e%2fsecret", "..%5csecret", n.Dir + "/secret", ".git/config", "a.css%00"} {
		a.expect(t, 404, "no such path", "", "/salt/static/"+path, "")
	}
	startAPI(t, n, "disable_ssl: true, authorized_ips: [192.0.2.0/24]").expect(t, 403, "authorized_ips", "", "/", "")

	dial := func(a api) net.Conn {
		conn, err := net.Dial("tcp", strings.TrimPrefix(a.url, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		_ = conn.SetDeadline(time.Now().Add(mesh.WaitLimit))
		return conn
	}
	a = startAPI(t, n, "disable_ssl: true, max_connections: 1, socket_timeout: 600")
	dial(a)
	a.expect(t, 503, "max_connections", "", "/", "")
	if _, err := io.ReadAll(dial(startAPI(t, n, "disable_ssl: true, socket_timeout: 0.1"))); err != nil {
		t.Errorf("a silent client is not dropped: %v", err)
	}
}

func TestCertificateIsRenewed(t *testing.T) {
	t.Parallel()
	n := mesh.NewController(t, "rest_cherrypy: {host: 127.0.0.1, port: 0}")
	n.Run("api").Expect(t, 1, "ssl_crt")
	renew := func() *x509.CertPool {
		public, private, _ := ed25519.GenerateKey(nil)
		template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
		certificate, _ := x509.CreateCertificate(nil, template, template, public, private)
		key, _ := x509.MarshalPKCS8PrivateKey(private)
		text, roots := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), x509.NewCertPool()
		mesh.WriteFile(t, filepath.Join(n.Dir, "crt"), string(text))
		mesh.WriteFile(t, filepath.Join(n.Dir, "key"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
		roots.AppendCertsFromPEM(text)
		return roots
	}

	roots := renew()
	address := strings.TrimPrefix(startAPI(t, n, "ssl_crt: crt, ssl_key: key").url, "http://")
	for _, change := range []func(){func() {}, func() { roots = renew() }, func() { mesh.WriteFile(t, filepath.Join(n.Dir, "key"), "half") }} {
		change()
		conn, err := tls.Dial("tcp", address, &tls.Config{RootCAs: roots})
		if err != nil {
			t.Fatal(err)
		}
		conn.Close()
	}
}
