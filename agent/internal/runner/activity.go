package runner

import "sync"

// activity counts goroutines. Unlike a WaitGroup it may start from zero again
// during a wait, as it does when an order comes during a drain.
type activity struct {
	mu    sync.Mutex
	count int
	idle  chan struct{}
}

// Go runs work in a goroutine that Wait waits for.
func (a *activity) Go(work func()) {
	a.mu.Lock()
	defer a.mu.Unlock()

	a.count++
	if a.count == 1 {
		a.idle = make(chan struct{})
	}
	go func() {
		work()

		a.mu.Lock()
		defer a.mu.Unlock()
		a.count--
		if a.count == 0 {
			close(a.idle)
		}
	}()
}

// Wait returns once no goroutine is left.
func (a *activity) Wait() {
	a.mu.Lock()
	idle := a.idle
	a.mu.Unlock()
	if idle != nil {
		<-idle
	}
}
