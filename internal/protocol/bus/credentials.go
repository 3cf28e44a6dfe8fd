package bus

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/brinemesh/brine/internal/lang/textfile"
)

// CredentialsFile is the file in a controller's data_dir that holds the admin's Credentials.
const CredentialsFile = "admin.json"

// Credentials say where a mesh is, how to know it, and who the client is.
type Credentials struct {
	// Addresses are tried in order, as host:port.
	Addresses []string `json:"addresses"`
	// Authorities holds CA certificates in PEM.
	Authorities string `json:"authorities"`
	// ServerName, if set, is expected in the certificate instead of the host.
	ServerName string `json:"server_name,omitempty"`
	// Seeds are nkey seeds, tried in order. There are several while a secret is rotated.
	Seeds []string `json:"seeds,omitempty"`
	// User is the name to which the seed was issued, and Admin is set for that role.
	// Both are empty for the controller's own.
	User  string `json:"user,omitempty"`
	Admin bool   `json:"admin,omitempty"`
	// Login, if not nil, takes the place of a seed.
	Login *Login `json:"login,omitempty"`
}

// ReadCredentials reads the file at path.
func ReadCredentials(path string) (Credentials, error) {
	var credentials Credentials
	data, err := os.ReadFile(path)
	if err != nil {
		return credentials, err
	}

	text, err := textfile.Decode(data)
	if err == nil {
		err = DecodeJSON([]byte(text), &credentials)
	}
	if err != nil {
		return credentials, fmt.Errorf("%s: %w", path, err)
	}
	return credentials, nil
}

// admissionTimeout lets a controller ask a directory for a login's password.
const admissionTimeout = 15 * time.Second

// Control connects as whoever the credentials are.
func (c Credentials) Control(ctx context.Context) (*Control, error) {
	name, token := c.User, UserToken(c.User)
	if c.Login != nil {
		// The callout wants proof of a key from every client, so a login brings one for this connection alone.
		key, err := nkeys.CreateUser()
		if err != nil {
			return nil, err
		}
		seed, _ := key.Seed() // a new key has one
		c.Seeds = []string{string(seed)}
		name, token = string(SessionCaller(c.Login.Token)), c.Login.connectToken()
	}

	var options []nats.Option
	if name != "" {
		options = []nats.Option{nats.Token(token), nats.CustomInboxPrefix(UserInbox(name)), nats.Timeout(admissionTimeout)}
	}

	conn, err := c.dialWithRetry(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("no controller is in reach: %w", err)
	}

	control := &Control{Conn: conn}
	if name == "" || c.Admin {
		control, err = NewControl(conn)
		if err != nil {
			conn.Close()
			return nil, err
		}
	}
	if name != "" {
		control.user = &AgentLink{subjectPrefixes: userPrefixes, conn: conn, id: name}
	}
	return control, nil
}

// dialWithRetry makes a command's first connection. It tries again, for up to controlTimeout,
// while some server is there but silent, as one is that stalls. If none listens, it fails at once.
func (c Credentials) dialWithRetry(ctx context.Context, options []nats.Option) (*nats.Conn, error) {
	giveUp := time.Now().Add(controlTimeout)
	for timeout := StoreTimeout; ; timeout += time.Second {
		began := time.Now()
		conn, err := c.Dial(ctx, "client", append([]nats.Option{nats.Timeout(timeout)}, options...)...)

		// The error is only the last address's, so the time tells whether any was silent.
		silent := time.Since(began) >= timeout && !errors.Is(err, nats.ErrAuthorization)
		if err == nil || !silent || ctx.Err() != nil || time.Until(giveUp) < StoreTimeout {
			return conn, err
		}
	}
}

// Dial connects to the first address that answers. The connection then moves
// between the addresses for ever, and notices a silent server in a few seconds.
func (c Credentials) Dial(ctx context.Context, name string, options ...nats.Option) (*nats.Conn, error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(c.Authorities)) || len(c.Addresses) == 0 || len(c.Seeds) == 0 {
		return nil, errors.New("the credentials lack a CA certificate, an address or a seed")
	}

	// While a secret is rotated, a server may know only one of the seeds.
	var err error
	for _, seed := range c.Seeds {
		var conn *nats.Conn
		conn, err = c.dial(ctx, name, seed, roots, options)
		if !errors.Is(err, nats.ErrAuthorization) {
			return conn, err
		}
	}
	return nil, err
}

func (c Credentials) dial(
	ctx context.Context, name, seed string, roots *x509.CertPool, options []nats.Option,
) (*nats.Conn, error) {
	key, err := nkeys.FromSeed([]byte(seed))
	if err != nil {
		return nil, fmt.Errorf("seed: %w", err)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}

	conn, err := connect("tls://"+strings.Join(c.Addresses, ",tls://"), name, key, append([]nats.Option{
		nats.DontRandomize(), nats.IgnoreDiscoveredServers(),
		nats.Secure(&tls.Config{RootCAs: roots, ServerName: c.ServerName, MinVersion: tls.VersionTLS12}),
		nats.Timeout(StoreTimeout), nats.PingInterval(time.Second), nats.MaxPingsOutstanding(3),
	}, options...)...)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", strings.Join(c.Addresses, ", "), err)
	}
	return conn, nil
}

// DialInProcess connects to an embedded server.
func DialInProcess(server nats.InProcessConnProvider, name string, key nkeys.KeyPair) (*nats.Conn, error) {
	return connect("", name, key, nats.InProcessServer(server), nats.IgnoreDiscoveredServers(), nats.Timeout(time.Minute))
}

func connect(urls, name string, key nkeys.KeyPair, options ...nats.Option) (*nats.Conn, error) {
	public, err := key.PublicKey()
	if err != nil {
		return nil, err
	}

	return nats.Connect(urls, append([]nats.Option{
		// No agent id has a slash, so a key that the server does not know is never enrolled as an agent's.
		nats.Name("brine/" + name), nats.Nkey(public, key.Sign),
		nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(), nats.ReconnectWait(100 * time.Millisecond),
		nats.ReconnectJitter(0, 100*time.Millisecond),
		// What was not sent when the link broke is asked again, never sent late.
		nats.ReconnectBufSize(-1), nats.SyncQueueLen(4 * fetchMessages),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}, options...)...)
}
