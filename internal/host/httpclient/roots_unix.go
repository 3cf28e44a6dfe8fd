//go:build unix && !darwin

package httpclient

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Where the distributions keep their authorities: in the first of these bundles that exists, and in these folders.
var (
	systemBundles = []string{
		"/etc/ssl/certs/ca-certificates.crt",
		"/etc/pki/tls/certs/ca-bundle.crt",
		"/etc/ssl/ca-bundle.pem",
		"/etc/pki/tls/cacert.pem",
		"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
		"/usr/local/etc/ssl/cert.pem",
		"/etc/ssl/cert.pem",
		"/usr/local/share/certs/ca-root-nss.crt",
	}
	systemFolders = []string{"/etc/ssl/certs", "/etc/pki/tls/certs", "/usr/local/share/certs"}
)

// systemRoots reads the system's authorities afresh. Package x509 reads them once for each process, and so would miss
// one that an earlier state has added or removed. SSL_CERT_FILE and SSL_CERT_DIR count as they do there.
func systemRoots() (*x509.CertPool, error) {
	bundles, folders := systemBundles, systemFolders
	if file := os.Getenv("SSL_CERT_FILE"); file != "" {
		bundles = []string{file}
	}
	if list := os.Getenv("SSL_CERT_DIR"); list != "" {
		folders = filepath.SplitList(list)
	}

	roots := rootSet{pool: x509.NewCertPool(), seen: map[string]bool{}}
	for _, bundle := range bundles {
		if roots.addFile(bundle) {
			break
		}
	}
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder) // each system has only some of them
		for _, entry := range entries {
			roots.addFile(filepath.Join(folder, entry.Name()))
		}
	}

	// A file that cannot be read only explains a failure if nothing else could be.
	if len(roots.seen) == 0 && roots.firstErr != nil {
		return nil, roots.firstErr
	}
	return roots.pool, nil
}

// rootSet parses each certificate once, though the bundle and the folders hold most of them several times.
type rootSet struct {
	pool     *x509.CertPool
	seen     map[string]bool
	firstErr error
}

// addFile reports whether the file could be read.
func (s *rootSet) addFile(path string) bool {
	text, err := os.ReadFile(path)
	if err != nil && s.firstErr == nil && !errors.Is(err, fs.ErrNotExist) {
		s.firstErr = err
	}

	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" || s.seen[string(block.Bytes)] {
			continue
		}
		s.seen[string(block.Bytes)] = true

		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			s.pool.AddCert(certificate)
		}
	}
	return err == nil
}
