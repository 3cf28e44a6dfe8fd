// Package trust derives a mesh's keys and certificates from its secret, and
// lets an agent verify a server by a pinned CA key.
package trust

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"

	"github.com/nats-io/nkeys"
)

// Secret is a cluster secret. Every controller derives the same keys from it,
// so nothing else has to be shared.
type Secret string

// NewSecret returns a random secret.
func NewSecret() Secret { return Secret(rand.Text() + rand.Text()) }

// Role is a NATS user whose key derives from the secret.
type Role string

// A controller connects once in each role but Admin, which is the command line's.
const (
	RoleCallout Role = "callout"
	RoleStore   Role = "store"
	RoleAgents  Role = "agents"
	RoleUsers   Role = "users"
	RoleSystem  Role = "system"
	RoleAdmin   Role = "admin"
	// RoleProbe is in no server's configuration, so it gets in only if the callout works.
	RoleProbe Role = "probe"
)

// must unwraps the results that only a broken build can make fail.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (s Secret) derive(purpose string) []byte {
	return must(hkdf.Key(sha256.New, []byte(s), nil, "brine v1 "+purpose, ed25519.SeedSize))
}

// User returns the key of a role.
func (s Secret) User(role Role) nkeys.KeyPair {
	return must(nkeys.FromRawSeed(nkeys.PrefixByteUser, s.derive("user "+string(role))))
}

// Issuer returns the key that signs the callout's answers.
func (s Secret) Issuer() nkeys.KeyPair {
	return must(nkeys.FromRawSeed(nkeys.PrefixByteAccount, s.derive("callout issuer")))
}

// Public returns the public half of a derived key.
func Public(key nkeys.KeyPair) string { return must(key.PublicKey()) }

// Seed returns the private half of a derived key.
func Seed(key nkeys.KeyPair) string { return string(must(key.Seed())) }
