package bus

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// ReplicaState is how much of a stream one server has.
type ReplicaState struct {
	Last  uint64 `json:"last_seq"`
	Count uint64 `json:"messages"`
	Bytes uint64 `json:"bytes"`
}

// Replica is one server's copy of a stream.
type Replica struct {
	Server string
	ReplicaState
	// Leads says that it is the stream's leader.
	Leads bool
	// Followers are, for a leader, the servers that it takes to have every write.
	Followers []string
}

// ServerState is what a NATS server says of itself.
type ServerState struct {
	// ID is new at each of its starts.
	ID, Name, Version string
	// Replicas has its copy of each stream of the store.
	Replicas map[string]Replica
}

// Servers asks all the servers what they hold. It waits for those that are silent only until expected have answered.
func (s System) Servers(ctx context.Context, expected int) (servers []ServerState, err error) {
	type report struct {
		Accounts []struct {
			Streams []struct {
				Name    string                `json:"name"`
				State   ReplicaState          `json:"state"`
				Cluster jetstream.ClusterInfo `json:"cluster"`
			} `json:"stream_detail"`
		} `json:"account_details"`
	}

	ctx, enough := context.WithCancel(ctx)
	defer enough()
	request := []byte(`{"account": "` + AccountStore + `", "streams": true}`)
	err = gather(ctx, s, "JSZ", request, func(server serverInfo, found report) error {
		state := ServerState{ID: server.ID, Name: server.Name, Version: server.Version, Replicas: map[string]Replica{}}
		for _, account := range found.Accounts {
			for _, stream := range account.Streams {
				replica := Replica{Server: server.Name, ReplicaState: stream.State}
				replica.Leads = stream.Cluster.Leader == server.Name
				for _, peer := range stream.Cluster.Replicas {
					if replica.Leads && peer.Current && !peer.Offline && peer.Lag == 0 {
						replica.Followers = append(replica.Followers, peer.Name)
					}
				}
				state.Replicas[stream.Name] = replica
			}
		}

		servers = append(servers, state)
		if len(servers) == expected {
			enough()
		}
		return nil
	})
	if len(servers) == expected {
		return servers, nil
	}
	return servers, err
}

// ReadReplica reads from whichever replica takes the request, and returns its server and the next sequences
// that it can read. It stops short of a record that is corrupt.
func (s *Stream) ReadReplica(ctx context.Context, after uint64) (server string, seqs []uint64, err error) {
	// An answer does not say who gave it, but each server that a traced request passes through reports that.
	trace, err := s.conn.SubscribeSync(s.conn.NewInbox())
	if err != nil {
		return "", nil, err
	}
	defer trace.Unsubscribe() //nolint:errcheck // fails only once the connection is closed

	messages, _, err := s.fetchWith(ctx, nats.Header{"Nats-Trace-Dest": {trace.Subject}}, "", after)
	if err != nil {
		return "", nil, err
	}
	for _, m := range messages {
		seqs = append(seqs, m.Seq)
	}

	server, err = lastHop(ctx, trace)
	return server, seqs, err
}

// lastHop returns the server that has passed a traced message on to no other.
func lastHop(ctx context.Context, trace *nats.Subscription) (string, error) {
	type step struct {
		Type string `json:"type"`
		Kind int    `json:"kind"`
	}
	toRoute := step{Type: "eg", Kind: 1}

	for {
		msg, err := nextWithin(ctx, trace, StoreTimeout)
		if err != nil {
			return "", fmt.Errorf("no server says that it has answered: %w", err)
		}

		var hop struct {
			Server serverInfo `json:"server"`
			Steps  []step     `json:"events"`
		}
		if err := json.Unmarshal(msg.Data, &hop); err != nil {
			return "", err
		}
		if !slices.Contains(hop.Steps, toRoute) {
			return hop.Server.Name, nil
		}
	}
}

// HandOver asks the stream's leader to step down in favour of a server.
func (s *Stream) HandOver(ctx context.Context, server string) error {
	request := map[string]map[string]string{"placement": {"preferred": server}}
	_, err := callJetStream[struct{}](ctx, s.conn, "STREAM.LEADER.STEPDOWN."+s.name, request)
	return err
}
