package bus

import (
	"encoding/base64"
	"errors"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

const (
	calloutSubject = "$SYS.REQ.USER.AUTH"
	// maxAdmissions bounds the admissions in progress, which anyone can ask for.
	maxAdmissions = 256
	// maxAgentSubscriptions bounds what one agent can make the servers remember.
	maxAgentSubscriptions = 64
)

// Applicant is a client that has proved that it holds the private half of Key.
type Applicant struct {
	ID, Key, JoinSecret, Host string
}

// ServeCallout decides, with the other controllers, who may connect as an
// agent. admit runs concurrently, and returns nil to let the applicant in.
// issuers holds the keys that a server may expect the answer to be signed with.
func ServeCallout(conn *nats.Conn, issuers []nkeys.KeyPair, admit func(Applicant) error) error {
	byPublicKey := map[string]nkeys.KeyPair{}
	for _, issuer := range issuers {
		public, err := issuer.PublicKey()
		if err != nil {
			return err
		}
		byPublicKey[public] = issuer
	}
	slots := make(chan struct{}, maxAdmissions)
	_, err := conn.QueueSubscribe(calloutSubject, queueGroup, func(msg *nats.Msg) {
		slots <- struct{}{}
		go func() {
			defer func() { <-slots }()
			request, err := jwt.DecodeAuthorizationRequestClaims(string(msg.Data))
			if err != nil || byPublicKey[request.Subject] == nil {
				_ = msg.Respond(nil) // an empty answer refuses
				return
			}
			_ = msg.Respond(answerCallout(request, byPublicKey[request.Subject], admit))
		}()
	})
	return err
}

func answerCallout(request *jwt.AuthorizationRequestClaims, issuer nkeys.KeyPair, admit func(Applicant) error) []byte {
	options := request.ConnectOptions
	applicant := Applicant{ID: options.Name, Key: options.Nkey, JoinSecret: options.Token, Host: request.ClientInformation.Host}
	response := jwt.NewAuthorizationResponseClaims(request.UserNkey)
	response.Audience = request.Server.ID
	err := errors.Join(CheckAgentID(applicant.ID), checkProof(applicant.Key, request.ClientInformation.Nonce, options.SignedNonce))
	if err == nil {
		err = admit(applicant)
	}
	if err == nil {
		response.Jwt, err = agentClaims(applicant.ID, request.UserNkey).Encode(issuer)
	}
	if err != nil {
		response.Error = err.Error()
	}
	signed, _ := response.Encode(issuer)
	return []byte(signed)
}

// checkProof does what the server leaves to a callout: without it, anyone could name any key.
func checkProof(key, nonce, signature string) error {
	public, err := nkeys.FromPublicKey(key)
	if err != nil || !nkeys.IsValidPublicUserKey(key) || nonce == "" {
		return errors.New("no key was offered")
	}
	raw, err := base64.RawURLEncoding.DecodeString(signature)
	if err != nil {
		return err
	}
	return public.Verify([]byte(nonce), raw)
}

func agentClaims(id, userKey string) *jwt.UserClaims {
	claims := jwt.NewUserClaims(userKey)
	claims.Name, claims.Audience = Token(id), AccountAgents
	claims.Pub.Allow.Add(upSubject(id, ">"))
	claims.Sub.Allow.Add(downSubject(id, ">"))
	claims.Subs = maxAgentSubscriptions
	return claims
}
