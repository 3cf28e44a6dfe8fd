package access

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-ldap/ldap/v3"
	"github.com/rs/zerolog"
	"golang.org/x/text/unicode/norm"

	"github.com/brinemesh/brine/internal/daemon/config"
)

// directory is the login "ldap". Each login has a connection of its own.
type directory struct {
	config.LDAP
	servers []*url.URL
	// roots is nil for the system's.
	roots *x509.CertPool
}

func ldapDirectory(settings *config.Controller, log zerolog.Logger) (checker, error) {
	options, warnings, err := settings.LDAP()
	for _, warning := range warnings {
		log.Warn().Msg(warning)
	}

	if err != nil {
		return nil, err
	}

	d := &directory{LDAP: options}
	if err := cmp.Or(d.validate(), d.readServers(), d.readRoots()); err != nil {
		return nil, err
	}

	inClear := func(server *url.URL) bool { return server.Scheme == "ldap" && !d.StartTLS }
	if d.NoVerify || slices.ContainsFunc(d.servers, inClear) {
		log.Warn().Msg("passwords go to the LDAP server without verified TLS")
	}
	return d.check, nil
}

// searches reports whether a user's DN is looked up, rather than made from the name.
func (d *directory) searches() bool { return d.BindPassword != "" || d.BindDN == "" }

func (d *directory) validate() error {
	switch {
	case d.TLS && d.StartTLS:
		return errors.New("auth.ldap.tls and auth.ldap.starttls cannot both be on")
	case d.Anonymous && d.MembershipOnly:
		return errors.New("auth.ldap.auth_by_group_membership_only with auth.ldap.anonymous is not supported: " +
			"it would check no password")
	case d.Scope > ldap.ScopeWholeSubtree:
		return errors.New("auth.ldap.scope must be 0, 1 or 2")
	case d.BindDN == "" && (!d.Anonymous || d.BindPassword != ""):
		return errors.New("it needs auth.ldap.binddn, or auth.ldap.anonymous with a filter")
	}

	templates := map[string]string{"binddn": d.BindDN}
	if d.searches() {
		templates = map[string]string{"filter": d.Filter}
	}
	if d.FreeIPA {
		templates["group_filter"] = d.GroupFilter
	}

	for name, template := range templates {
		// Without the name in it, one password would log in under every name.
		filled := fill(template, "a")
		lacksName := filled == template && name != "group_filter"
		if lacksName || strings.Contains(filled, "{{") || strings.Contains(filled, "{%") {
			return fmt.Errorf("auth.ldap.%s must hold {{ username }}, and no other template", name)
		}
		if _, err := ldap.CompileFilter(parenthesised(filled)); err != nil && name != "binddn" {
			return fmt.Errorf("auth.ldap.%s: %w", name, err)
		}
	}
	return nil
}

func fill(template, escapedName string) string {
	return strings.NewReplacer(
		"{{ username }}", escapedName, "{{username}}", escapedName,
		"{{ username}}", escapedName, "{{username }}", escapedName,
	).Replace(template)
}

func parenthesised(filter string) string {
	filter = strings.TrimSpace(filter)
	if strings.HasPrefix(filter, "(") {
		return filter
	}
	return "(" + filter + ")"
}

func (d *directory) readServers() error {
	addresses := strings.Fields(strings.ReplaceAll(d.URI, ",", " "))
	if len(addresses) == 0 {
		scheme, port := "ldap://", 389
		if d.TLS {
			scheme, port = "ldaps://", 636
		}
		addresses = []string{scheme + net.JoinHostPort(d.Server, strconv.Itoa(cmp.Or(d.Port, port)))}
	}

	for _, address := range addresses {
		server, err := url.Parse(address)
		if err != nil || server.Scheme != "ldap" && server.Scheme != "ldaps" || server.Host == "" || server.User != nil {
			return errors.New("auth.ldap.uri takes addresses such as ldaps://host or ldap://host:389")
		}
		if d.TLS && server.Scheme != "ldaps" {
			return errors.New("auth.ldap.tls is on, and auth.ldap.uri does not start with ldaps://")
		}
		d.servers = append(d.servers, server)
	}
	return nil
}

func (d *directory) readRoots() error {
	if d.CAFile == "" {
		return nil
	}
	text, err := os.ReadFile(d.CAFile)
	d.roots = x509.NewCertPool()
	if err != nil || !d.roots.AppendCertsFromPEM(text) {
		return fmt.Errorf("auth.ldap.ca_file: %w", cmp.Or(err, errors.New("it holds no certificate")))
	}
	return nil
}

