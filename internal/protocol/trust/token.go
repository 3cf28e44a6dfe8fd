package trust

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"time"
)

const tokenPrefix = "brine1."

// JoinToken is all that an agent needs to enrol unattended.
type JoinToken struct {
	Addresses []string  `json:"addresses"`
	Pins      []string  `json:"pins"`
	Secret    string    `json:"secret"`
	Expires   time.Time `json:"expires"`
}

// String returns the token as one word that is safe in a shell.
func (t JoinToken) String() string {
	// The colons would only make the token longer.
	t.Pins = strings.Fields(strings.ReplaceAll(strings.Join(t.Pins, " "), ":", ""))
	return tokenPrefix + base64.RawURLEncoding.EncodeToString(must(json.Marshal(t)))
}

// ParseJoinToken reverses String.
func ParseJoinToken(text string) (JoinToken, error) {
	var token JoinToken
	encoded, ok := strings.CutPrefix(strings.TrimSpace(text), tokenPrefix)
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if !ok || err != nil || json.Unmarshal(data, &token) != nil || len(token.Addresses) == 0 || len(token.Pins) == 0 {
		return token, errors.New("this is not a whole join token: copy all that `brine token` prints")
	}

	for i, pin := range token.Pins {
		token.Pins[i], err = ParsePin(pin)
		if err != nil {
			return token, err
		}
	}
	return token, nil
}
