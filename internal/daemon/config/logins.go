package config

import (
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
)

// PasswordFile holds the options of the login "file", which stand among its users. Each needs a row in docs/users.md.
type PasswordFile struct {
	Path          string `key:"^filename" as:"file"`
	Type          string `key:"^filetype" default:"text" oneof:"text htpasswd htdigest"`
	Hash          string `key:"^hashtype" default:"plaintext" oneof:"plaintext md5 sha256 sha512"`
	Separator     string `key:"^field_separator" default:"':'"`
	UsernameField int    `key:"^username_field" default:"1" min:"1"`
	PasswordField int    `key:"^password_field" default:"2" min:"1"`
	Realm         string `key:"^realm"`
}

// LDAP holds the settings of the login "ldap". Each needs a row in docs/users.md.
type LDAP struct {
	URI              string        `key:"auth.ldap.uri"`
	Server           string        `key:"auth.ldap.server" default:"localhost"`
	Port             int           `key:"auth.ldap.port" as:"port"`
	TLS              bool          `key:"auth.ldap.tls"`
	StartTLS         bool          `key:"auth.ldap.starttls"`
	NoVerify         bool          `key:"auth.ldap.no_verify"`
	CAFile           string        `key:"auth.ldap.ca_file" as:"file"`
	Timeout          time.Duration `key:"auth.ldap.timeout" default:"10" min:"0.1"`
	BaseDN           string        `key:"auth.ldap.basedn"`
	Scope            int           `key:"auth.ldap.scope" default:"2"`
	BindDN           string        `key:"auth.ldap.binddn"`
	BindPassword     string        `key:"auth.ldap.bindpw"`
	Filter           string        `key:"auth.ldap.filter"`
	Anonymous        bool          `key:"auth.ldap.anonymous"`
	MembershipOnly   bool          `key:"auth.ldap.auth_by_group_membership_only"`
	GroupOU          string        `key:"auth.ldap.groupou" default:"Groups"`
	GroupClass       string        `key:"auth.ldap.groupclass" default:"posixGroup"`
	AccountAttribute string        `key:"auth.ldap.accountattributename" default:"memberUid"`
	GroupAttribute   string        `key:"auth.ldap.groupattribute" default:"memberOf"`
	ActiveDirectory  bool          `key:"auth.ldap.activedirectory"`
	PersonType       string        `key:"auth.ldap.persontype" default:"person"`
	FreeIPA          bool          `key:"auth.ldap.freeipa"`
	GroupBaseDN      string        `key:"auth.ldap.group_basedn"`
	GroupFilter      string        `key:"auth.ldap.group_filter"`
}

// PasswordFile reads the options of the login "file". The warnings name those that have no effect.
func (c *Controller) PasswordFile() (file PasswordFile, warnings []string, err error) {
	table, _ := c.ExternalAuth.At("file").(*value.Dict)
	warnings, err = c.readSection("its options", keysUnder(table, "^"), &file)
	return file, warnings, err
}

// LDAP reads the settings of the login "ldap". The warnings name those that have no effect.
func (c *Controller) LDAP() (directory LDAP, warnings []string, err error) {
	warnings, err = c.readSection("settings", keysUnder(c.Opts, "auth.ldap."), &directory)
	return directory, warnings, err
}

func keysUnder(all *value.Dict, prefix string) *value.Dict {
	chosen := value.NewDict()
	for key, v := range all.All() {
		if strings.HasPrefix(value.Text(key), prefix) {
			chosen.Set(value.Text(key), v)
		}
	}
	return chosen
}
