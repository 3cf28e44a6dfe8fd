package node

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

const (
	// rereadEvery is how soon a renewed tls_cert is in use.
	rereadEvery = time.Second
	// expiryWarning is how long before its end a user's certificate makes the mesh count as degraded.
	// A short-lived one, which is renewed by machine, gets a quarter of its life.
	expiryWarning = 14 * 24 * time.Hour
)

// userCertificate is tls_cert, which the user renews and brine reads again.
type userCertificate struct {
	settings    *config.Controller
	authorities []*x509.Certificate

	mu      sync.Mutex
	current *tls.Certificate
	read    time.Time
	// failure is why the files could not be read last time.
	failure error
}

// loadUserCertificate returns the certificate with its CA at the end of its chain, where agents look for their pin.
func loadUserCertificate(settings *config.Controller, authorities []*x509.Certificate) (*tls.Certificate, error) {
	if len(authorities) == 0 {
		return nil, errors.New("tls_cert needs tls_ca, the CA that agents are to trust")
	}

	certificate, err := tls.LoadX509KeyPair(settings.TLSCert, settings.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("tls_cert and tls_key: %w", err)
	}

	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
	for _, authority := range authorities {
		options.Roots.AddCert(authority)
	}

	options.Intermediates.AppendCertsFromPEM(trust.PEM(certificate.Certificate[1:]...))
	chains, err := certificate.Leaf.Verify(options)
	if err != nil {
		return nil, fmt.Errorf("tls_cert does not verify against tls_ca: %w", err)
	}

	root := chains[0][len(chains[0])-1].Raw
	if !slices.ContainsFunc(certificate.Certificate, func(der []byte) bool { return bytes.Equal(der, root) }) {
		certificate.Certificate = append(certificate.Certificate, root)
	}
	return &certificate, nil
}

// get keeps the last good certificate while the files are bad, as they are in the middle of a renewal.
func (u *userCertificate) get() (*tls.Certificate, error) {
	u.mu.Lock()
	defer u.mu.Unlock()

	if time.Since(u.read) > rereadEvery {
		var fresh *tls.Certificate
		fresh, u.failure = loadUserCertificate(u.settings, u.authorities)
		if fresh != nil {
			u.current = fresh
		}
		u.read = time.Now()
	}
	return u.current, u.failure
}

func expiryProblem(what string, certificate *x509.Certificate) []string {
	left, verb := time.Until(certificate.NotAfter), "expires"
	if left > min(expiryWarning, certificate.NotAfter.Sub(certificate.NotBefore)/4) {
		return nil
	}
	if left < 0 {
		verb = "expired"
	}
	return []string{fmt.Sprintf("%s %s on %s: renew it", what, verb, certificate.NotAfter.Format(time.DateOnly))}
}

// CertificateProblems says which of the user's own certificates need attention.
func (n *Node) CertificateProblems() (problems []string) {
	for _, authority := range n.userAuthorities {
		problems = append(problems, expiryProblem("a certificate in tls_ca", authority)...)
	}

	if n.userCertificate != nil {
		certificate, err := n.userCertificate.get()
		problems = append(problems, expiryProblem("tls_cert", certificate.Leaf)...)
		if err != nil {
			problems = append(problems, err.Error())
		}
	}
	if external := n.serverProblems.Load(); external != nil {
		problems = append(problems, *external...)
	}
	return problems
}

// CertificateEnds returns, for tls_ca and tls_cert if they are set, when the first certificate in use expires.
func (n *Node) CertificateEnds() map[string]time.Time {
	ends := map[string]time.Time{}
	if len(n.userAuthorities) > 0 {
		byEnd := func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }
		ends["tls_ca"] = slices.MinFunc(n.userAuthorities, byEnd).NotAfter
	}
	if n.userCertificate != nil {
		certificate, _ := n.userCertificate.get() // the last good one
		ends["tls_cert"] = certificate.Leaf.NotAfter
	}
	return ends
}

// certified returns those of the addresses that an agent can verify with
// tls_cert, or else the names in it. All of advertise_addresses must pass.
func (n *Node) certified(addresses []string, port int) (valid []string, _ error) {
	if n.userCertificate == nil {
		return addresses, nil
	}

	certificate, _ := n.userCertificate.get()
	for i, host := range hostsOf(addresses) {
		if err := certificate.Leaf.VerifyHostname(host); err == nil {
			valid = append(valid, addresses[i])
		} else if len(n.settings.AdvertiseAddresses) > 0 {
			return nil, fmt.Errorf("tls_cert does not cover advertise_addresses: %w", err)
		}
	}

	if len(valid) > 0 {
		return valid, nil
	}

	names := slices.DeleteFunc(slices.Clone(certificate.Leaf.DNSNames), func(name string) bool {
		return strings.HasPrefix(name, "*")
	})
	if len(names) == 0 {
		return nil, fmt.Errorf("tls_cert is not valid for %s: set advertise_addresses to a name that it covers",
			strings.Join(hostsOf(addresses), " or "))
	}
	return hostPorts("tls_cert", names, port)
}

// certificateChooser serves the user's certificate, if there is one, except to those who ask for brine's own by name.
func (n *Node) certificateChooser(hosts []string) (func(*tls.ClientHelloInfo) (*tls.Certificate, error), error) {
	own, err := n.Secrets[0].ClientAuthority().Issue(hosts)
	if err == nil && n.settings.TLSCert != "" {
		n.userCertificate = &userCertificate{settings: n.settings, authorities: n.userAuthorities}
		_, err = n.userCertificate.get()
	}

	return func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		if n.userCertificate == nil || hello.ServerName == trust.ServerName {
			return &own, nil
		}
		certificate, _ := n.userCertificate.get()
		return certificate, nil
	}, err
}
