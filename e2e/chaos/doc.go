// Package chaos tests a cluster of real processes while it kills, freezes and
// partitions them, and spoils their disks, clocks and lines. docs/reliability.md
// says what is checked.
//
// The test binary starts itself again in namespaces of its own, so no packet and
// no process can leave them. Each daemon gets a further network namespace, and
// the test's own routes between them.
package chaos
