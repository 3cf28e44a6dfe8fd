package command

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/cmd/brine/internal/output"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

func (p *program) keyCommand() *cli.Command {
	return &cli.Command{
		Name: "key", Usage: "list, accept, reject and delete agents' keys (salt-key)",
		Flags: slices.Concat([]cli.Flag{
			textFlag("list l", "list the keys that are `STATE`: accepted, unaccepted, rejected, denied or all"),
			switchFlag("list-all L", "list all keys"),
			textFlag("accept a", "accept the pending keys that match `GLOB`"),
			switchFlag("accept-all A", "accept all pending keys"),
			textFlag("reject r", "reject the pending keys that match `GLOB`"),
			switchFlag("reject-all R", "reject all pending keys"),
			textFlag("delete d", "delete the keys that match `GLOB`"),
			switchFlag("delete-all D", "delete all keys"),
			textFlag("finger f", "print the fingerprints of the keys that match `GLOB`"),
			switchFlag("finger-all F", "print all fingerprints, the one for brine_finger too"),
			textFlag("print p", "print the public keys that match `GLOB`"),
			switchFlag("print-all P", "print all public keys"),
			textFlag("fingerprint",
				"take only the key with this `FINGERPRINT`, whether it is pending, denied or rejected"),
			switchFlag("include-accepted", "also reject accepted keys"),
			switchFlag("include-rejected", "also accept rejected keys"),
			switchFlag("include-denied", "also accept or reject denied keys"),
			switchFlag("include-all", "the same as --include-accepted --include-rejected"),
			switchFlag("yes y", "do not ask"),
			switchFlag("quiet q", "print nothing"),
		}, outputFlags()),
		Action: p.connected(p.key),
	}
}

// keyAction returns the one thing that the flags ask for, and the glob that it applies to.
func keyAction(c *cli.Context) (action, match string, err error) {
	for _, name := range []string{"list", "accept", "reject", "delete", "finger", "print"} {
		if !c.IsSet(name) && !c.Bool(name+"-all") {
			continue
		}
		if action != "" {
			return "", "", usageError("--%s and --%s cannot be used together", action, name)
		}
		action, match = name, "*"
		if c.IsSet(name) {
			match = c.String(name)
		}
	}

	if action == "" {
		action, match = "list", "*"
	}
	return action, match, wantArguments(c, 0, 0)
}

func (p *program) key(c *cli.Context, conn *connection) error {
	action, match, err := keyAction(c)
	if err != nil {
		return err
	}

	list, err := admin.OpListKeys.Call(c.Context, conn.control, struct{}{})
	if err != nil {
		return err
	}

	admin.SortKeys(list.Keys)
	if c.Bool("quiet") {
		conn.to = io.Discard
	}
	if c.IsSet("fingerprint") {
		list.Keys, err = withFingerprint(list.Keys, c.String("fingerprint"), match)
		if err != nil {
			return err
		}
	}

	if action == "list" {
		return listKeys(conn, list.Keys, match)
	}

	keys := slices.DeleteFunc(list.Keys, func(key admin.Key) bool { return !admin.KeyMatches(match, key.ID) })
	if action != "finger" && action != "print" {
		return p.changeKeys(c, conn, action, match, keys)
	}

	shown := describeKeys(keys, list.Pins, action, match)
	if shown.Len() == 0 && match != "*" && !p.asSalt {
		return fmt.Errorf("no key matches '%s'", match)
	}
	return conn.print(shown, "key", 0)
}

// describeKeys returns what the actions "finger" and "print" show, by group and id. The CA's pins count as local keys.
func describeKeys(keys []admin.Key, pins []string, action, match string) *value.Dict {
	shown := value.NewDict()
	add := func(group, id, text string) {
		value.Merge(shown, value.NewDict().Set(group, value.NewDict().Set(id, value.Str(text))), false)
	}

	for i, pin := range pins {
		if name := admin.PinName(i); action == "finger" && admin.KeyMatches(match, name) {
			add("local", name, pin)
		}
	}
	for _, group := range admin.KeyGroups {
		for _, key := range keysIn(keys, group.State) {
			text := key.Public
			if action == "finger" {
				text = key.Fingerprint()
			}
			add(group.Name, key.ID, text)
		}
	}
	return shown
}

// withFingerprint returns the keys that have a fingerprint, and fails if there is none.
func withFingerprint(keys []admin.Key, given, match string) ([]admin.Key, error) {
	fingerprint, err := trust.ParsePin(given)
	if err != nil {
		return nil, usageError("--fingerprint: %v", err)
	}
	found := slices.DeleteFunc(slices.Clone(keys), func(key admin.Key) bool { return key.Fingerprint() != fingerprint })
	if len(found) > 0 {
		return found, nil
	}

	// No second key is noted for an id that is rejected.
	for _, key := range keysIn(keys, admin.Rejected) {
		if key.ID == match {
			return nil, fmt.Errorf("no key has this fingerprint, since the id is rejected. "+
				"To let its agent apply again, run `brine key -d %s`; then repeat this", shellescape.Quote(match))
		}
	}
	return nil, errors.New("no key has this fingerprint; " +
		"an agent that is refused applies again within acceptance_wait_time")
}

