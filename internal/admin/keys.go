package admin

import (
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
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
	return id == match || slices.ContainsFunc(strings.Split(match, ","), func(pattern string) bool { return glob.Match(pattern, id) })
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
	slices.SortStableFunc(keys, func(a, b Key) int { return strings.Compare(strings.ToLower(a.ID), strings.ToLower(b.ID)) })
}
