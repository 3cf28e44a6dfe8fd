package bus

import "github.com/nats-io/nats.go"

// NewAgentLink returns an agent's link on a connection that is already open, such as one within the process.
// It replaces the connection's closed handler.
func NewAgentLink(conn *nats.Conn, id, instance string) *AgentLink {
	link := &AgentLink{
		subjectPrefixes: agentPrefixes, conn: conn, id: id, instance: instance,
		closed: make(chan struct{}), bulkSlots: make(chan struct{}, maxBulkCalls),
	}
	conn.SetClosedHandler(func(*nats.Conn) { close(link.closed) })
	return link
}
