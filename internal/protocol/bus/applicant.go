package bus

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"
	"time"

	"github.com/nats-io/jwt/v2"
)

const (
	// These start what a client sends as its token, unless it is an agent.
	userPrefix  = "user:"
	loginPrefix = "login:"
	// sessionPrefix starts the name under which a login speaks. No user's name has it.
	sessionPrefix = "@"
	// sessionTokenBytes gives a token the 40 digits of Salt's.
	sessionTokenBytes = 20

	// maxSubscriptions bounds what one agent or user can make the servers remember.
	maxSubscriptions = 64
	// userRecheck is how often a user's connection is admitted anew. It bounds how long a removed user stays connected,
	// if the controller that removed the user died before it ended the connection.
	userRecheck = 5 * time.Minute
)

// Applicant is a client that has proved that it holds the private half of Key.
type Applicant struct {
	Key, Host string
	// ID and JoinSecret are an agent's.
	ID, JoinSecret string
	// User is the name that an issued credential claims.
	User  string
	Login *Login
}

// IsAgent reports whether the client claims to be neither a user nor a login.
func (a Applicant) IsAgent() bool { return a.User == "" && a.Login == nil }

// Admission says how an applicant is let in.
type Admission struct {
	// Admin puts a user in the account that has JetStream.
	Admin bool
	// Until, unless zero, ends an admin's connection, whose use of JetStream passes no gate.
	Until time.Time
}

// Login opens a session, or without Eauth goes on with one. The client draws
// the token, so that a login that is sent twice opens one session.
type Login struct {
	Token    string `json:"token"`
	Eauth    string `json:"eauth,omitempty"`
	User     string `json:"user,omitempty"`
	Password string `json:"password,omitempty"`
}

// NewSessionToken returns a token for a Login.
func NewSessionToken() string {
	token := make([]byte, sessionTokenBytes)
	_, _ = rand.Read(token) // it never fails
	return hex.EncodeToString(token)
}

// IsSessionToken reports whether a text has the form of one.
func IsSessionToken(token string) bool {
	raw, err := hex.DecodeString(token)
	return err == nil && len(raw) == sessionTokenBytes
}

// SessionCaller returns the name under which a session speaks and is stored. It does not give the token away.
func SessionCaller(token string) Caller {
	sum := sha256.Sum256([]byte(token))
	return Caller(sessionPrefix + hex.EncodeToString(sum[:]))
}

// UserToken returns what a NATS client sends as its token, beside a user's key.
func UserToken(name string) string { return userPrefix + name }

// UserInbox returns the only inbox prefix that a user may listen on.
func UserInbox(name string) string { return userPrefixes.down(name, "inbox") }

// UserAPIPrefix returns where the read-only JSON endpoints answer a user.
func UserAPIPrefix(name string) string { return userPrefixes.up(name, "api") }

func (l *Login) connectToken() string {
	text, _ := json.Marshal(l) //nolint:gosec // it crosses TLS, as a password field would
	return loginPrefix + string(text)
}

func readApplicant(request *jwt.AuthorizationRequestClaims) (Applicant, error) {
	options := request.ConnectOptions
	applicant := Applicant{Key: options.Nkey, Host: request.ClientInformation.Host}
	if name, ok := strings.CutPrefix(options.Token, userPrefix); ok && name != "" {
		applicant.User = name
		return applicant, nil
	}
	if text, ok := strings.CutPrefix(options.Token, loginPrefix); ok {
		applicant.Login = &Login{}
		err := json.Unmarshal([]byte(text), applicant.Login)
		return applicant, err
	}

	applicant.ID, applicant.JoinSecret = options.Name, options.Token
	return applicant, CheckAgentID(applicant.ID)
}

func (a Applicant) claims(admission Admission, userKey string) *jwt.UserClaims {
	claims := jwt.NewUserClaims(userKey)
	name, own := a.ID, agentPrefixes
	claims.Audience, claims.Subs = AccountAgents, maxSubscriptions
	if !a.IsAgent() {
		name, own = a.User, userPrefixes
		if a.Login != nil {
			name = string(SessionCaller(a.Login.Token))
		}
		claims.Audience, claims.Expires = AccountUsers, time.Now().Add(userRecheck).Unix()
	}

	// A client publishes only under its own name, which is how a controller knows who speaks.
	claims.Name = Token(name)
	claims.Pub.Allow.Add(own.up(name, ">"))
	if admission.Admin {
		// Not brine.ctl, where a request says for itself who asks.
		claims.Audience, claims.Subs = AccountStore, jwt.NoLimit
		claims.Pub.Allow.Add("$JS.>", "$KV.>", "$O.>", "$SRV.>", APIPrefix+".>")
		if !admission.Until.IsZero() {
			claims.Expires = min(claims.Expires, admission.Until.Unix())
		}
	} else {
		claims.Sub.Allow.Add(own.down(name, ">"))
	}

	return claims
}
