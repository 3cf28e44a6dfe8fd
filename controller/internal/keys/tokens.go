package keys

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// minTokenSecret is the length of 128 random bits in base 32.
const minTokenSecret = 26

// token is what brine_tokens holds under the digest of a join token's secret.
type token struct {
	Expires time.Time `json:"expires"`
	IDs     string    `json:"ids,omitempty"`
	User    string    `json:"user"`
	// Asker is the ID of its maker's credential, unless that is the controller's own.
	Asker string `json:"asker,omitempty"`
}

func digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// CreateToken makes a secret enrol agents, and returns when it stops doing so. It is safe to repeat.
// asker is the ID of the credential with which it is made.
func (k *Keys) CreateToken(ctx context.Context, request admin.TokenRequest, asker string) (time.Time, error) {
	if len(request.Secret) < minTokenSecret || request.TTL <= 0 {
		return time.Time{}, bus.Errorf(bus.Refused,
			"a token needs a secret of %d characters or more, and a time to live", minTokenSecret)
	}

	expires, isNew := clock.Now().Add(request.TTL).UTC().Truncate(time.Millisecond), false
	stored, err := k.tokens.Change(ctx, digest(request.Secret), func(t *token) bool {
		isNew = isNew || t.Expires.IsZero()
		*t = token{Expires: expires, IDs: request.IDs, User: request.User, Asker: asker}
		return true
	})
	if err == nil && isNew {
		k.recordToken(ctx, "brine/token/create", stored, request.User)
	}
	return expires, err
}

// RevokeToken makes a secret enrol no more agents.
func (k *Keys) RevokeToken(ctx context.Context, secret, user string) error {
	stored, err := k.tokens.Get(ctx, digest(secret))
	if err != nil || stored.Revision == 0 {
		return err
	}
	return k.revoke(ctx, stored, user)
}

// RevokeTokensOf revokes the tokens that were made with a credential, whose
// holder knows their secrets. It returns how many still enrolled agents.
func (k *Keys) RevokeTokensOf(ctx context.Context, asker, user string) (revoked int, err error) {
	tokens, _, err := k.tokens.List(ctx)
	if err != nil {
		return 0, err
	}

	for _, stored := range tokens {
		if stored.Value.Asker != asker {
			continue
		}
		if err := k.revoke(ctx, stored, user); err != nil {
			return revoked, err
		}
		if clock.Now().Before(stored.Value.Expires) {
			revoked++
		}
	}
	return revoked, nil
}

func (k *Keys) revoke(ctx context.Context, stored bus.Record[token], user string) error {
	if err := k.tokens.Remove(ctx, stored); err != nil {
		return err
	}
	k.recordToken(ctx, "brine/token/revoke", stored, user)
	return nil
}

// recordToken names a token by the start of its digest, which ties its events together and enrols nobody.
func (k *Keys) recordToken(ctx context.Context, tag string, stored bus.Record[token], user string) {
	k.Events.Record(ctx, tag, value.NewDict().
		Set("digest", value.Str(fmt.Sprintf("%.16s", stored.Key))).
		Set("ids", value.Str(cmp.Or(stored.Value.IDs, "*"))).
		Set("expires", value.Str(stored.Value.Expires.Format(time.RFC3339))).
		Set("user", value.Str(user)))
}

func (k *Keys) tokenAdmits(ctx context.Context, applicant bus.Applicant) (bool, error) {
	stored, err := k.tokens.Get(ctx, digest(applicant.JoinSecret))
	t := stored.Value
	return clock.Now().Before(t.Expires) && (t.IDs == "" || glob.Match(t.IDs, applicant.ID)), err
}

// RemoveExpiredTokens goes by the steady time, so that a clock that is ahead erases none.
func (k *Keys) RemoveExpiredTokens(ctx context.Context) error {
	steady, err := k.Store.SteadyTime(ctx)
	if err != nil {
		return err
	}

	tokens, _, err := k.tokens.List(ctx)
	for _, stored := range tokens {
		if err == nil && steady.After(stored.Value.Expires) {
			err = k.tokens.Remove(ctx, stored)
		}
	}
	return err
}
