package render

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	// minCiphertext is less than any encrypted message takes, in base64.
	minCiphertext = 48
	// pieceLength is how much of a message tells it from all others, after a start that it may share with them.
	pieceLength = 32
)

var errUnknownOrigin = errors.New("a PGP message is not decrypted, since it may be an agent's: it must stand " +
	"whole in a pillar file or a setting, or come whole from an external pillar or from a function that reads it")

// relayingModules hand on or transform what an agent has said, so what they return vouches for nothing.
var relayingModules = strings.Fields("grains config saltutil hashutil slsutil defaults test")

// origins knows which PGP messages belong to the pillar that is being compiled. An agent that has found the
// ciphertext of another's secret must not have it decrypted by putting it where a template prints it.
//
// A template or YAML's escapes can undo any disguise, so looking for the message in the agent's data is not
// enough. It must also be in what the site wrote, and in the text that a template made for this agent.
// The methods of a nil *origins do nothing. It is safe for concurrent use.
type origins struct {
	mu sync.Mutex
	// written holds the site's own texts.
	written corpus
	// rendered holds the texts that became data.
	rendered corpus
	// mined holds what agents have published.
	mined corpus
	// claimed returns what the agent has sent, and configured the site's settings, both packed.
	claimed, configured func() string
}

type originsKey struct{}

// Distrusting returns a context under which Decrypt takes only the site's own messages, such as those in its
// settings, and none from claims.
func Distrusting(ctx context.Context, claims, settings value.Value) context.Context {
	configured := sync.OnceValue(func() string {
		var all strings.Builder
		eachText(settings, 0, func(text string) { all.WriteString(pack(text)) })
		return all.String()
	})

	claimed := sync.OnceValue(func() string {
		var plain, decoded strings.Builder
		eachText(claims, 0, func(text string) {
			packed := pack(text)
			plain.WriteString(packed)
			inner, _ := base64.StdEncoding.DecodeString(packed) // what it could read is enough
			decoded.WriteString(pack(string(inner)))
		})
		return plain.String() + decoded.String()
	})
	return context.WithValue(ctx, originsKey{}, &origins{claimed: claimed, configured: configured})
}

func originsOf(ctx context.Context) *origins {
	o, _ := ctx.Value(originsKey{}).(*origins)
	return o
}

// Vouch lets Decrypt take the messages in data that the site's own code made, but for those that it was given.
func Vouch(ctx context.Context, data, given value.Value) {
	o := originsOf(ctx)
	if o == nil {
		return
	}

	handedBack := map[string]bool{}
	eachText(given, 0, func(text string) { handedBack[text] = true })
	eachText(data, 0, func(text string) {
		if !handedBack[text] {
			o.noteWritten(text)
			o.noteRendered(text)
		}
	})
}

// noteWritten records a text as the site's own.
func (o *origins) noteWritten(text string) {
	if o != nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.written.add(text)
	}
}

// noteRendered records a text that is about to become this agent's data.
func (o *origins) noteRendered(text string) {
	if o != nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.rendered.add(text)
	}
}

// noteResult takes what a function returned to a template.
func (o *origins) noteResult(function string, result value.Value) {
	if o == nil {
		return
	}

	o.mu.Lock()
	defer o.mu.Unlock()

	switch name, _, _ := strings.Cut(function, "."); {
	case name == "mine":
		eachText(result, 0, o.mined.add)
	case !slices.Contains(relayingModules, name):
		eachText(result, 0, o.written.add)
	}
}

// admit returns the body to decrypt, which holds nothing but what it has checked, or "" if the message is the agent's.
func (o *origins) admit(body string) (string, error) {
	if o == nil {
		return body, nil
	}

	var lines []string
	for line := range strings.Lines(body) {
		if packed := pack(line); packed != "" && !strings.Contains(line, ":") { // a header has a colon
			lines = append(lines, packed)
		}
	}
	payload := strings.Join(lines, "")

	o.mu.Lock()
	defer o.mu.Unlock()

	// Any piece of it in what an agent has said makes it the agent's.
	for start := pieceLength; start+pieceLength <= len(payload); start += pieceLength {
		piece := payload[start : start+pieceLength]
		if strings.Contains(o.claimed(), piece) || o.mined.contains(piece) {
			return "", nil
		}
	}

	// One that is too short to be a message goes on, and gpg says what is wrong with it.
	isWritten := o.written.contains(payload) || strings.Contains(o.configured(), payload)
	isOwn := isWritten && o.rendered.contains(payload)
	if !isOwn && len(payload) >= minCiphertext {
		return "", errUnknownOrigin
	}
	return "\n\n" + strings.Join(lines, "\n") + "\n", nil
}

// corpus holds texts in which to find a message, however it is indented, quoted or folded there.
type corpus struct {
	texts []string
	// packed counts the texts that have been packed. Most pillars decrypt nothing, and pack none.
	packed int
}

func (c *corpus) add(text string) {
	if len(text) >= minCiphertext {
		c.texts = append(c.texts, text)
	}
}

func (c *corpus) contains(payload string) bool {
	for ; c.packed < len(c.texts); c.packed++ {
		c.texts[c.packed] = pack(c.texts[c.packed])
	}

	for _, text := range slices.Backward(c.texts) {
		if strings.Contains(text, payload) {
			return true
		}
	}
	return false
}

var escapedSpace = strings.NewReplacer(`\n`, "", `\r`, "", `\t`, "")

// pack keeps the characters of base64.
func pack(text string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '+' || r == '/' || r == '=' {
			return r
		}
		return -1
	}, escapedSpace.Replace(text))
}

// eachText visits the texts and bytes in v. Unlike secret.Leaves it takes
// in keys, where an agent can put a message too, and leaves out numbers.
func eachText(v value.Value, depth int, visit func(string)) {
	if depth > value.MaxDepth {
		return
	}

	switch v := v.(type) {
	case value.Str:
		visit(string(v))
	case value.Bytes:
		visit(string(v))
	case *value.Dict:
		for key, item := range v.All() {
			eachText(key, depth+1, visit)
			eachText(item, depth+1, visit)
		}
	default:
		items, _ := value.Sequence(v)
		for _, item := range items {
			eachText(item, depth+1, visit)
		}
	}
}
