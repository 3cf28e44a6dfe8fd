// Package system tests the modules that manage a machine, against its real tools, in a sandbox and without a
// controller. It holds only tests: a file for each module, on the machine of machine_test.go.
package system
