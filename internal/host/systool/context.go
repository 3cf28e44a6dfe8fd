package systool

import (
	"context"
	"io/fs"
)

type (
	userKey  struct{}
	umaskKey struct{}
)

// WithUser returns a context whose tools run as a user, unless a command names another. It carries a state's runas.
func WithUser(ctx context.Context, user string) context.Context {
	return context.WithValue(ctx, userKey{}, user)
}

// User returns the user that WithUser set, or "".
func User(ctx context.Context) string {
	user, _ := ctx.Value(userKey{}).(string)
	return user
}

// WithUmask returns a context whose tools run under a umask, unless a command has its own. It carries a state's umask.
func WithUmask(ctx context.Context, mask fs.FileMode) context.Context {
	return context.WithValue(ctx, umaskKey{}, mask)
}

// Umask returns the mask that WithUmask set, if any.
func Umask(ctx context.Context) (mask fs.FileMode, set bool) {
	mask, set = ctx.Value(umaskKey{}).(fs.FileMode)
	return mask, set
}

// AsSelf returns a context whose tools run as this process does, whatever a state's runas says.
// It is for tools that serve brine itself, such as the gpg that decrypts pillar.
func AsSelf(ctx context.Context) context.Context { return WithUser(ctx, "") }
