//go:build !unix || darwin

package httpclient

import "crypto/x509"

// systemRoots returns nil, with which package x509 asks the system at each check.
func systemRoots() (*x509.CertPool, error) { return nil, nil }
