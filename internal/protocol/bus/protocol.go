package bus

import "time"

// The exchange between an agent and the controllers:
//
// Once connected, the agent says Hello and gets a Welcome. From then on it
// sends a Heartbeat, which every controller hears and one answers, and it takes
// Orders. Whatever it has to report goes up in a Delivery, and stays in its
// outbox until a Verdict settles it. Data that would hold up the line is pulled by
// the receiver, in Chunks whose size follows the line's pace.

const (
	// ChunkSize is the most data in one message, well under NATS's 1 MB.
	ChunkSize = 512 << 10
	// MaxInline is the most data that travels within a record or an order.
	MaxInline = 128 << 10

	// IdleHeartbeat and BusyHeartbeat are the longest gaps between heartbeats.
	IdleHeartbeat = 10 * time.Second
	BusyHeartbeat = time.Second
)

// AgentOp is a request that an agent may make of any controller.
type AgentOp[Request, Reply any] string

// The requests that agents make.
const (
	OpHello     AgentOp[Hello, Welcome]            = "hello"
	OpHeartbeat AgentOp[Heartbeat, HeartbeatReply] = "heartbeat"
	OpDeliver   AgentOp[Delivery, []Verdict]       = "deliver"
	OpJobChunk  AgentOp[Chunk, []byte]             = "job-chunk"
)

// InstanceOp is a request that a controller may make of one agent process.
type InstanceOp[Request, Reply any] string

// The requests that controllers make.
const (
	// OpOrder gets no reply: the agent's heartbeats and records are the answer.
	OpOrder       InstanceOp[Order, struct{}]    = "order"
	OpProbe       InstanceOp[struct{}, struct{}] = "probe"
	OpRecordChunk InstanceOp[Chunk, []byte]      = "record-chunk"
)

// Hello asks that an agent's jobs go to this instance. It is sent again when the grains change.
type Hello struct {
	// Instance is random for each start of an agent process.
	Instance string `json:"instance"`
	Version  string `json:"version"`
	Grains   []byte `json:"grains"`
	// Address is the agent's own end of the connection.
	Address string `json:"address,omitempty"`
	// Saltenv and Pillarenv are those of the agent's own pillar, for targeting.
	Saltenv   string `json:"saltenv,omitempty"`
	Pillarenv string `json:"pillarenv,omitempty"`
	// Lineage names the latest instances of which the agent's journal holds every job, ending with this one.
	// The first release sends none.
	Lineage []string `json:"lineage,omitempty"`
	// Copied says that the data_dir was copied while an agent ran in it.
	Copied bool `json:"copied,omitempty"`
	// Boot names the present start of the machine, if the system tells that.
	Boot string `json:"boot,omitempty"`
}

// Welcome is what the mesh says of itself.
type Welcome struct {
	// Addresses are where the mesh can be reached, as host:port.
	Addresses []string `json:"addresses"`
	// Authorities are the CA certificates to trust, in DER.
	Authorities [][]byte `json:"authorities"`
	// Digest changes when the rest does.
	Digest string `json:"digest"`
}

// Connection identifies one client connection in a mesh.
type Connection struct {
	Server string `json:"server"`
	Client uint64 `json:"client"`
}

// Heartbeat says that an instance is alive, and what it is working on.
type Heartbeat struct {
	Instance   string     `json:"instance"`
	Connection Connection `json:"connection"`
	// Clock is the instance's monotonic clock, on which deadlines are given.
	Clock time.Duration `json:"clock"`
	// Wall is its wall clock in Unix seconds, which serves only to report a wrong one.
	Wall int64 `json:"wall,omitempty"`
	// Running holds the jobs that run or wait for a slot.
	Running []string `json:"running,omitempty"`
	// Unsent holds jobs that have ended, and whose returns are not stored yet.
	Unsent []string `json:"unsent,omitempty"`
	// BesideSalt says that Salt's minion runs from its settings, so it starts no work by itself.
	BesideSalt bool `json:"beside_salt,omitempty"`
	// Leaving is set once the agent takes no more jobs.
	Leaving bool `json:"leaving,omitempty"`
}

// HeartbeatReply answers a Heartbeat.
type HeartbeatReply struct {
	// NeedsHello asks for a new Hello: the mesh does not count this instance as up.
	NeedsHello bool `json:"stranger,omitempty"`
	// Digest is that of the current Welcome.
	Digest string `json:"digest"`
	// Spread is the time that the mesh needs to admit all its agents again. One that
	// loses its link waits a random part of it, on top of its own wait, before each round.
	Spread time.Duration `json:"spread,omitempty"`
}

// Action is what an Order asks for.
type Action string

// The actions of an Order.
const (
	// Run starts the job, unless it has been seen or its deadline has passed.
	Run Action = "run"
	// Withdraw asks an agent that has not seen the job to promise never to run it.
	Withdraw Action = "withdraw"
	// Cancel is Withdraw, and also stops the job if it waits or runs.
	Cancel Action = "cancel"
	// Recall drops a job that waits for a slot, since its user may start nothing more. One that runs goes on.
	Recall Action = "recall"
	// Report asks for a heartbeat.
	Report Action = "report"
)

// Order is a controller's instruction about one job. Repeating it is harmless.
type Order struct {
	Action Action `json:"action"`
	JID    string `json:"jid,omitempty"`
	// Deadline is the last moment to take the job, on the instance's Clock.
	Deadline time.Duration `json:"deadline,omitempty"`
	// Sent and Expires are now and the deadline in Unix seconds, on the
	// controller's clock. They tell the agent how long to remember the jid.
	Sent    int64 `json:"sent,omitempty"`
	Expires int64 `json:"expires,omitempty"`
	// Age is how long ago the job could first have been sent to this agent.
	Age time.Duration `json:"age,omitempty"`
	// Request is the encoded job. If it is absent, Size bytes are to be pulled.
	Request []byte `json:"request,omitempty"`
	Size    int    `json:"size,omitempty"`
}

// Delivery carries records from an agent's outbox.
type Delivery struct {
	// Instance is the sender, from which the data of large records is pulled.
	Instance string `json:"instance"`
	// Records are encoded one by one, so that a bad one spoils no other.
	Records [][]byte `json:"records"`
	// Paced says that the sender keeps to a Chunk's Limit.
	Paced bool `json:"paced,omitempty"`
	// First says that the record was never sent before, so that no part of it is stored.
	First bool `json:"first,omitempty"`
}

// RecordStatus is what became of one record.
type RecordStatus string

// The statuses of a record. The agent keeps a record whose status it does not know.
const (
	Stored    RecordStatus = "stored"
	Retry     RecordStatus = "retry"
	Throttled RecordStatus = "throttled"
	Rejected  RecordStatus = "rejected"
)

// Verdict answers one record of a Delivery.
type Verdict struct {
	Status RecordStatus `json:"fate"`
	Reason string       `json:"reason,omitempty"`
}

// Chunk asks for up to ChunkSize bytes of a job or a record.
type Chunk struct {
	Name   string `json:"name"`
	Offset int    `json:"offset"`
	// Limit, if above zero, asks for no more than that.
	Limit int `json:"limit,omitempty"`
}

// Of returns the part of data that c asks for.
func (c Chunk) Of(data []byte) []byte {
	from := min(max(c.Offset, 0), len(data))
	size := ChunkSize
	if c.Limit > 0 {
		size = min(size, c.Limit)
	}
	return data[from:min(from+size, len(data))]
}
