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
)

// ServeCallout decides, with the other controllers, who may connect as an agent
// or a user. admit runs concurrently, and returns nil to let the applicant in.
// issuers holds the keys that a server may expect the answer to be signed with.
func ServeCallout(conn *nats.Conn, issuers []nkeys.KeyPair, admit func(Applicant) (Admission, error)) error {
	byPublicKey := map[string]nkeys.KeyPair{}
	for _, issuer := range issuers {
		expanded, err := newSigner(issuer)
		if err != nil {
			return err
		}
		byPublicKey[expanded.public] = expanded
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

func answerCallout(
	request *jwt.AuthorizationRequestClaims, issuer nkeys.KeyPair, admit func(Applicant) (Admission, error),
) []byte {
	response := jwt.NewAuthorizationResponseClaims(request.UserNkey)
	response.Audience = request.Server.ID

	applicant, err := readApplicant(request)
	err = errors.Join(err, checkProof(applicant.Key, request.ClientInformation.Nonce, request.ConnectOptions.SignedNonce))

	var admission Admission
	if err == nil {
		admission, err = admit(applicant)
	}
	if err == nil {
		response.Jwt, err = applicant.claims(admission, request.UserNkey).Encode(issuer)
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
