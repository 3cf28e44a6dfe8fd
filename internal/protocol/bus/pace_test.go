package bus

import (
	"testing"
	"testing/synctest"
	"time"
)

// windowAfter returns the window once its first pieces have crossed a slow line in some order.
func windowAfter(t *testing.T, order [piecesPerWindow]int) int {
	const bytesPerSecond, roundTrip = 8000, 1200 * time.Millisecond

	var p pace
	var size int
	var landings [piecesPerWindow]func(arrived bool)
	for i := range landings {
		var err error
		size, landings[i], err = p.reserve(t.Context(), MaxBulk)
		if err != nil {
			t.Fatal(err)
		}
	}

	time.Sleep(roundTrip)
	for _, i := range order {
		time.Sleep(time.Duration(size) * time.Second / bytesPerSecond)
		landings[i](true)
	}
	return p.fits()
}

// Pieces are asked for by goroutines, so the first may well come last.
func TestTheOrderOfPiecesDoesNotShrinkTheWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inOrder, reversed := windowAfter(t, [...]int{0, 1, 2}), windowAfter(t, [...]int{2, 1, 0})
		if reversed < inOrder || inOrder <= smallestWindow {
			t.Errorf("the window is %d bytes, and %d if the pieces come in order", reversed, inOrder)
		}
	})
}
