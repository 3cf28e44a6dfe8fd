//go:build unix

package cluster

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

const day = 24 * time.Hour

// authority is a user's own CA, with the files of one server certificate.
type authority struct {
	t    *testing.T
	dir  string
	root *x509.Certificate
	key  *ecdsa.PrivateKey
}

func newAuthority(t *testing.T) *authority {
	a := &authority{t: t, dir: t.TempDir(), key: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Example CA"}, NotBefore: time.Now().Add(-999 * day), NotAfter: time.Now().Add(999 * day),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	a.root = must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, template, a.key.Public(), a.key))))
	mesh.WriteFile(t, a.path("ca.pem"), string(trust.PEM(a.root.Raw)))
	return a
}

func (a *authority) path(name string) string { return filepath.Join(a.dir, name) }
func (a *authority) trusted() string         { return "tls_ca: " + a.path("ca.pem") }
func (a *authority) served() string {
	return fmt.Sprintf("tls_cert: %s\ntls_key: %s", a.path("cert.pem"), a.path("key.pem"))
}

// issue writes a certificate of 90 days for an IP address, of which so much time is left.
func (a *authority) issue(ip string, left time.Duration) *x509.Certificate {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{IPAddresses: []net.IP{net.ParseIP(ip)}, NotBefore: time.Now().Add(left - 90*day), NotAfter: time.Now().Add(left)}
	der := must(x509.CreateCertificate(rand.Reader, template, a.root, key.Public(), a.key))
	mesh.WriteFile(a.t, a.path("key.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})))
	mesh.WriteFile(a.t, a.path("cert.pem"), string(trust.PEM(der)))
	return must(x509.ParseCertificate(der))
}

// offers reports whether a server shows a certificate, and passes a standard check against the CA.
func (a *authority) offers(address string, want *x509.Certificate) bool {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return false
	}
	defer conn.Close()

	if _, err := bufio.NewReader(conn).ReadString('\n'); err != nil {
		return false
	}

	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: want.IPAddresses[0].String()}
	config.RootCAs.AddCert(a.root)
	secure := tls.Client(conn, config)
	return secure.Handshake() == nil && secure.ConnectionState().PeerCertificates[0].Equal(want)
}

func TestOwnCertificatesInAnEmbeddedCluster(t *testing.T) {
	t.Parallel()
	ca := newAuthority(t)
	ca.issue("127.0.0.1", 80*day)
	c := newCluster(t, 3, newSecret(), ca.trusted(), ca.served())
	c.start(t)
	web := enrol(t, c[0].Node, "web", ca.trusted())
	mesh.NewAgent(t, "joiner").Start("--join", c[1].Must("token"), "--master", c[1].Address)
	c[2].AwaitAgent("joiner")
	doubter := c[0].NewAgent("doubter", newAuthority(t).trusted())
	doubter.Start()
	doubter.AwaitLog("not trusted")

	ca.issue("127.0.0.1", 3*day)
	awaitProblem(t, c[0].Node, "tls_cert expires on")
	renewed := ca.issue("127.0.0.1", 89*day)
	for _, m := range c {
		mesh.Eventually(t, "the renewed certificate", func() bool { return ca.offers(m.Address, renewed) })
	}
	awaitHealthy(t, c[0].Node, 3)

	mesh.WriteFile(t, ca.path("key.pem"), "half written")
	awaitProblem(t, c[0].Node, "tls_cert and tls_key")
	if !ca.offers(c[0].Address, renewed) {
		t.Error("a bad file has displaced the last good certificate")
	}
	awaitLearned(t, web, c.addresses()...)
	c[0].Stop()
	c[0].AwaitAgent("web")
}

func TestOwnCertificatesOnAnExternalServer(t *testing.T) {
	t.Parallel()
	ca := newAuthority(t)
	ca.issue("127.0.0.21", 3*day)
	c, servers := newExternal(t, 1, 1, ca.trusted(), ca.served(), "auto_accept: true")
	controller, server := c[0].Node, servers[0]
	server.start(server.config())
	controller.Start()
	controller.NewAgent("web", ca.trusted()).Start()
	mesh.NewAgent(t, "joiner").Start("--master", server.address)
	controller.AwaitAgent("web")
	controller.AwaitAgent("joiner")
	awaitProblem(t, controller, "the certificate of the NATS server at "+server.address+" expires on")

	renewed := ca.issue("127.0.0.21", 89*day)
	server.config()
	server.Signal(syscall.SIGHUP)
	mesh.Eventually(t, "the renewed certificate", func() bool { return ca.offers(server.address, renewed) })
	awaitHealthy(t, controller, 1)
	controller.AwaitAgent("web")

	t.Log("a controller with the right CA and a wrong secret is no agent either")
	stranger := newMember(t, newSecret(), ca.trusted(), "bus_urls: "+server.address)
	stranger.Run("controller").Expect(t, 1, "does not know the keys")
	if keys := controller.Must("key"); strings.Contains(keys, nameOf(t, stranger.Node)) {
		t.Errorf("it has a key:\n%s", keys)
	}
}

func TestBadCertificatesStopTheStart(t *testing.T) {
	t.Parallel()
	ca := newAuthority(t)
	start := func(settings ...string) mesh.Result { return mesh.NewController(t, settings...).Run("controller") }
	ca.issue("127.0.0.1", 80*day)
	start(ca.served()).Expect(t, 1, "tls_cert needs tls_ca")
	start(ca.served(), newAuthority(t).trusted()).Expect(t, 1, "does not verify against tls_ca")
	start(ca.served(), ca.trusted(), "advertise_addresses: 127.0.0.2").Expect(t, 1, "does not cover advertise_addresses")
	ca.issue("127.0.0.2", 80*day)
	start(ca.served(), ca.trusted()).Expect(t, 1, "not valid for 127.0.0.1")
	ca.issue("127.0.0.1", -day)
	start(ca.served(), ca.trusted()).Expect(t, 1, "expired")
}
