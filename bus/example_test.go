package bus_test

import (
	"fmt"

	"github.com/brinemesh/brine/bus"
)

func ExampleCodeOf() {
	// As a method of jobs.Client might return it.
	err := fmt.Errorf("cancel: %w", &bus.Error{Code: bus.NoQuorum, Message: "this controller is cut off"})

	switch bus.CodeOf(err) {
	case bus.Unavailable, bus.NoQuorum:
		fmt.Println("try again later:", err)
	case bus.Unknown:
		fmt.Println("find out whether it took effect:", err)
	default:
		fmt.Println("give up:", err)
	}
	// Output: try again later: cancel: this controller is cut off
}
