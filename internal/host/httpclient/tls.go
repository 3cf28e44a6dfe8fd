package httpclient

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"net"
	"os"
	"slices"
)

var subjectAltName = asn1.ObjectIdentifier{2, 5, 29, 17}

// TLS says whom a client trusts, and how it names itself. Its files are read at each connection.
type TLS struct {
	// CABundle is a PEM file of the only authorities to trust. Empty means the system's.
	CABundle string
	// Insecure accepts any certificate.
	Insecure bool
	// Cert names the client's certificate and its key, in two files or in one.
	Cert []string
}

// Config returns the configuration of a connection to host.
func (t TLS) Config(host string) (*tls.Config, error) {
	config := &tls.Config{
		ServerName:         host,
		InsecureSkipVerify: true,                        //nolint:gosec // VerifyConnection does the check
		Renegotiation:      tls.RenegotiateOnceAsClient, // how some servers ask for a client's certificate
	}

	if len(t.Cert) > 0 {
		certificate, err := tls.LoadX509KeyPair(t.Cert[0], t.Cert[len(t.Cert)-1])
		if err != nil {
			return nil, fmt.Errorf("cert: %v", err) //nolint:errorlint // it must not read as a missing page
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	if t.Insecure {
		return config, nil
	}

	roots, err := t.roots()
	if err != nil {
		return nil, fmt.Errorf("%s: %v", t.rootsName(), err) //nolint:errorlint // it must not read as a missing page
	}
	config.VerifyConnection = func(state tls.ConnectionState) error {
		return verify(state.PeerCertificates, host, roots)
	}
	return config, nil
}

func (t TLS) rootsName() string {
	if t.CABundle == "" {
		return "read the system's authorities"
	}
	return "ca_bundle"
}

func (t TLS) roots() (*x509.CertPool, error) {
	if t.CABundle == "" {
		return systemRoots()
	}

	bundle, err := os.ReadFile(t.CABundle)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(bundle) {
		return nil, fmt.Errorf("%s holds no PEM certificate", t.CABundle)
	}
	return roots, nil
}

func verify(chain []*x509.Certificate, host string, roots *x509.CertPool) error {
	options := x509.VerifyOptions{DNSName: host, Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}

	if _, err := withCommonName(chain[0]).Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

// withCommonName lets the common name stand for the host of a certificate that lists no hosts, as OpenSSL does.
// The name is then checked like any other, also against the name constraints of its authorities.
func withCommonName(leaf *x509.Certificate) *x509.Certificate {
	name := leaf.Subject.CommonName
	if name == "" || len(leaf.DNSNames)+len(leaf.IPAddresses) > 0 {
		return leaf
	}

	named := *leaf
	named.Extensions = append(slices.Clone(leaf.Extensions), pkix.Extension{Id: subjectAltName})
	if address := net.ParseIP(name); address == nil {
		named.DNSNames = []string{name}
	} else if short := address.To4(); short != nil {
		named.IPAddresses = []net.IP{short}
	} else {
		named.IPAddresses = []net.IP{address}
	}
	return &named
}
