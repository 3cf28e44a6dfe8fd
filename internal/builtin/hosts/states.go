package hosts

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// The states work through the functions that Salt's do, so a site's own are called in their place.
var states = []state.Function{
	{Name: "host.present", Plan: state.With(present), FollowsOverride: true, Doc: "Keep a name at an address."},
	{Name: "host.absent", Plan: state.With(absent), FollowsOverride: true, Doc: "Keep a name away from an address."},
	{Name: "host.only", Plan: state.With(only), FollowsOverride: true, Doc: "Keep exactly these names at an address."},
}

// step is one call that changes the hosts of an address.
type step struct {
	function, ip, text string
	// kind is its key in the changes of host.present.
	kind string
}

func (s step) apply(c *state.Call) error {
	done, err := c.Invoke(s.function, []value.Value{value.Str(s.ip), value.Str(s.text)}, nil)
	if err != nil {
		return err
	}
	if !value.Truth(done) {
		return fmt.Errorf("%s did not report success for %s", s.function, s.ip)
	}
	return nil
}

// changesOf groups the texts of some steps by kind, and then by address.
func changesOf(steps []step) *value.Dict {
	changes := value.NewDict()
	for _, s := range steps {
		byAddress := value.NewDict().Set(s.ip, value.NewList(value.Str(s.text)))
		value.Merge(changes, value.NewDict().Set(s.kind, byAddress), true)
	}
	return changes
}

type hostArgs struct {
	Name string   `arg:"name" doc:"the host name, or several between spaces"`
	IPs  []string `arg:"ip" doc:"the address, or a list of them"`
}

type presentArgs struct {
	hostArgs
	Comment string `arg:"comment=" doc:"a comment for the line of each address"`
	Clean   bool   `arg:"clean=False" doc:"take the name from every other address, which otherwise draws a warning"`
}

func present(c *state.Call, args presentArgs) (state.Plan, error) {
	names, err := splitNames(args.Name)
	if err != nil {
		return state.Plan{}, err
	}
	if err := check(args.IPs, names, args.Comment); err != nil {
		return state.Plan{}, err
	}
	if len(args.IPs) == 0 || len(names) == 0 {
		return state.Plan{}, function.BadArgument("name and ip must not be empty")
	}

	t, err := currentTable(c)
	if err != nil {
		return state.Plan{}, err
	}
	var steps []step
	for _, name := range names {
		steps = append(steps, stepsToPlace(c, t, name, args)...)
	}

	subject := "The host " + args.Name
	if len(steps) == 0 {
		return state.Unchanged(subject + " needs no change"), nil
	}

	return state.Change(subject+" would be set", changesOf(steps), func() (state.Report, error) {
		for i, s := range steps {
			if err := s.apply(c); err != nil {
				return state.Report{Changes: changesOf(steps[:i])}, err
			}
		}
		return state.Done(subject+" was set", changesOf(steps)), nil
	}), nil
}

// currentTable returns a copy of the hosts to work on: the file's, or those that a site's own module lists.
func currentTable(c *state.Call) (*table, error) {
	if !c.Overridden() {
		return readTable(&c.Call)
	}

	answer, err := c.Invoke("hosts.list_hosts", nil, nil)
	if err != nil {
		return nil, err
	}
	listing, ok := answer.(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("hosts.list_hosts must return a dictionary, and not this %s", answer.TypeName())
	}

	t := &table{}
	for ip, item := range listing.All() {
		// The listing also has the lines of comments, as lists.
		if described, ok := item.(*value.Dict); ok {
			comment, _ := described.At("comment").(value.Str)
			t.lines = append(t.lines, entry{value.Text(ip), value.Texts(described.At("aliases")), string(comment)}.String())
		}
	}
	return t, nil
}

// stepsToPlace puts one name at the wanted addresses in t, and returns the steps that do the same for real.
func stepsToPlace(c *state.Call, t *table, name string, args presentArgs) []step {
	var steps []step
	for _, ip := range args.IPs {
		if t.add(ip, name) {
			steps = append(steps, step{"hosts.add_host", ip, name, "added"})
		}
		if args.Comment != "" && t.setComment(ip, args.Comment) {
			steps = append(steps, step{"hosts.set_comment", ip, args.Comment, "comment_added"})
		}
	}

	for _, ip := range t.addresses(name) {
		switch {
		case slices.Contains(args.IPs, ip):
		case args.Clean:
			t.remove(ip, name)
			steps = append(steps, step{"hosts.rm_host", ip, name, "removed"})
		default:
			c.Warn("%s is also at %s. Add that address to ip, or set clean to remove it.", name, ip)
		}
	}
	return steps
}

func absent(c *state.Call, args hostArgs) (state.Plan, error) {
	names, err := splitNames(args.Name)
	if err != nil {
		return state.Plan{}, err
	}

	var steps []step
	for _, ip := range args.IPs {
		for _, name := range names {
			has, err := c.Invoke("hosts.has_pair", []value.Value{value.Str(ip), value.Str(name)}, nil)
			if err != nil {
				return state.Plan{}, err
			}
			if value.Truth(has) {
				steps = append(steps, step{function: "hosts.rm_host", ip: ip, text: name})
			}
		}
	}

	subject := "The host " + args.Name
	if len(steps) == 0 {
		return state.Unchanged(subject + " needs no change"), nil
	}

	return state.Change(subject+" would be removed", nil, func() (state.Report, error) {
		report := state.Done(subject+" was removed", value.NewDict())
		for _, s := range steps {
			if err := s.apply(c); err != nil {
				return report, err
			}
			report.Changes.Set("host", value.Str(args.Name))
		}
		return report, nil
	}), nil
}

type onlyArgs struct {
	IP        string   `arg:"name" doc:"the address"`
	Hostnames []string `arg:"hostnames" doc:"all its names, in order; an empty list removes the address"`
}

func only(c *state.Call, args onlyArgs) (state.Plan, error) {
	names, err := splitNames(args.Hostnames...)
	if err != nil {
		return state.Plan{}, err
	}
	if err := check([]string{args.IP}, names, ""); err != nil {
		return state.Plan{}, err
	}
	current, err := c.Invoke("hosts.get_alias", []value.Value{value.Str(args.IP)}, nil)
	if err != nil {
		return state.Plan{}, err
	}

	subject := "The address " + args.IP
	old, wanted := strings.Join(value.Texts(current), " "), strings.Join(names, " ")
	if old == wanted {
		return state.Unchanged(subject + " needs no change"), nil
	}

	return state.Change(fmt.Sprintf("%s would be set to %q", subject, wanted), nil, func() (state.Report, error) {
		if err := replaceNames(c, args.IP, names); err != nil {
			return state.Report{}, err
		}
		changes := value.NewDict().Set(args.IP, record.Of("old new", record.Text, old, wanted))
		return state.Done(fmt.Sprintf("%s was set to %q", subject, wanted), changes), nil
	}), nil
}

func replaceNames(c *state.Call, ip string, names []string) error {
	if c.Overridden() {
		return step{function: "hosts.set_host", ip: ip, text: strings.Join(names, " ")}.apply(c)
	}

	// The built-in hosts.set_host would also drop the line's comment.
	return editTable(&c.Call, func(t *table) { t.setNames(ip, names) })
}
