package keys

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/internal/admin"
	"github.com/brinemesh/brine/internal/glob"
)

// minTokenSecret is the length of 128 random bits in base 32.
const minTokenSecret = 26

// token is what brine_tokens holds under the digest of a join token's secret.
type token struct {
	Expires time.Time `json:"expires"`
	IDs     string    `json:"ids,omitempty"`
	User    string    `json:"user"`
}

func digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// CreateToken makes a secret enrol agents, and returns when it stops doing so.
func (k *Keys) CreateToken(ctx context.Context, request admin.TokenRequest) (time.Time, error) {
	if len(request.Secret) < minTokenSecret || request.TTL <= 0 {
		return time.Time{}, bus.Errorf(bus.Refused, "a token needs a secret of %d characters or more, and a time to live", minTokenSecret)
	}
	stored, err := k.tokens.Change(ctx, digest(request.Secret), func(t *token) bool {
		*t = token{Expires: time.Now().Add(request.TTL).UTC().Truncate(time.Millisecond), IDs: request.IDs, User: request.User}
		return true
	})
	return stored.Value.Expires, err
}

// RevokeToken makes a secret enrol no more agents.
func (k *Keys) RevokeToken(ctx context.Context, secret string) error {
	return k.tokens.Delete(ctx, digest(secret))
}

func (k *Keys) tokenAdmits(ctx context.Context, applicant bus.Applicant) (bool, error) {
	stored, err := k.tokens.Get(ctx, digest(applicant.JoinSecret))
	t := stored.Value
	return time.Now().Before(t.Expires) && (t.IDs == "" || glob.Match(t.IDs, applicant.ID)), err
}

// RemoveExpiredTokens is a chore of the steward's.
func (k *Keys) RemoveExpiredTokens(ctx context.Context) error {
	tokens, _, err := k.tokens.List(ctx)
	for _, stored := range tokens {
		if err == nil && time.Now().After(stored.Value.Expires) {
			err = k.tokens.Remove(ctx, stored)
		}
	}
	return err
}
