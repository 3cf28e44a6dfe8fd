// Package line is a slow line for tests: a TCP relay on loopback with a rate, a delay
// and a router's buffer, which all its connections share. It needs no privileges.
package line

import (
	"net"
	"sync"
	"testing"
	"time"
)

const (
	packet = 1400
	// buffer is how long data may queue on the line. The rest waits at its sender, as it does under TCP.
	buffer = 300 * time.Millisecond
)

// Line is safe for concurrent use.
type Line struct {
	// Address is where its near end listens.
	Address string
	// Up leads from the near end to the far one, and Down back.
	Up, Down Direction

	mu     sync.Mutex
	to     string
	conns  []net.Conn
	dialed int
}

// Direction is one half of a line.
type Direction struct {
	mu      sync.Mutex
	rate    int
	delay   time.Duration
	free    time.Time
	carried int
	// taken counts the bytes that have entered, and shapedAt is what it was at the last change of shape.
	taken, shapedAt int
}

// New returns a line, as fast as the machine, that leads nowhere yet and ends with the test.
func New(t testing.TB) *Line {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}

	l := &Line{Address: listener.Addr().String()}
	t.Cleanup(func() {
		listener.Close()
		l.LeadTo("")
		l.Cut()
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			l.connect(near)
		}
	}()
	return l
}

// LeadTo gives new connections this far end. With none, they are closed.
func (l *Line) LeadTo(address string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.to = address
}

// Shape sets the rate, in kbit/s, and the delay of each direction. A rate of zero is no limit.
func (l *Line) Shape(kbits int, delay time.Duration) {
	for _, d := range []*Direction{&l.Up, &l.Down} {
		d.mu.Lock()
		d.rate, d.delay, d.shapedAt = kbits*1000/8, delay, d.taken
		d.mu.Unlock()
	}
}

// Cut ends the connections, and loses what is on its way.
func (l *Line) Cut() {
	l.mu.Lock()
	defer l.mu.Unlock()

	for _, conn := range l.conns {
		conn.Close()
	}
	l.conns = nil
}

// Connections returns how many have been made.
func (l *Line) Connections() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.dialed
}

func (l *Line) connect(near net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()

	far, err := net.Dial("tcp", l.to)
	if err != nil {
		near.Close()
		return
	}
	l.conns = append(l.conns, near, far)
	l.dialed++

	go l.Up.carry(near, far)
	go l.Down.carry(far, near)
}

// Carried returns how many bytes have crossed.
func (d *Direction) Carried() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.carried
}

// SinceShaped returns how many bytes have entered since the last change of shape.
// Those that were on their way then keep the old one.
func (d *Direction) SinceShaped() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.taken - d.shapedAt
}

// A flying packet has entered the line, and has yet to arrive.
type flying struct {
	data    []byte
	arrives time.Time
}

func (d *Direction) carry(from, to net.Conn) {
	packets := make(chan flying, 4096)
	defer close(packets)
	go d.deliver(packets, to)

	for {
		data := make([]byte, packet)
		n, err := from.Read(data)
		if err != nil {
			return
		}

		sent, delay := d.queue(n)
		packets <- flying{data[:n], sent.Add(delay)}
		time.Sleep(time.Until(sent) - buffer)
	}
}

// queue returns when the line will have sent so many more bytes.
func (d *Direction) queue(bytes int) (sent time.Time, delay time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()

	d.taken += bytes
	if d.rate == 0 || time.Now().After(d.free) {
		d.free = time.Now()
	}
	if d.rate > 0 {
		d.free = d.free.Add(time.Duration(bytes) * time.Second / time.Duration(d.rate))
	}
	return d.free, d.delay
}

func (d *Direction) deliver(packets <-chan flying, to net.Conn) {
	defer to.Close()

	for next := range packets {
		time.Sleep(time.Until(next.arrives))
		n, _ := to.Write(next.data) // after a cut, the rest is lost

		d.mu.Lock()
		d.carried += n
		d.mu.Unlock()
	}
}
