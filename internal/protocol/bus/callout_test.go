package bus

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"
)

// FuzzCallout sends what anyone who reaches the port can. A true proof is sent in place of an empty one.
func FuzzCallout(f *testing.F) {
	issuer, _ := nkeys.CreateAccount()
	holder, _ := nkeys.CreateUser()
	key, _ := holder.PublicKey()
	const nonce = "from the server"
	signature, _ := holder.Sign([]byte(nonce))
	proof := base64.RawURLEncoding.EncodeToString(signature)
	granted := func(t testing.TB, options jwt.ConnectOptions) (subjects []string) {
		request := jwt.NewAuthorizationRequestClaims("issuer")
		request.UserNkey, request.ConnectOptions, request.ClientInformation.Nonce = key, options, nonce
		request.Server.ID = "server"
		response, err := jwt.DecodeAuthorizationResponseClaims(
			string(answerCallout(request, issuer, func(Applicant) (Admission, error) { return Admission{}, nil })))
		if err != nil {
			t.Fatal(err)
		}
		if user, err := jwt.DecodeUserClaims(response.Jwt); err == nil {
			return slices.Concat(user.Pub.Allow, user.Sub.Allow)
		}
		return nil
	}

	if len(granted(f, jwt.ConnectOptions{Name: "web1", Nkey: key, SignedNonce: proof})) != 2 {
		f.Fatal("an agent with a true proof is not given its two lanes")
	}

	f.Add("web1.example.org", "secret", "", "")
	f.Add("*", UserToken("ann.>"), "", "")
	f.Add("", (&Login{Token: NewSessionToken(), Eauth: "file", User: "ann"}).connectToken(), "", "")
	f.Add("web1", "", "UAD"+strings.Repeat("A", 53), strings.Repeat("A", len(proof)))
	f.Fuzz(func(t *testing.T, name, token, otherKey, otherProof string) {
		options := jwt.ConnectOptions{
			Name: name, Token: token, Nkey: cmp.Or(otherKey, key), SignedNonce: cmp.Or(otherProof, proof),
		}
		for _, subject := range granted(t, options) {
			if otherKey+otherProof != "" {
				t.Fatalf("the key %q is let in with the proof %q", otherKey, otherProof)
			}
			lane, isOpen := strings.CutSuffix(subject, ".>")
			if !isOpen || strings.Count(lane, ".") != 2 || strings.ContainsAny(lane, "*> \t\r\n") {
				t.Fatalf("%q is more than one client's lane", subject)
			}
		}
	})
}
