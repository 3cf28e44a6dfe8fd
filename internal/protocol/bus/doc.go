// Package bus is how brine uses NATS, and the only code that spells a subject,
// stream or bucket. Programs that run jobs want package jobs instead.
//
// There are two sides. Agents live in an account without JetStream and speak
// only through an [AgentLink]; controllers hear them through an [AgentHub],
// which takes the sender's identity from the subject. Controllers and admins
// share the [Store], and admins reach controllers through [Control].
//
// Nothing here creates a JetStream consumer to follow a stream. A [Cursor]
// listens to the stream's live copy and fills gaps with direct reads, so a
// reader costs the servers no state, survives any failover, and when it stops
// reading only falls behind.
//
// Requests are not ordered, and any may arrive twice, so handlers must be safe to
// repeat. A controller runs each in its own goroutine, up to a limit for each sender,
// and answers [Unavailable] past that limit.
package bus
