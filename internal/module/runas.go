package module

import "context"

type runasKey struct{}

// WithRunas returns a context whose commands run as user unless they name
// another. It carries a state's runas keyword to the functions beneath it.
func WithRunas(ctx context.Context, user string) context.Context {
	return context.WithValue(ctx, runasKey{}, user)
}

// Runas returns the user that WithRunas set, or "".
func (c *Call) Runas() string {
	user, _ := c.Ctx.Value(runasKey{}).(string)
	return user
}
