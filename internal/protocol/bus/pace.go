package bus

import (
	"cmp"
	"context"
	"sync"
	"time"
)

const (
	// MaxOrder is the largest job that travels within its order. Nothing is known of the line that
	// an order takes, and it may be sent several times. A larger job is pulled.
	MaxOrder = 8 << 10

	// queueTarget is how long data may make a heartbeat wait.
	queueTarget = 500 * time.Millisecond
	// longestDelay is the longest round trip that is blamed on distance rather than on a queue.
	longestDelay = 1500 * time.Millisecond

	// firstWindow takes a line of 64 kbit/s two seconds. largestWindow fits a chunk with what surrounds it.
	firstWindow    = 16 << 10
	smallestWindow = 4 << 10
	largestWindow  = ChunkSize + ChunkSize/2
	// windowGrowth bounds the growth in one round trip, since a shaper lets a first burst through at full speed.
	windowGrowth = 4

	// A window that grew is trusted while it is in use, and one that shrank for longer.
	trustGrowthFor    = time.Second
	trustShrinkingFor = time.Minute

	// A window is asked for in several pieces, so that the line never stands idle.
	piecesPerWindow = 3
	smallestPiece   = 2 << 10
	maxPieces       = 4
)

// pace decides how much data may be in flight in one direction of a line: what the line was seen to carry in a round
// trip plus queueTarget. Those who share a line each see the whole queue, so together they keep it that short.
//
// The zero pace is ready for use. It is safe for concurrent use.
type pace struct {
	mu       sync.Mutex
	window   int
	measured time.Time
	// quickest is the shortest round trip so far.
	quickest time.Duration

	// inFlight is the bytes in flight, and pieces the number of pieces that they are in.
	inFlight, pieces int
	// arrived counts the bytes of all the pieces that have come.
	arrived int64
	// released is closed when one of them arrives.
	released chan struct{}
}

// fits returns how much may be sent at once.
func (p *pace) fits() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.windowLocked()
}

func (p *pace) windowLocked() int {
	switch idle := time.Since(p.measured); {
	case idle > trustShrinkingFor:
		p.window = firstWindow
	case idle > trustGrowthFor+p.quickest && p.pieces == 0:
		p.window = min(p.window, firstWindow)
	}
	return p.window
}

// busy reports whether any piece is on its way.
func (p *pace) busy() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pieces > 0
}

// idleRoundTrip returns how long a round trip takes, at most, while the queue is as short as it should be.
func (p *pace) idleRoundTrip() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.idleRoundTripLocked()
}

func (p *pace) idleRoundTripLocked() time.Duration {
	return min(p.quickest, longestDelay) + queueTarget
}

// learn adjusts the window after so many bytes have crossed the line in one round trip.
func (p *pace) learn(bytes int, took time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()

	took = max(took, time.Microsecond)
	p.quickest = min(cmp.Or(p.quickest, took), took)
	if bytes < p.windowLocked()/windowGrowth {
		return // too little to say anything of the rate
	}

	if p.window == smallestWindow && took > p.idleRoundTripLocked() {
		p.quickest = took // sending less cannot help: the way has become longer
	}

	// A slow round trip can only shrink the window, and a quick one can only grow it.
	allowed := p.idleRoundTripLocked()
	carried := int(min(float64(bytes)*float64(allowed)/float64(took), largestWindow))
	if took > allowed {
		p.window = max(min(p.window, carried), smallestWindow)
	} else {
		p.window = max(p.window, min(carried, windowGrowth*bytes))
	}
	p.measured = time.Now()
}

// shrink is for a line that has failed to carry what it was given.
func (p *pace) shrink() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.window, p.measured = smallestWindow, time.Now()
}

// reserve waits until the line has room for a piece of up to most bytes, and returns its size.
// Call done once the piece has arrived, or will not.
func (p *pace) reserve(ctx context.Context, most int) (size int, done func(arrived bool), err error) {
	p.mu.Lock()
	for p.inFlight >= p.windowLocked() || p.pieces == maxPieces {
		if p.released == nil {
			p.released = make(chan struct{})
		}
		released := p.released
		p.mu.Unlock()

		select {
		case <-released:
		case <-ctx.Done():
			return 0, nil, context.Cause(ctx)
		}
		p.mu.Lock()
	}
	defer p.mu.Unlock()

	size = min(max(p.window/piecesPerWindow+1, smallestPiece), most)
	p.inFlight += size
	p.pieces++

	// By the time that this piece is here, so are those ahead of it, and any that have overtaken it.
	crossing, before, began := p.inFlight, p.arrived, time.Now()
	return size, func(arrived bool) {
		if arrived {
			p.learn(max(crossing, int(p.count(size)-before)), time.Since(began))
		}
		p.release(size)
	}, nil
}

// count adds size to the bytes that have arrived, and returns the total.
func (p *pace) count(size int) int64 {
	p.mu.Lock()
	defer p.mu.Unlock()

	p.arrived += int64(size)
	return p.arrived
}

func (p *pace) release(size int) {
	p.mu.Lock()
	defer p.mu.Unlock()

	p.inFlight -= size
	p.pieces--
	if p.released != nil {
		close(p.released)
		p.released = nil
	}
}
