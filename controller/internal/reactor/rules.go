package reactor

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/reaction"
)

const (
	changesKey = Follower + ".rules"
	// settingName stands for the file in a report on the rules themselves.
	settingName = "the reactor setting"
)

// changes is what the reactor runner has done to the rules, for every controller.
type changes struct {
	Added []addedRule `json:"added,omitempty"`
	// Deleted holds rules of the settings. One that is edited there counts again.
	Deleted reaction.Rules `json:"deleted,omitempty"`
}

type addedRule struct {
	reaction.Rule
	// After is the end of the ledger when it was added.
	After uint64 `json:"after"`
}

// ruleset is the rules in force.
type ruleset struct {
	configured reaction.Rules
	added      []addedRule
}

func (c changes) applyTo(configured reaction.Rules) ruleset {
	isDeleted := func(rule reaction.Rule) bool {
		return slices.ContainsFunc(c.Deleted, func(gone reaction.Rule) bool {
			return gone.Tag == rule.Tag && slices.Equal(gone.Files, rule.Files)
		})
	}
	return ruleset{configured: slices.DeleteFunc(slices.Clone(configured), isDeleted), added: c.Added}
}

// at returns the rules for an event at a position. A rule does not apply to events from before it was added.
func (set ruleset) at(position uint64) reaction.Rules {
	rules := slices.Clip(set.configured)
	for _, rule := range set.added {
		if position > rule.After {
			rules = append(rules, rule.Rule)
		}
	}
	return rules
}

func (set ruleset) all() reaction.Rules { return set.at(math.MaxUint64) }

func (set ruleset) files(tag string, position uint64) []string { return set.at(position).Files(tag) }

// currentRules reads a file of rules anew, as Salt does. While it is broken, the last rules hold.
func (o *ownership) currentRules(ctx context.Context) (ruleset, error) {
	if _, inFile := o.Setting.(value.Str); inFile {
		if rules, err := reaction.ReadRules(o.Setting); err == nil {
			o.configured = rules
			o.problems.clearBroken(settingName)
		} else {
			// Under this tag it is no event, which would only have the file read again.
			o.report(ctx, []failure{{kind: broken, file: settingName, tag: tagPrefix, err: err}})
		}
	}

	stored, err := o.changes.Get(ctx, changesKey)
	return stored.Value.applyTo(o.configured), err
}

// Runners returns the functions that list and change the rules.
func (r *Reactor) Runners() []function.Function {
	return []function.Function{
		{
			Name: "reactor.list", Run: function.With(r.list), ReadOnly: true,
			Doc: "List the tags that cause reactions, with their files.",
		},
		{Name: "reactor.add", Run: function.With(r.add), Doc: "React to a tag with some files, on every controller."},
		{Name: "reactor.delete", Run: function.With(r.delete), Doc: "Stop reacting to a tag, on every controller."},
	}
}

// unusedArgs end the arguments of each of these runners.
type unusedArgs struct {
	Saltenv function.NoEffect `arg:"saltenv=base" doc:"a file's own address names its environment"`
	Test    function.Refused  `arg:"test=None"`
}

// edit changes the stored rules if change says so, and reports whether it did.
func (r *Reactor) edit(ctx context.Context, change func(*changes, ruleset) bool) (changed bool, err error) {
	if !r.Enabled() {
		return false, errors.New("the reactor is not running: set reactor in the master file, even to []")
	}

	configured, err := reaction.ReadRules(r.Setting)
	if err != nil {
		return false, err
	}

	_, err = r.changes.Change(ctx, changesKey, func(c *changes) bool {
		changed = change(c, c.applyTo(configured))
		return changed
	})
	return changed, err
}

func (r *Reactor) list(c *function.Call, _ unusedArgs) (listed value.Value, err error) {
	_, err = r.edit(c.Ctx, func(_ *changes, set ruleset) bool {
		listed = set.all().Describe()
		return false
	})
	return listed, err
}

type addArgs struct {
	Event    string        `arg:"event" doc:"a glob for the tags to react to"`
	Reactors []value.Value `arg:"reactors" doc:"the reaction files, as paths or salt:// addresses"`
	unusedArgs
}

func (r *Reactor) add(c *function.Call, a addArgs) (value.Value, error) {
	rule, err := reaction.NewRule(a.Event, value.NewList(a.Reactors...))
	if err != nil {
		return nil, err
	}

	last, err := r.Store.Log.Last(c.Ctx, "")
	if err != nil {
		return nil, err
	}

	added, err := r.edit(c.Ctx, func(stored *changes, set ruleset) bool {
		stored.Added = append(stored.Added, addedRule{rule, last.Seq})
		return !slices.ContainsFunc(set.all(), func(other reaction.Rule) bool { return other.Tag == rule.Tag })
	})
	return editResult(added, "Reactor added.", "Reactor already exists."), err
}

type deleteArgs struct {
	Event string `arg:"event" doc:"the glob of the rule, as reactor.list shows it"`
	unusedArgs
}

func (r *Reactor) delete(c *function.Call, a deleteArgs) (value.Value, error) {
	deleted, err := r.edit(c.Ctx, func(stored *changes, set ruleset) bool {
		if i := slices.IndexFunc(set.configured, func(rule reaction.Rule) bool { return rule.Tag == a.Event }); i >= 0 {
			stored.Deleted = append(stored.Deleted, set.configured[i])
			return true
		}
		stored.Added = slices.DeleteFunc(stored.Added, func(rule addedRule) bool { return rule.Tag == a.Event })
		return len(stored.Added) < len(set.added)
	})
	return editResult(deleted, "Reactor deleted.", "Reactor does not exist."), err
}

// editResult is how Salt's reactor runner says whether it has changed a rule.
func editResult(done bool, ifDone, ifNot string) value.Value {
	comment := ifNot
	if done {
		comment = ifDone
	}
	return value.NewDict().Set("status", value.Bool(done)).Set("comment", value.Str(comment))
}
