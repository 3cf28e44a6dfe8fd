package bus

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"
)

// gatherWindow is how long the servers get to answer a question put to all of them.
const gatherWindow = time.Second

// System is a controller's view of the NATS servers, through the system account.
type System struct{ Conn *nats.Conn }

type serverInfo struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Version string `json:"ver"`
}

// OnDisconnect reports each agent connection that ends, unless its server's
// shutdown ended it: such an agent is about to turn up on another.
func (s System) OnDisconnect(report func(agent string, conn Connection)) error {
	_, err := s.Conn.Subscribe("$SYS.ACCOUNT."+AccountAgents+".DISCONNECT", func(msg *nats.Msg) {
		var event struct {
			Server serverInfo `json:"server"`
			Client struct {
				ID   uint64 `json:"id"`
				User string `json:"user"`
			} `json:"client"`
			Reason string `json:"reason"`
		}

		if json.Unmarshal(msg.Data, &event) != nil || event.Reason == "Server Shutdown" {
			return
		}
		if agent, ok := parseToken(event.Client.User); ok {
			report(agent, Connection{event.Server.ID, event.Client.ID})
		}
	})

	return err
}

// gather asks every server, and passes on each answer that comes within gatherWindow.
func gather[T any](ctx context.Context, s System, verb string, request []byte, take func(serverInfo, T) error) error {
	ctx, cancel := context.WithTimeout(ctx, gatherWindow)
	defer cancel()

	sub, err := s.Conn.SubscribeSync(s.Conn.NewInbox())
	if err != nil {
		return err
	}
	defer sub.Unsubscribe() //nolint:errcheck // fails only once the connection is closed

	if err := s.Conn.PublishRequest("$SYS.REQ.SERVER.PING."+verb, sub.Subject, request); err != nil {
		return err
	}

	for {
		msg, err := sub.NextMsgWithContext(ctx)
		if errors.Is(err, context.DeadlineExceeded) {
			return nil
		}
		if err != nil {
			return err
		}

		var reply struct {
			Server serverInfo `json:"server"`
			Data   T          `json:"data"`
		}

		if err := json.Unmarshal(msg.Data, &reply); err != nil {
			return err
		}
		if err := take(reply.Server, reply.Data); err != nil {
			return err
		}
	}
}

// Kick ends each agent connection for which unwanted is true, given the agent and when the connection began.
func (s System) Kick(ctx context.Context, unwanted func(agent string, began time.Time) bool) error {
	// The callout sets an agent's NATS user to its id. A controller's NATS user is its key, so that never matches.
	return s.kick(ctx, AccountAgents, func(user, name string, began time.Time) bool {
		return user == Token(name) && unwanted(name, began)
	})
}

// KickUser ends the connections of a user who was let in as admission says.
func (s System) KickUser(ctx context.Context, name string, admission Admission) error {
	account := AccountUsers
	if admission.Admin {
		account = AccountStore
	}
	return s.kick(ctx, account, func(user, _ string, _ time.Time) bool { return user == Token(name) })
}

// KickAdmins ends the connections of all users with the role admin. Those made with the cluster secret stay.
func (s System) KickAdmins(ctx context.Context) error {
	return s.kick(ctx, AccountStore, func(user, _ string, _ time.Time) bool { return !nkeys.IsValidPublicUserKey(user) })
}

func (s System) kick(
	ctx context.Context, account string, unwanted func(user, name string, began time.Time) bool,
) error {
	type connections struct {
		Connections []struct {
			ID    uint64    `json:"cid"`
			Start time.Time `json:"start"`
			User  string    `json:"authorized_user"`
			Name  string    `json:"name"`
		} `json:"connections"`
	}

	request := []byte(`{"acc": "` + account + `", "auth": true, "limit": 1000000}`)
	return gather(ctx, s, "CONNZ", request, func(server serverInfo, found connections) error {
		for _, conn := range found.Connections {
			if !unwanted(conn.User, conn.Name, conn.Start) {
				continue
			}

			kick, _ := json.Marshal(map[string]uint64{"cid": conn.ID})
			if err := s.Conn.PublishRequest("$SYS.REQ.SERVER."+server.ID+".KICK", s.Conn.NewInbox(), kick); err != nil {
				return err
			}
		}
		return nil
	})
}

// AccountOf returns the account that the server has put a connection in.
func AccountOf(ctx context.Context, conn *nats.Conn) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, StoreTimeout)
	defer cancel()

	msg, err := conn.RequestWithContext(ctx, "$SYS.REQ.USER.INFO", nil)
	if err != nil {
		return "", err
	}

	var reply struct {
		Data struct {
			Account string `json:"account"`
		} `json:"data"`
	}

	err = json.Unmarshal(msg.Data, &reply)
	return reply.Data.Account, err
}

const errCodeNotAMember jetstream.ErrorCode = 10044

// peerID is JetStream's id for the server of a name. A leader that started after a server died knows that server by
// this id alone.
func peerID(name string) string {
	const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	sum := sha256.Sum256([]byte(name))
	id := sum[:8]
	for i, b := range id {
		id[i] = digits[int(b)%len(digits)]
	}
	return string(id)
}

// RemoveServer takes a dead server out of the JetStream cluster, so that its replicas move to another.
func (s System) RemoveServer(ctx context.Context, name string) error {
	_, err := callJetStream[struct{}](ctx, s.Conn, "SERVER.REMOVE",
		map[string]string{"peer": name, "peer_id": peerID(name)})
	if hasCode(err, errCodeNotAMember) {
		return nil
	}
	return err
}

// ElectLeader makes the JetStream cluster choose another leader, which looks anew at where
// each stream's replicas are. The streams keep their own leaders, and go on working.
func (s System) ElectLeader(ctx context.Context) error {
	_, err := callJetStream[struct{}](ctx, s.Conn, "META.LEADER.STEPDOWN", struct{}{})
	return err
}
