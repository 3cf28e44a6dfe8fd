package trust

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"os"
	"time"
)

// ServerName is in every certificate that brine issues, so that a mesh can be
// reached by any name or address. No public CA can issue it.
const ServerName = "mesh.brine.invalid"

// Certificates are valid for all time. Whoever can read one's key can read the
// secret too, so expiry would protect nothing, and would let a wrong clock or a
// missed renewal cut a fleet off. Rotating the secret withdraws them.
var (
	notBefore = time.Date(1970, 1, 1, 0, 0, 0, 0, time.UTC)
	notAfter  = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
)

// Authority is a certificate authority.
type Authority struct {
	Certificate *x509.Certificate
	key         ed25519.PrivateKey
}

// ClientAuthority signs the certificates that agents and admins see.
func (s Secret) ClientAuthority() Authority { return s.authority("client CA") }

// RouteAuthority signs the certificates with which servers prove themselves to each other.
func (s Secret) RouteAuthority() Authority { return s.authority("route CA") }

func (s Secret) authority(purpose string) Authority {
	key := ed25519.NewKeyFromSeed(s.derive(purpose))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "brine " + purpose},
		NotBefore: notBefore, NotAfter: notAfter,
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	return Authority{must(x509.ParseCertificate(der)), key}
}

// Issue returns a new key with a certificate for ServerName and the hosts. Its chain ends in the CA.
func (a Authority) Issue(hosts []string) (tls.Certificate, error) {
	public, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return tls.Certificate{}, err
	}

	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: ServerName}, DNSNames: []string{ServerName},
		NotBefore: notBefore, NotAfter: notAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}

	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else if isHostName(host) {
			template.DNSNames = append(template.DNSNames, host)
		}
	}

	der, err := x509.CreateCertificate(rand.Reader, template, a.Certificate, public, a.key)
	return tls.Certificate{Certificate: [][]byte{der, a.Certificate.Raw}, PrivateKey: key}, err
}

func isHostName(host string) bool {
	for _, r := range host {
		if r > '~' || r <= ' ' || r == ':' {
			return false
		}
	}
	return host != ""
}

// PEM returns certificates, given in DER, as PEM.
func PEM(certificates ...[]byte) []byte {
	var text []byte
	for _, der := range certificates {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	return text
}

// parsePEM returns the certificates in a PEM text.
func parsePEM(text []byte) ([]*x509.Certificate, error) {
	var certificates []*x509.Certificate
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, err
		}
		certificates = append(certificates, certificate)
	}
	return certificates, nil
}

// ReadAuthorities returns the certificates in a PEM file, or none if path is empty.
func ReadAuthorities(path string) ([]*x509.Certificate, error) {
	if path == "" {
		return nil, nil
	}

	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}

	certificates, err := parsePEM(text)
	if err == nil && len(certificates) == 0 {
		err = fmt.Errorf("%s holds no certificate in PEM", path)
	}
	return certificates, err
}