// connect returns a connection to the first server that answers.
func (d *directory) connect() (*ldap.Conn, error) {
	var failures []error
	for _, server := range d.servers {
		secure := &tls.Config{
			ServerName: server.Hostname(), RootCAs: d.roots, InsecureSkipVerify: d.NoVerify, MinVersion: tls.VersionTLS12,
		}
		conn, err := d.dial(server, secure)
		if err == nil {
			return conn, nil
		}
		failures = append(failures, fmt.Errorf("%s: %w", server.Host, err))
	}
	return nil, errors.Join(failures...)
}

// dial gives the whole conversation one deadline, the handshakes included.
func (d *directory) dial(server *url.URL, secure *tls.Config) (*ldap.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), d.Timeout)
	defer cancel()

	isTLS, port := server.Scheme == "ldaps", ldap.DefaultLdapPort
	if isTLS {
		port = ldap.DefaultLdapsPort
	}

	socket, err := new(net.Dialer).
		DialContext(ctx, "tcp", net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), port)))
	if err != nil {
		return nil, err
	}

	deadline, _ := ctx.Deadline()
	err = socket.SetDeadline(deadline)
	if err == nil && isTLS {
		secured := tls.Client(socket, secure)
		socket, err = secured, secured.HandshakeContext(ctx)
	}

	conn := ldap.NewConn(socket, isTLS)
	conn.Start()
	conn.SetTimeout(d.Timeout)
	if err == nil && d.StartTLS && !isTLS {
		err = conn.StartTLS(secure)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// isPlainName refuses the other spellings that a directory takes for a name, and grants and blacklists
// would not: spare spaces, unseen characters, and variants of letters other than their case.
func isPlainName(user string) bool {
	unseen := func(r rune) bool {
		return !unicode.IsPrint(r) || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
	}

	return user == strings.Join(strings.Fields(user), " ") &&
		norm.NFKC.IsNormalString(user) &&
		strings.EqualFold(user, strings.ToLower(user)) &&
		!strings.ContainsFunc(user, unseen)
}

func (d *directory) check(_ context.Context, user, password string) ([]string, error) {
	if !isPlainName(user) {
		return nil, errWrongPassword
	}

	conn, err := d.connect()
	if err != nil {
		return nil, err
	}
	defer conn.Close()

	dn := fill(d.BindDN, ldap.EscapeDN(user))
	if d.searches() {
		dn, err = d.find(conn, user)
		if err != nil {
			return nil, err
		}
	}

	// An unknown user must look the same as a wrong password.
	err = conn.Bind(dn, password)
	if ldap.IsErrorAnyOf(err, ldap.LDAPResultInvalidCredentials, ldap.LDAPResultInvalidDNSyntax,
		ldap.LDAPResultNoSuchObject, ldap.LDAPResultInappropriateAuthentication) {
		return nil, errWrongPassword
	}
	if err == nil {
		err = d.bindToSearch(conn)
	}
	if err != nil {
		return nil, err
	}
	return d.groups(conn, user)
}

// bindToSearch changes to the account for searches, if there is one.
func (d *directory) bindToSearch(conn *ldap.Conn) error {
	if d.BindPassword == "" {
		return nil
	}
	if err := conn.Bind(d.BindDN, d.BindPassword); err != nil {
		return fmt.Errorf("bind as auth.ldap.binddn: %w", err)
	}
	return nil
}

func (d *directory) find(conn *ldap.Conn, user string) (dn string, err error) {
	if err := d.bindToSearch(conn); err != nil {
		return "", err
	}

	found, err := search(conn, d.BaseDN, d.Scope, fill(d.Filter, ldap.EscapeFilter(user)))
	switch {
	case err != nil:
		return "", err
	case len(found) == 0:
		return "", errWrongPassword
	case len(found) > 1:
		return "", fmt.Errorf("auth.ldap.filter finds %d entries for %q", len(found), user)
	}
	return found[0].DN, nil
}

func search(conn *ldap.Conn, base string, scope int, filter string, attributes ...string) ([]*ldap.Entry, error) {
	result, err := conn.Search(&ldap.SearchRequest{
		BaseDN: base, Scope: scope, Filter: parenthesised(filter), Attributes: append(attributes, "cn"),
	})
	if err != nil {
		return nil, fmt.Errorf("search under %q: %w", base, err)
	}
	return result.Entries, nil
}
