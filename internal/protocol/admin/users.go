package admin

import (
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// The requests about users and sessions.
const (
	// OpAddUser returns the user's credentials, less the seed, which no controller ever sees.
	OpAddUser    bus.ControlOp[User, bus.Credentials] = "users.add"
	OpListUsers  bus.ControlOp[struct{}, []User]      = "users.list"
	OpRemoveUser bus.ControlOp[Removal, Removed]      = "users.remove"
	// OpConfirmUsers ends the suspension with which users come back from a backup.
	OpConfirmUsers bus.ControlOp[Confirmation, struct{}] = "users.confirm"
	// OpMesh returns what it takes to find the mesh and trust it, and grants nothing.
	OpMesh bus.ControlOp[struct{}, bus.Credentials] = "users.mesh"

	// OpLogin is for the HTTP API. Any other client logs in as it connects.
	OpLogin bus.ControlOp[LoginRequest, Session] = "sessions.open"
	// OpSession and OpLogout are about the caller's own.
	OpSession bus.ControlOp[struct{}, Session]  = "sessions.show"
	OpLogout  bus.ControlOp[struct{}, struct{}] = "sessions.close"
	// OpHook fires an event under HookPrefix.
	OpHook bus.ControlOp[Hook, struct{}] = "events.hook"
)

const (
	// MeshFile, in a controller's LocalUsersDir, holds the answer to OpMesh. Each account's file is its name and ".json".
	MeshFile = "mesh"
	// HookPrefix starts the tags that users may fire.
	HookPrefix = "salt/netapi/hook"
)

// Role is a ready-made set of grants.
type Role string

// The roles.
const (
	RoleAdmin  Role = "admin"
	RoleViewer Role = "viewer"
)

// User is the holder of an issued credential.
type User struct {
	Name string `json:"name"`
	Key  string `json:"key"`
	Role Role   `json:"role,omitempty"`
	// Grants is a list in the grammar of publisher_acl, or empty.
	Grants  jobs.Value `json:"grants,omitempty"`
	Created time.Time  `json:"created"`
	Expires time.Time  `json:"expires,omitzero"`
	By      string     `json:"by"`
	// Suspended is set by a restore, until an admin confirms the user.
	Suspended bool `json:"suspended,omitempty"`
}

// Removal names a user to remove, and who asks.
type Removal struct {
	Name string `json:"name"`
	By   string `json:"by"`
}

// Removed says what a removal has revoked.
type Removed struct {
	// ID is the kind of credential and the name, as in a job's Asker.
	ID string `json:"id"`
	// Issued is false for a login or an account, to which the settings still give its grants.
	Issued bool `json:"issued"`
	// Credentials counts a login's sessions, or an account's files. Tokens counts the join tokens that it made.
	Credentials int `json:"credentials"`
	Tokens      int `json:"tokens"`
}

// Confirmation names users to let back in after a restore, and who asks.
type Confirmation struct {
	Names []string `json:"names"`
	By    string   `json:"by"`
}

// LoginRequest is a login, and the address that it came from.
type LoginRequest struct {
	bus.Login
	Source string `json:"source"`
}

// Session describes a login.
type Session struct {
	User    string    `json:"user"`
	Eauth   string    `json:"eauth"`
	Start   time.Time `json:"start"`
	Expires time.Time `json:"expires"`
	// Grants is the list that external_auth gives the user now.
	Grants jobs.Value `json:"grants"`
}

// Hook is an event from outside.
type Hook struct {
	// Nonce lets a request that is sent twice fire once. It has letters and digits only.
	Nonce string     `json:"nonce"`
	Tag   string     `json:"tag"`
	Data  jobs.Value `json:"data"`
}

// IgnoresCase reports whether a kind of login takes a user's name in any case.
func IgnoresCase(eauth string) bool { return eauth == "ldap" }
