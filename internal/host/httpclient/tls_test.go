package httpclient

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// leaf describes a server's certificate.
type leaf struct {
	commonName string
	names      []string
	// permitted holds the name constraints of its authority.
	permitted []string
	expired   bool
}

// serveTLS starts a server, and returns its URL and a file with its authority.
func serveTLS(t *testing.T, l leaf) (address, bundle string) {
	public, private, _ := ed25519.GenerateKey(nil)
	end := time.Now().Add(time.Hour)
	authority := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "authority"}, NotAfter: end,
		IsCA: true, BasicConstraintsValid: true, PermittedDNSDomains: l.permitted,
	}
	signed := must(x509.CreateCertificate(rand.Reader, authority, authority, public, private))
	bundle = filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), 0o600); err != nil {
		t.Fatal(err)
	}

	if l.expired {
		end = time.Now().Add(-time.Hour)
	}
	own := &x509.Certificate{
		SerialNumber: big.NewInt(2), Subject: pkix.Name{CommonName: l.commonName}, DNSNames: l.names, NotAfter: end,
	}
	signed = must(x509.CreateCertificate(rand.Reader, own, authority, public, private))

	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "hello")
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{signed}, PrivateKey: private}}}
	server.StartTLS()
	return serve(t, server), bundle
}

func TestCertificates(t *testing.T) {
	for name, test := range map[string]struct {
		leaf        leaf
		host, fault string
	}{
		"listed name":           {leaf{commonName: "x", names: []string{"localhost"}}, "localhost", ""},
		"common name":           {leaf{commonName: "localhost"}, "localhost", ""},
		"common address":        {leaf{commonName: "127.0.0.1"}, "127.0.0.1", ""},
		"another common name":   {leaf{commonName: "other.test"}, "localhost", "not localhost"},
		"a name for an address": {leaf{commonName: "localhost"}, "127.0.0.1", "cannot validate"},
		"a list hides the name": {leaf{commonName: "localhost", names: []string{"other.test"}}, "localhost", "not localhost"},
		"constrained authority": {leaf{commonName: "localhost", permitted: []string{"test"}}, "localhost", "not permitted"},
		"expired":               {leaf{commonName: "localhost", expired: true}, "localhost", "expired"},
	} {
		address, bundle := serveTLS(t, test.leaf)

		_, err := get(Options{TLS: TLS{CABundle: bundle}}, strings.Replace(address, "127.0.0.1", test.host, 1), nil)
		if (err == nil) != (test.fault == "") || err != nil && !strings.Contains(err.Error(), test.fault) {
			t.Errorf("%s gave %v, want %q", name, err, test.fault)
		}
	}
}

func TestOnlyTheBundleIsTrusted(t *testing.T) {
	address, _ := serveTLS(t, leaf{commonName: "127.0.0.1"})
	_, another := serveTLS(t, leaf{commonName: "127.0.0.1"})

	_, err := get(must(FromSettings(settings("ca_bundle: "+another))), address, nil)
	if err == nil || !strings.Contains(err.Error(), "unknown authority") {
		t.Errorf("got %v", err)
	}
}

func TestClientNamesItselfWithCert(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	own := &x509.Certificate{SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "web1"}}
	signed := must(x509.CreateCertificate(rand.Reader, own, own, public, private))
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))})
	t.Chdir(t.TempDir())
	for name, content := range map[string][]byte{"crt": certificate, "key": key, "both": slices.Concat(key, certificate)} {
		if err := os.WriteFile(name, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}

	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	address := serve(t, server)

	for setting, accepted := range map[string]bool{"[crt, key]": true, "both": true, "crt": false, "null": false} {
		options := must(FromSettings(settings("cert: " + setting)))
		options.TLS.Insecure = true
		if _, err := get(options, address, nil); (err == nil) != accepted {
			t.Errorf("cert: %s gave %v", setting, err)
		}
	}
}
