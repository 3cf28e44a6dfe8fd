package bus

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"
)

// Holding is what one server has of a stream.
type Holding struct {
	Last  uint64 `json:"last_seq"`
	Count uint64 `json:"messages"`
	Bytes uint64 `json:"bytes"`
}

// Replica is one server's copy of a stream.
type Replica struct {
	Server string
	Holding
	// Leads says that it is the stream's leader.
	Leads bool
	// Followers are, for a leader, the servers that it takes to have every write.
	Followers []string
}

// ServerState is what a NATS server says of itself.
type ServerState struct {
	Name, Version string
	// Replicas has its copy of each stream of the store.
	Replicas map[string]Replica
}

// Servers asks all the servers what they hold. It waits for those that are silent only until expected have answered.
func (s System) Servers(ctx context.Context, expected int) (servers []ServerState, err error) {
	type report struct {
		Accounts []struct {
			Streams []struct {
				Name    string                `json:"name"`
				State   Holding               `json:"state"`
				Cluster jetstream.ClusterInfo `json:"cluster"`
			} `json:"stream_detail"`
		} `json:"account_details"`
	}

	ctx, enough := context.WithCancel(ctx)
	defer enough()
	request := []byte(`{"account": "` + AccountStore + `", "streams": true}`)
	err = gather(ctx, s, "JSZ", request, func(server serverInfo, found report) error {
		state := ServerState{Name: server.Name, Version: server.Version, Replicas: map[string]Replica{}}
		for _, account := range found.Accounts {
			for _, stream := range account.Streams {
				replica := Replica{Server: server.Name, Holding: stream.State, Leads: stream.Cluster.Leader == server.Name}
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

// HandOver asks the stream's leader to step down in favour of a server.
func (s *Stream) HandOver(ctx context.Context, server string) error {
	request := map[string]map[string]string{"placement": {"preferred": server}}
	_, err := callJetStream[struct{}](ctx, s.conn, "STREAM.LEADER.STEPDOWN."+s.name, request)
	return err
}