func keysIn(keys []admin.Key, states ...admin.KeyState) []admin.Key {
	return slices.DeleteFunc(slices.Clone(keys), func(key admin.Key) bool {
		return !slices.Contains(states, key.State)
	})
}

func idsOf(keys []admin.Key) *value.List {
	ids := value.NewList()
	for _, key := range keys {
		ids.Append(value.Str(key.ID))
	}
	return ids
}

func listKeys(conn *connection, keys []admin.Key, state string) error {
	// As in Salt, the start of a state's word is enough, and "pre" means unaccepted.
	if strings.HasPrefix(state, "pre") || state == "pending" {
		state = "un"
	}

	shown := value.NewDict()

	for _, group := range admin.KeyGroups {
		if state == "*" || state == "all" || len(state) > 1 && strings.HasPrefix(group.Word, state) {
			shown.Set(group.Name, idsOf(keysIn(keys, group.State)))
		}
	}

	if shown.Len() == 0 {
		return usageError("--list takes accepted, unaccepted, rejected, denied or all, not %q", state)
	}
	return conn.print(shown, "key", 0)
}

// eligibleStates returns where an action takes keys, and from which states.
func eligibleStates(c *cli.Context, action string) (to admin.KeyState, from []admin.KeyState) {
	include := func(state admin.KeyState) {
		included := c.Bool("include-"+string(state)) || c.Bool("include-all") && state != admin.Denied
		if included || c.IsSet("fingerprint") {
			from = append(from, state)
		}
	}

	from = []admin.KeyState{admin.Pending}
	switch action {
	case "accept":
		to = admin.Accepted
		include(admin.Rejected)
	case "reject":
		to = admin.Rejected
		include(admin.Accepted)
	default:
		return admin.Deleted, []admin.KeyState{admin.Pending, admin.Accepted, admin.Rejected, admin.Denied}
	}

	include(admin.Denied)
	return to, from
}

func (p *program) changeKeys(c *cli.Context, conn *connection, action, match string, keys []admin.Key) error {
	to, from := eligibleStates(c, action)
	// Under Salt's name, and for all keys at once, nothing is added to what Salt prints.
	skipsDenied := to == admin.Accepted && !slices.Contains(from, admin.Denied)
	if skipsDenied && match != "*" && !p.asSalt && !c.Bool("quiet") {
		for _, key := range keysIn(keys, admin.Denied) {
			defer fmt.Fprintf(p.Err, "Note: %s.\n", output.Sanitize(key.DeniedAdvice()))
		}
	}

	keys = keysIn(keys, from...)
	shown, words := value.NewDict(), []string{"unaccepted"}
	for _, group := range admin.KeyGroups {
		if ids := idsOf(keysIn(keys, group.State)); len(ids.Items) > 0 {
			shown.Set(group.Name, ids)
		}
		if to != admin.Deleted && group.State != admin.Pending && slices.Contains(from, group.State) {
			words = append(words, group.Word)
		}
	}
	if len(keys) == 0 {
		fmt.Fprintf(conn.to, "The key glob '%s' does not match any %s keys.\n", match, strings.Join(words, " or "))
		if p.asSalt || match == "*" {
			return nil
		}
		return exit{status: exitFailed}
	}
	fmt.Fprintf(conn.to, "The following keys are going to be %s:\n", to)
	if err := conn.print(shown, "key", 0); err != nil {
		return err
	}
	if !c.Bool("yes") {
		if yes, err := p.confirm(c, to != admin.Deleted); !yes {
			return err
		}
	}
	return sendKeyChanges(c, conn, keys, to)
}

// sendKeyChanges goes on after a key that the controller refuses to change, and returns all the refusals.
func sendKeyChanges(c *cli.Context, conn *connection, keys []admin.Key, to admin.KeyState) error {
	var refused []error
	for batch := range slices.Chunk(keys, admin.MaxKeysPerChange) {
		change := admin.KeyChange{Keys: batch, To: to, User: userName()}
		refusals, err := admin.OpChangeKeys.Call(c.Context, conn.control, change)
		if err != nil {
			return err
		}

		for i, refusal := range refusals {
			if refusal != "" {
				refused = append(refused, fmt.Errorf("the key of %s was not %s: %s", batch[i].ID, to, refusal))
			} else {
				fmt.Fprintf(conn.to, "Key for minion %s %s.\n", output.Sanitize(batch[i].ID), to)
			}
		}
	}
	return errors.Join(refused...)
}

// confirm asks as Salt does. No answer at all is never a yes.
func (p *program) confirm(c *cli.Context, byDefault bool) (bool, error) {
	prompt := "Proceed? [N/y] "
	if byDefault {
		prompt = "Proceed? [n/Y] "
	}

	fmt.Fprint(p.Out, prompt)
	// The read cannot be cancelled, so Ctrl-C must not wait for it.
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(p.In).ReadString('\n')
		answers <- line
	}()

	select {
	case <-c.Done():
		return false, exit{status: exitInterrupted}
	case line := <-answers:
		if line == "" {
			return false, errors.New("no answer came, so nothing was changed; -y does not ask")
		}
		answer := strings.ToLower(strings.TrimSpace(line))
		return answer == "" && byDefault || strings.HasPrefix(answer, "y"), nil
	}
}
