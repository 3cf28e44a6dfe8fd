package command

import "context"

// retirement never comes, as Windows has no signal for it.
func retirement(context.Context) (asked <-chan struct{}, release func()) { return nil, func() {} }
