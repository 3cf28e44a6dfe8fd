//go:build !linux

package chaos

import "testing"

func TestChaos(t *testing.T) { t.Skip("the chaos test needs Linux's network namespaces") }
