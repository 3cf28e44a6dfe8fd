// Package workers tests what a process for each job promises, with a real controller and agent. Its tests read /proc,
// so they run only on Linux.
package workers
