package bus

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The NATS accounts of a mesh.
const (
	AccountAuth   = "AUTH"
	AccountStore  = "BRINE"
	AccountAgents = "AGENTS"
	AccountUsers  = "USERS"
	AccountSystem = "SYS"
)

const (
	controlPrefix = "brine.ctl."
	eventsPrefix  = "brine.events."
	logPrefix     = "brine.log."
	livePrefix    = "brine.live."

	// APIPrefix is where the read-only micro endpoints answer.
	APIPrefix = "brine.api"
	// SharedLogSubject holds the events and runs that belong to no job of a controller's.
	SharedLogSubject = logPrefix + "shared"

	queueGroup = "controllers"
)

// maxAgentID is the length limit of an agent's id, in bytes.
const maxAgentID = 255

// SyndicPrefix starts the id of a syndic's key, and of no agent's.
const SyndicPrefix = "syndic:"

// CheckAgentID says why id cannot name an agent, or returns nil.
func CheckAgentID(id string) error {
	switch {
	case id == "":
		return errors.New("the agent id is empty")
	case len(id) > maxAgentID:
		return fmt.Errorf("the agent id has %d bytes, over the limit of %d", len(id), maxAgentID)
	case !utf8.ValidString(id), id == ".", id == "..", strings.ContainsAny(id, `/\`),
		strings.ContainsFunc(id, unicode.IsControl):
		return fmt.Errorf("the agent id %q must be usable as a file name: UTF-8 without slashes or control characters", id)
	}
	return nil
}

// Token writes any text as one part of a subject or key.
func Token(text string) string {
	if text == "" {
		return "="
	}
	if !strings.ContainsFunc(text, needsEscape) {
		return text
	}

	var token strings.Builder
	token.Grow(len(text))
	for _, b := range []byte(text) {
		if needsEscape(rune(b)) {
			const digits = "0123456789ABCDEF"
			token.Write([]byte{'=', digits[b>>4], digits[b&15]})
		} else {
			token.WriteByte(b)
		}
	}
	return token.String()
}

func needsEscape(r rune) bool {
	plain := r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '_' || r == '-'
	return !plain
}

// parseToken reverses Token. It refuses any other spelling of the same text.
func parseToken(token string) (string, bool) {
	if token == "=" {
		return "", true
	}

	parts := strings.Split(token, "=")
	text := parts[0]
	for _, part := range parts[1:] {
		b, err := hex.DecodeString(part[:min(2, len(part))])
		if err != nil || len(b) != 1 {
			return "", false
		}
		text += string(b) + part[2:]
	}
	return text, Token(text) == token
}

// JobLogSubject holds all that is stored about one job.
func JobLogSubject(jid string) string { return logPrefix + "job." + Token(jid) }

// EventSubject is where the live JSON copy of an event appears.
func EventSubject(tag string) string {
	parts := strings.Split(tag, "/")
	for i, part := range parts {
		parts[i] = Token(part)
	}
	return eventsPrefix + strings.Join(parts, ".")
}

// subjectPrefixes are the subject prefixes on which one kind of client publishes (up) and subscribes (down).
type subjectPrefixes struct{ upPrefix, downPrefix string }

var (
	agentPrefixes = subjectPrefixes{"brine.up.", "brine.down."}
	userPrefixes  = subjectPrefixes{"brine.user.", "brine.reply."}
)

func (l subjectPrefixes) up(name, rest string) string { return l.upPrefix + Token(name) + "." + rest }
func (l subjectPrefixes) down(name, rest string) string {
	return l.downPrefix + Token(name) + "." + rest
}
