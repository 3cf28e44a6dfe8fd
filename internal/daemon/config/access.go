package config

import (
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Access holds the controller's settings for who may do what.
type Access struct {
	PublisherACL          *value.Dict   `key:"publisher_acl" default:"{}"`
	PublisherACLBlacklist *value.Dict   `key:"publisher_acl_blacklist" default:"{}"`
	SudoACL               bool          `key:"sudo_acl" default:"false"`
	ExternalAuth          *value.Dict   `key:"external_auth" default:"{}"`
	PermissiveACL         bool          `key:"permissive_acl" default:"false"`
	TokenExpire           time.Duration `key:"token_expire" default:"43200" min:"1"`
	SharedSecret          string        `key:"sharedsecret" default:"''"`
}

// LocalUsersDir is where a controller leaves credentials for the accounts of its own machine.
func (c *Controller) LocalUsersDir() string { return underRoot(c.RootDir, "var/run/brine-users") }
