// Package worker runs a job in a process of its own, and holds both ends of the protocol on that process's pipe.
//
// A worker is this same program, started with [Word]. It reads no settings and has no key. The agent sends it what the
// job needs, and answers its requests for files, pillar and the rest; messages.go describes the exchange. They talk
// over the worker's standard input and output and share nothing else, so sudo can stand between them.
//
// # Ending
//
// A worker serves one job. It reports each command that it starts, so that either side can clean up after the other:
//
//   - If the job is killed, the worker kills its commands and returns what it has. If it does not, the agent kills it.
//   - If the worker dies, the agent kills its commands, and fails the job with the reason.
//   - If the agent dies, the worker's input ends. It kills its commands and exits.
//
// None of this touches a daemon that a finished command has left, a background command or a package manager.
//
// # Concurrency
//
// Either side may have many requests open, and answers each in a goroutine of its own. Notes are handled in the order
// sent, and before any later answer, so their handlers must not block. Both sides read all the time; only a stopped
// process holds up a writer, and the agent never waits on a write.
package worker
