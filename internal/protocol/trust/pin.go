package trust

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// Fingerprint returns the SHA-256 of a key, as pairs of digits between colons.
func Fingerprint(key []byte) string {
	return strings.ReplaceAll(fmt.Sprintf("% x", sha256.Sum256(key)), " ", ":")
}

// Pin returns the fingerprint of a certificate's key.
func Pin(certificate *x509.Certificate) string {
	return Fingerprint(certificate.RawSubjectPublicKeyInfo)
}

// ParsePin accepts a fingerprint in either case, with or without its colons.
func ParsePin(text string) (string, error) {
	sum, err := hex.DecodeString(strings.ReplaceAll(strings.TrimSpace(text), ":", ""))
	if err != nil || len(sum) != sha256.Size {
		return "", fmt.Errorf("%q is not a SHA-256 fingerprint", text)
	}
	return strings.ReplaceAll(fmt.Sprintf("% x", sum), " ", ":"), nil
}

// Anchors are what an agent trusts.
type Anchors struct {
	// Pins are fingerprints of CA keys, which a server's chain must include.
	Pins  []string
	Roots []*x509.Certificate
}

// Empty reports whether nothing is trusted yet.
func (a Anchors) Empty() bool { return len(a.Pins) == 0 && len(a.Roots) == 0 }

// UntrustedError reports a server whose chain leads to no anchor.
type UntrustedError struct {
	// Pin is that of the last certificate in the server's chain.
	Pin    string
	Reason error
}

func (e *UntrustedError) Error() string {
	return fmt.Sprintf("the server is not trusted (its CA key is %s): %v", e.Pin, e.Reason)
}

// ClientConfig verifies the server at host against the anchors. If they are
// empty it trusts the server's own CA, and reports that to firstUse.
func (a Anchors) ClientConfig(host string, firstUse func(pin string)) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		// The standard check cannot start from a pin; VerifyConnection replaces it.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			chain := state.PeerCertificates
			anchors, pin := a, Pin(chain[len(chain)-1])
			if a.Empty() {
				anchors.Pins = []string{pin}
			}
			if err := anchors.verify(chain, host); err != nil {
				return &UntrustedError{pin, err}
			}
			if a.Empty() {
				firstUse(pin)
			}
			return nil
		},
	}
}

func (a Anchors) verify(chain []*x509.Certificate, host string) error {
	options := x509.VerifyOptions{DNSName: host, Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}

	// A certificate that brine issued is good for any address. A site's own must name the host.
	if slices.Contains(chain[0].DNSNames, ServerName) {
		options.DNSName = ServerName
	}

	for _, root := range a.Roots {
		options.Roots.AddCert(root)
	}

	for _, certificate := range chain {
		if slices.Contains(a.Pins, Pin(certificate)) {
			options.Roots.AddCert(certificate)
		} else {
			options.Intermediates.AddCert(certificate)
		}
	}

	_, err := chain[0].Verify(options)
	return err
}
