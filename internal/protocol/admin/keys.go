package admin

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

// KeyGroup is a state as Salt names it: in data, and in messages.
type KeyGroup struct {
	State      KeyState
	Name, Word string
}

// KeyGroups is in the order in which Salt shows them.
var KeyGroups = []KeyGroup{
	{Accepted, "minions", "accepted"}, {Pending, "minions_pre", "unaccepted"},
	{Rejected, "minions_rejected", "rejected"}, {Denied, "minions_denied", "denied"},
}

// KeyMatches reports whether match is the id, or has a glob for it between its commas.
func KeyMatches(match, id string) bool {
	return id == match ||
		slices.ContainsFunc(strings.Split(match, ","), func(pattern string) bool { return glob.Match(pattern, id) })
}

// PinName is Salt's name for the key that agents pin, with a number for any but the first.
func PinName(index int) string {
	if index == 0 {
		return "master.pub"
	}
	return "master." + strconv.Itoa(index+1) + ".pub"
}

// SortKeys orders keys by id, whatever its case.
func SortKeys(keys []Key) {
	slices.SortStableFunc(keys, func(a, b Key) int {
		return strings.Compare(strings.ToLower(a.ID), strings.ToLower(b.ID))
	})
}

// Fingerprint is what `brine key -f` and the agent's log show of the key.
func (k Key) Fingerprint() string { return trust.Fingerprint([]byte(k.Public)) }

// AcceptCommand returns the command that accepts this key and no other, wherever it stands.
// The id is quoted, since a stranger may have chosen it.
func (k Key) AcceptCommand() string {
	return fmt.Sprintf("brine key -a %s --fingerprint %s", shellescape.Quote(k.ID), k.Fingerprint())
}

// DeniedAdvice says what to do about a denied key.
func (k Key) DeniedAdvice() string {
	return fmt.Sprintf("a second key claims the id %s, and is denied. If that machine was rebuilt, "+
		"and its agent logs this fingerprint, run `%s`. If not, -d in place of -a drops that key alone",
		shellescape.Quote(k.ID), k.AcceptCommand())
}
