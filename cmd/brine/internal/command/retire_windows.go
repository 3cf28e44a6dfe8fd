package command

import "context"

// retireSignal returns a nil channel, as Windows has no such signal.
func retireSignal(context.Context) (asked <-chan struct{}, release func()) { return nil, func() {} }
