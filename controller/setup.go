package controller

import (
	"github.com/brinemesh/brine/controller/internal/node"
)

// Secrets returns the cluster secrets that a controller uses, the one that signs first.
func Secrets(cfg Config) ([]string, error) {
	settings, err := cfg.load()
	if err != nil {
		return nil, err
	}

	secrets, err := node.Secrets(settings)
	texts := make([]string, len(secrets))
	for i, secret := range secrets {
		texts[i] = string(secret)
	}
	return texts, err
}

// ExternalServer names one NATS server of an external cluster. Every field has a default.
type ExternalServer struct {
	// Address is one of bus_urls.
	Address string
	// TLSDir is where its certificates are written here, and where it will read them.
	TLSDir string
	// StoreDir is where it will keep its data.
	StoreDir string
}

// NATSConfig writes a server's certificates, and returns its configuration file.
func NATSConfig(cfg Config, server ExternalServer) (string, error) {
	settings, err := cfg.load()
	if err != nil {
		return "", err
	}
	return node.ExternalConfig(settings, server.Address, server.TLSDir, server.StoreDir)
}
