package file

import (
	"context"
	"path/filepath"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Absolute expands a leading ~ in path, the value of the argument param, and fails if it is relative.
func Absolute(ctx context.Context, param, path string) (string, error) {
	path = fileops.ExpandUser(ctx, path)
	if !filepath.IsAbs(path) {
		return "", function.BadArgument("argument '%s' must be an absolute path", param)
	}
	return path, nil
}

// Owners is the arguments user and group.
type Owners struct {
	User  value.Value `arg:"user=None" doc:"the owner, by name or id"`
	Group value.Value `arg:"group=None" doc:"the group, by name or id"`
}

// Or puts the argument owner in the place of a user that is None.
func (o Owners) Or(owner value.Value) Owners {
	if value.IsNone(o.User) {
		o.User = owner
	}
	return o
}

// Perms looks the accounts up, and adds a mode, which may be None.
func (o Owners) Perms(ctx context.Context, mode value.Value) (fileops.Perms, error) {
	return fileops.NewPerms(ctx, o.User, o.Group, mode)
}
