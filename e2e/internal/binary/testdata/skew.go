package main

import (
	"os"
	"strconv"
	"sync/atomic"
	"time"
)

var (
	// skewSeconds is added to each reading of the wall clock.
	skewSeconds int64
	// realClock is the kernel's clock_gettime, which installSkew puts a wrapper in front of.
	realClock uintptr
)

func installSkew()

// Go reads the clock through the vDSO, where neither a library nor a time namespace can shift it.
func init() {
	path := os.Getenv("BRINE_TEST_CLOCK")
	if path == "" {
		return
	}
	follow := func() {
		text, _ := os.ReadFile(path)
		if seconds, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			atomic.StoreInt64(&skewSeconds, seconds)
		}
	}

	follow()
	installSkew()
	go func() {
		for range time.Tick(20 * time.Millisecond) {
			follow()
		}
	}()
}
