package bus

import (
	"context"
	"net"
	"sync/atomic"
	"time"
)

// handshakeTimeouts bounds a whole handshake, as a multiple of how long the server may be silent in it.
const handshakeTimeouts = 8

// line is a connection that notes when its last byte arrived, whatever message that was part of.
type line struct {
	net.Conn
	opened time.Time
	// heard is when the last byte came, as the time since opened.
	heard atomic.Int64
	// timeout is how long a read may wait, or zero for ever.
	timeout atomic.Int64
}

// SetDeadline is how the NATS client bounds its handshake. Here that bounds each silence in it.
func (l *line) SetDeadline(deadline time.Time) error {
	if deadline.IsZero() {
		l.timeout.Store(0)
	} else {
		l.timeout.Store(int64(time.Until(deadline)))
	}
	return l.Conn.SetDeadline(deadline)
}

func (l *line) Read(into []byte) (int, error) {
	n, err := l.Conn.Read(into)
	if n == 0 {
		return n, err
	}

	age := time.Since(l.opened)
	l.heard.Store(int64(age))
	if timeout := time.Duration(l.timeout.Load()); timeout > 0 && age < handshakeTimeouts*timeout {
		_ = l.Conn.SetDeadline(time.Now().Add(timeout)) // it fails only once closed
	}
	return n, err
}

// silence returns the time since the last byte came.
func (l *line) silence() time.Duration { return time.Since(l.opened) - time.Duration(l.heard.Load()) }

// lineDialer makes a line. It lets a context end the handshake, and keeps the cause
// of a failed dial, which the NATS client reports only as "no servers".
type lineDialer struct {
	ctx    context.Context
	dialer net.Dialer
	stop   func() bool
	line   *line
	err    error
}

func (d *lineDialer) Dial(network, address string) (net.Conn, error) {
	conn, err := d.dialer.DialContext(d.ctx, network, address)
	if err != nil {
		d.err = err
		return nil, err
	}

	d.stop = context.AfterFunc(d.ctx, func() { conn.Close() })
	d.line = &line{Conn: conn, opened: time.Now()}
	return d.line, nil
}

func (d *lineDialer) release() {
	if d.stop != nil {
		d.stop()
	}
}
