package jobs

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// CheckTag says why a text cannot be an event's tag, or returns nil.
func CheckTag(tag string) error {
	switch {
	case tag == "":
		return errors.New("the event has no tag")
	case len(tag) > MaxName:
		return fmt.Errorf("the event's tag is over the limit of %d bytes", MaxName)
	case strings.ContainsFunc(tag, unicode.IsControl):
		return errors.New("the event's tag has a control character")
	}
	return nil
}

// CheckAgentTag also refuses the tags with which an agent would speak for a
// controller or for another agent.
func CheckAgentTag(tag, agent string) error {
	if err := CheckTag(tag); err != nil {
		return err
	}

	// The padding lets a short tag be indexed.
	parts := append(strings.Split(tag, "/"), "", "")
	reserved := parts[0] == "brine" || parts[0] == "syndic"
	if parts[0] == "salt" {
		switch parts[1] {
		case "job", "run", "wheel", "auth", "key", "presence", "batch", "syndic", "cloud", "fileserver", "netapi",
			"reactors", "stats", "queue":
			reserved = true
		case "minion", "beacon":
			reserved = parts[2] != agent
		}
	}

	if reserved {
		return fmt.Errorf("the tag %q is reserved: agent %s may not send it", tag, agent)
	}
	return nil
}
