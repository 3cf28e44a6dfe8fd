package rest

import (
	"context"
	"reflect"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

// link is the admin's connection. It moves between controllers by itself, and
// is made anew if it is down and the controller has written other credentials.
type link struct {
	file    string
	dialing singleflight.Group
	current atomic.Pointer[dialed]
}

type dialed struct {
	credentials bus.Credentials
	control     *bus.Control
}

// admin fails only while there has never been a connection.
func (l *link) admin(ctx context.Context) (*bus.Control, error) {
	if current := l.current.Load(); current != nil && current.control.Conn.IsConnected() {
		return current.control, nil
	}

	_, err, _ := l.dialing.Do("", func() (any, error) { return nil, l.renew(context.WithoutCancel(ctx)) })
	if current := l.current.Load(); current != nil {
		return current.control, nil
	}
	return nil, err
}

func (l *link) renew(ctx context.Context) error {
	credentials, err := bus.ReadCredentials(l.file)
	if err != nil {
		return err
	}

	// A connection with the same credentials reconnects by itself.
	old := l.current.Load()
	if old != nil && !old.control.Conn.IsClosed() && reflect.DeepEqual(old.credentials, credentials) {
		return nil
	}

	control, err := credentials.Control(ctx)
	if err != nil {
		return err
	}
	if old := l.current.Swap(&dialed{credentials, control}); old != nil {
		old.control.Conn.Close()
	}
	return nil
}

func (l *link) close() {
	if current := l.current.Load(); current != nil {
		current.control.Conn.Close()
	}
}
