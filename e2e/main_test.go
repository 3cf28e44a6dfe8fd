package e2e

import (
	"testing"

	"github.com/brinemesh/brine/e2e/internal/binary"
)

func TestMain(m *testing.M) { binary.Main(m) }
