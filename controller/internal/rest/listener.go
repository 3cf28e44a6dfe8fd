package rest

import (
	"context"
	"crypto/tls"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// writePart is the least that a client must take within each socket_timeout.
const writePart = 16 << 10

// listener bounds the connections. As many again are let in to be told so, and any more are closed.
type listener struct {
	net.Listener
	limit   int64
	timeout time.Duration
	open    atomic.Int64
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}

		open := l.open.Add(1)
		counted := &connection{
			Conn: conn, timeout: l.timeout, excess: open > l.limit, release: sync.OnceFunc(func() { l.open.Add(-1) }),
		}
		if open <= 2*l.limit {
			return counted, nil
		}
		counted.Close()
	}
}

// connection drops a client that has stopped reading, however long its answer may take as a whole.
type connection struct {
	net.Conn
	timeout time.Duration
	excess  bool
	release func()
}

func (c *connection) Write(data []byte) (written int, err error) {
	for part := range slices.Chunk(data, writePart) {
		_ = c.SetWriteDeadline(time.Now().Add(c.timeout)) // if it is closed, the write says so
		n, err := c.Conn.Write(part)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (c *connection) Close() error {
	c.release()
	return c.Conn.Close()
}

type excessKey struct{}

func withConnection(ctx context.Context, conn net.Conn) context.Context {
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	counted, _ := conn.(*connection)
	return context.WithValue(ctx, excessKey{}, counted.excess)
}

func isExcess(ctx context.Context) bool { return ctx.Value(excessKey{}) == true }
