// Package e2e tests the brine binary with real processes. It holds only tests.
package e2e
