package rest

import (
	"errors"
	"net"
	"os"
	"testing"
	"time"
)

func TestAReaderThatHasStoppedIsDropped(t *testing.T) {
	ours, theirs := net.Pipe()
	defer theirs.Close()
	if _, err := (&connection{Conn: ours, timeout: time.Millisecond}).Write([]byte("unread")); !errors.Is(err,
		os.ErrDeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
