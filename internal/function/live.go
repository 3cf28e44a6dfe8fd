package function

import (
	"context"
	"io"
)

type unfollowedKey struct{}

// Unfollowed returns a context whose commands are not shown to whoever follows the job.
func Unfollowed(ctx context.Context) context.Context {
	return context.WithValue(ctx, unfollowedKey{}, true)
}

// Live returns where a command's output goes as it comes, or nil.
func (c *Call) Live() io.Writer {
	if c.Ctx.Value(unfollowedKey{}) != nil {
		return nil
	}
	return c.Job.Live
}
