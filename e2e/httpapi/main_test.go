package httpapi

import (
	"testing"

	"github.com/brinemesh/brine/e2e/internal/binary"
)

func TestMain(m *testing.M) { binary.Main(m) }
