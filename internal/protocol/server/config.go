// Package server renders the configuration of a mesh's NATS servers, and runs
// one inside a controller. Embedded and external servers use the same text.
package server

import (
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

// AuthTimeoutSeconds is how long a server waits for the callout.
const AuthTimeoutSeconds = 15

// Config describes one server.
type Config struct {
	Name     string
	Host     string
	Port     int
	StoreDir string
	// Mesh is the id that an embedded server's store last belonged to, if that is known.
	Mesh string
	// Secrets are all trusted; the first signs.
	Secrets []trust.Secret
	// Routes are the other servers' route addresses, as host:port. A lone server has none.
	Routes      []string
	ClusterPort int
	// Private keeps an embedded server from listening: only this process can reach it.
	Private bool
	// Files is where an external server finds its certificates. An embedded one has them in memory.
	Files *Files
}

// Files are the paths of certificates and keys in PEM.
type Files struct {
	Cert, Key                    string
	RouteCert, RouteKey, RouteCA string
}

var accounts = []struct {
	name  string
	roles []trust.Role
}{
	{bus.AccountAuth, []trust.Role{trust.RoleCallout}},
	{bus.AccountStore, []trust.Role{trust.RoleStore, trust.RoleAdmin}},
	{bus.AccountAgents, []trust.Role{trust.RoleAgents}},
	{bus.AccountUsers, []trust.Role{trust.RoleUsers}},
	{bus.AccountSystem, []trust.Role{trust.RoleSystem}},
}

// quote writes a string so that the configuration parser takes it literally.
func quote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text) + `"`
}

// Text returns the configuration file. It holds public keys only.
func (c Config) Text() string {
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }

	line("server_name: %s", quote(c.Name))
	line("host: %s\nport: %d", quote(c.Host), c.Port)
	line("max_connections: 1000000\nmax_control_line: 16384\nping_interval: 20s")
	// Left alone, the limit would be set for good from the space that is free at the start.
	line("jetstream {\n  store_dir: %s\n  sync_interval: always\n  max_file_store: %d\n}", quote(c.StoreDir), int64(1)<<50)
	if c.Files != nil {
		line("tls {\n  cert_file: %s\n  key_file: %s\n  timeout: 10\n}", quote(c.Files.Cert), quote(c.Files.Key))
	}

	var everyone []string
	line("accounts {")
	for _, account := range accounts {
		line("  %s {", account.name)
		if account.name == bus.AccountStore {
			line("    jetstream: enabled")
		}

		line("    users: [")
		for _, secret := range c.Secrets {
			for _, role := range account.roles {
				key := trust.Public(secret.User(role))
				everyone = append(everyone, key)
				line("      {nkey: %s}  # %s", key, role)
			}
		}
		line("    ]\n  }")
	}

	line("}\nsystem_account: %s", bus.AccountSystem)
	line("authorization {\n  timeout: %d\n  auth_callout {", AuthTimeoutSeconds)
	line("    issuer: %s\n    account: %s", trust.Public(c.Secrets[0].Issuer()), bus.AccountAuth)
	line("    auth_users: [\n      %s\n    ]\n  }\n}", strings.Join(everyone, "\n      "))

	if len(c.Routes) > 0 {
		line("cluster {\n  name: brine\n  listen: %s", quote(net.JoinHostPort(c.Host, strconv.Itoa(c.ClusterPort))))
		// A frozen server takes its share of requests until pings show it up.
		line("  ping_interval: 2s\n  no_advertise: true\n  routes: [")
		for _, route := range c.Routes {
			line("    %s", quote("nats://"+route))
		}

		line("  ]")
		if c.Files != nil {
			line("  tls {\n    cert_file: %s\n    key_file: %s\n    ca_file: %s\n    timeout: 10\n  }",
				quote(c.Files.RouteCert), quote(c.Files.RouteKey), quote(c.Files.RouteCA))
		}
		line("}")
	}
	return text.String()
}
