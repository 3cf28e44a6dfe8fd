package node

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/host/atomicfile"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/server"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

// ExternalConfig returns the configuration of the server at one of bus_urls,
// by default the first, and writes its certificates and keys into tlsDir.
func ExternalConfig(settings *config.Controller, address, tlsDir, storeDir string) (string, error) {
	secrets, err := Secrets(settings)
	if err != nil {
		return "", err
	}

	servers, err := hostPorts("bus_urls", settings.BusURLs, settings.Port)
	if err != nil || len(servers) == 0 {
		return "", cmp.Or(err, errors.New("set bus_urls to the addresses of the NATS servers first"))
	}
	address, err = bus.HostPort(cmp.Or(address, servers[0]), settings.Port)
	if err != nil {
		return "", err
	}

	index := slices.Index(servers, address)
	if index < 0 {
		return "", fmt.Errorf("%s is not in bus_urls, which has %s", address, strings.Join(servers, ", "))
	}

	host, port, _ := net.SplitHostPort(address)
	name := "nats-" + strings.NewReplacer(".", "-", ":", "-").Replace(host) + "-" + port
	config := server.Config{
		Name: name, Host: "0.0.0.0", Secrets: secrets, StoreDir: cmp.Or(storeDir, "/var/lib/nats/"+name),
	}
	config.Port, _ = strconv.Atoi(port)
	if ip := net.ParseIP(host); ip.IsLoopback() || host == "localhost" {
		config.Host = host
	}
	config.Routes, config.ClusterPort, err = externalRoutes(settings, servers, index)
	if err != nil {
		return "", err
	}

	tlsDir, err = filepath.Abs(cmp.Or(tlsDir, filepath.Join(settings.DataDir, name)))
	if err != nil {
		return "", err
	}
	config.Files, err = writeCertificates(settings, secrets, host, tlsDir)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("# The NATS server at %s. Copy %s to the same place on its machine.\n%s", address, tlsDir,
		config.Text()), nil
}

// externalRoutes gives each server cluster_port, counting up where several share a host.
func externalRoutes(
	settings *config.Controller, servers []string, index int,
) (routes []string, ownPort int, err error) {
	if len(servers) == 2 {
		return nil, 0, errors.New("bus_urls names two servers, which is refused: " +
			"a write needs a majority, so losing either would stop both")
	}

	next := map[string]int{}
	for i, host := range hostsOf(servers) {
		port := settings.ClusterPort + next[host]
		next[host]++
		if i == index {
			ownPort = port
		} else {
			routes = append(routes, net.JoinHostPort(host, strconv.Itoa(port)))
		}
	}
	return routes, ownPort, nil
}

func writeCertificates(settings *config.Controller, secrets []trust.Secret, host, dir string) (*server.Files, error) {
	files := &server.Files{
		Cert: filepath.Join(dir, "server.pem"), Key: filepath.Join(dir, "server.key"),
		RouteCert: filepath.Join(dir, "route.pem"), RouteKey: filepath.Join(dir, "route.key"),
		RouteCA: filepath.Join(dir, "route-ca.pem"),
	}

	forClients, err := clientCertificate(settings, secrets[0], host)
	if err != nil {
		return nil, err
	}

	forRoutes, err := secrets[0].RouteAuthority().Issue([]string{host})
	err = cmp.Or(err, os.MkdirAll(dir, 0o700))
	if err != nil {
		return nil, err
	}

	var routeCAs []byte
	for _, secret := range secrets {
		routeCAs = append(routeCAs, trust.PEM(secret.RouteAuthority().Certificate.Raw)...)
	}

	return files, errors.Join(
		writePair(forClients, files.Cert, files.Key), writePair(&forRoutes, files.RouteCert, files.RouteKey),
		atomicfile.Write(files.RouteCA, routeCAs, 0o600))
}

func clientCertificate(settings *config.Controller, secret trust.Secret, host string) (*tls.Certificate, error) {
	if settings.TLSCert == "" {
		issued, err := secret.ClientAuthority().Issue([]string{host})
		return &issued, err
	}

	authorities, err := trust.ReadAuthorities(settings.TLSCA)
	if err != nil {
		return nil, fmt.Errorf("tls_ca: %w", err)
	}

	certificate, err := loadUserCertificate(settings, authorities)
	if err == nil {
		err = certificate.Leaf.VerifyHostname(host)
	}
	return certificate, err
}

func writePair(certificate *tls.Certificate, certPath, keyPath string) error {
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	if err != nil {
		return err
	}
	return errors.Join(
		atomicfile.Write(keyPath, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600),
		atomicfile.Write(certPath, trust.PEM(certificate.Certificate...), 0o600))
}
