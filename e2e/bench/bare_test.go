package bench

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

// bareTLS serves both ends, with the kind of certificate that a mesh has.
func bareTLS(secret string) (*tls.Config, error) {
	authority := trust.Secret(secret).ClientAuthority()
	certificate, err := authority.Issue(nil)
	roots := x509.NewCertPool()
	roots.AddCert(authority.Certificate)
	return &tls.Config{
		Certificates: []tls.Certificate{certificate}, RootCAs: roots, ServerName: trust.ServerName,
		MinVersion: tls.VersionTLS12, SessionTicketsDisabled: true,
	}, err
}

func portOf(address string) int {
	_, text, _ := net.SplitHostPort(address)
	port, _ := strconv.Atoi(text)
	return port
}

// runBareServer takes a secret and an address; in a cluster also its own route address, and then the others'.
func runBareServer(args []string) error {
	config, err := bareTLS(args[0])
	if err != nil {
		return err
	}

	waitLimit := mesh.WaitLimit.Seconds()
	options := &natsd.Options{Host: "127.0.0.1", Port: portOf(args[1]), TLSConfig: config, TLSTimeout: waitLimit, NoSigs: true}
	peers := args[min(3, len(args)):]
	if len(peers) > 0 {
		options.Cluster = natsd.ClusterOpts{Name: "bare", Host: options.Host, Port: portOf(args[2]), TLSConfig: config, TLSTimeout: waitLimit}
		options.Routes = natsd.RoutesFromStr("nats://" + strings.Join(peers, ",nats://"))
	}

	server, err := natsd.NewServer(options)
	if err != nil {
		return err
	}
	server.Start()
	if !server.ReadyForConnections(mesh.WaitLimit) {
		return errors.New("the server does not listen")
	}

	for server.NumRemotes() < len(peers) {
		time.Sleep(10 * time.Millisecond)
	}

	fmt.Print(joined)
	server.WaitForShutdown()
	return errors.New("the server has ended")
}

func dialBare(address string, config *tls.Config) (*nats.Conn, error) {
	return nats.Connect("tls://"+address, nats.Secure(config), nats.Timeout(mesh.WaitLimit), nats.NoReconnect())
}

// runBareClients takes a secret, a share, and the servers' addresses. Each client answers requests on its own subject.
func runBareClients(args []string) error {
	config, err := bareTLS(args[0])
	own, unreadable := parseShare(args[1])
	if err = errors.Join(err, unreadable); err != nil {
		return err
	}

	addresses := args[2:]
	var dialling errgroup.Group
	dialling.SetLimit(enrolling)
	for number := own.first; number < own.first+own.count; number++ {
		dialling.Go(func() error {
			conn, err := dialBare(addresses[number%len(addresses)], config)
			if err != nil {
				return err
			}

			_, err = conn.Subscribe(agentID(number), func(request *nats.Msg) { _ = request.Respond([]byte("true")) })
			if err = errors.Join(err, conn.Flush()); err == nil {
				fmt.Print(joined)
			}
			return err
		})
	}

	if err := dialling.Wait(); err != nil {
		return err
	}
	select {}
}

// floor is what NATS takes over TLS with no authentication, no permissions and no store.
type floor struct {
	// handshakes is the time to make all connections, and requests that for one request and reply on each.
	handshakes, requests time.Duration
}

// measureFloor leaves nothing running.
func measureFloor(b *testing.B, servers, clients int) (f floor) {
	b.Helper()
	home, secret := mesh.NewAgent(b, "bare"), string(trust.NewSecret())
	var addresses, routes []string
	for range servers {
		addresses, routes = append(addresses, mesh.Loopback(mesh.FreePort(b))), append(routes, mesh.Loopback(mesh.FreePort(b)))
	}
	var running []*mesh.Process
	defer func() {
		for _, p := range running {
			p.Kill()
		}
	}()
	for i, address := range addresses {
		args := append([]string{secret, address}, routes[i:]...)
		running = append(running, play(b, home, "bare-server", append(args, routes[:i]...)...))
	}
	awaitJoined(b, running, servers)
	began := time.Now()
	for _, part := range sharesOf(0, clients) {
		running = append(running, play(b, home, "bare-clients", append([]string{secret, part.String()}, addresses...)...))
	}
	awaitJoined(b, running, servers+clients)
	f.handshakes = time.Since(began)

	config, err := bareTLS(secret)
	if err != nil {
		b.Fatal(err)
	}
	conn, err := dialBare(addresses[0], config)
	if err != nil {
		b.Fatal(err)
	}
	defer conn.Close()
	f.requests = medianTime(func() {
		if err := askAll(conn, clients); err != nil {
			b.Fatal(err)
		}
	})
	return f
}

func askAll(conn *nats.Conn, clients int) error {
	replies, err := conn.SubscribeSync(conn.NewInbox())
	for number := 0; number < clients && err == nil; number++ {
		err = conn.PublishRequest(agentID(number), replies.Subject, []byte("test.ping"))
	}
	for left := clients; left > 0 && err == nil; left-- {
		_, err = replies.NextMsg(mesh.WaitLimit)
	}
	return errors.Join(err, replies.Unsubscribe())
}
