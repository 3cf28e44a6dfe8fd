package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/schedule"
)

// passedOn names the options that a job and schedule.add call the same.
var passedOn = []string{
	"function", "seconds", "minutes", "hours", "days", "return_job", "metadata", "maxrunning", "name", "enabled", "jid_include", "splay", "range",
	"when", "once", "once_fmt", "cron", "returner", "after", "return_config", "return_kwargs", "until", "run_on_start", "skip_during_range", "run_after_skip_range",
}

// jobOptions names the options that schedule.add takes beside the name.
var jobOptions = append(slices.DeleteFunc(slices.Clone(passedOn), func(key string) bool { return key == "name" }), "job_args", "job_kwargs")

// givenOptions returns those of the jobOptions that the call has.
func givenOptions(c *function.Call) *value.Dict {
	given := value.NewDict()
	for _, name := range jobOptions {
		if c.Given(name) {
			given.Set(name, c.Value(name))
		}
	}
	return given
}

// An edit changes a book, and returns the function's answer. The book is stored only if that is a success, and no test.
type edit struct {
	*function.Call
	book *schedule.Book
	name string
}

var errRefused = errors.New("the edit was refused")

func changing(apply func(edit) *value.Dict) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		var reply *value.Dict
		try := func(book *schedule.Book) error {
			e := edit{Call: c, book: book}
			if c.Declares("name") {
				e.name = c.Str("name")
			}
			if reply = apply(e); !value.Truth(reply.At("result")) {
				return errRefused
			}
			return nil
		}
		if c.Bool("test") || c.Env.Schedule == nil {
			return reading(func(_ *function.Call, book *schedule.Book) (value.Value, error) {
				_ = try(book) // the reply says so
				return reply, nil
			})(c)
		}
		if err := c.Env.Schedule.Edit(c.Ctx, try); err != nil && !errors.Is(err, errRefused) {
			return nil, err
		}
		return reply, nil
	}
}

func unchanged(reply *value.Dict) *value.Dict { return reply.Set("changes", value.NewDict()) }

// done words a success. verb is what befell the subject, in the past tense.
func (e edit) done(subject, verb, comment string) *value.Dict {
	if e.Bool("test") {
		if e.name == "" {
			return unchanged(answer(true, "Schedule would be %s.", verb))
		}
		return unchanged(answer(true, "Job: %s would be %s.", subject, verb))
	}
	return answer(true, "%s", comment).Set("changes", value.NewDict().Set(subject, value.Str(verb)))
}

// ownJob returns the options of a job that can be changed, or the answer that says why it cannot.
func (e edit) ownJob() (options, refusal *value.Dict) {
	entry, local := e.book.Local().Get(e.name)
	switch {
	case !local && e.book.Pillar.Has(e.name):
		return nil, unchanged(answer(false, "Job %s comes from the pillar, and can be changed only there.", e.name))
	case !local:
		return nil, unchanged(missing(e.name))
	}
	options, _ = entry.(*value.Dict)
	return options.Copy(), nil
}

// build makes a job of a function's keywords.
func build(book *schedule.Book, name string, keywords *value.Dict) (*value.Dict, error) {
	if name == "" {
		return nil, errors.New("a scheduled job needs a name")
	}
	item := value.NewDict()
	given := value.NewDict().Set("maxrunning", value.Int(1)).Set("name", value.Str(name)).Set("jid_include", value.True).Update(keywords)
	for _, key := range passedOn {
		item.Set(key, given.At(key))
	}
	if _, isList := value.Sequence(keywords.At("job_args")); !isList && !value.IsNone(keywords.At("job_args")) {
		return nil, fmt.Errorf("scheduled job %s: job_args must be a list", name)
	}
	item, _ = show(name, item.Set("args", keywords.At("job_args")).Set("kwargs", keywords.At("job_kwargs"))).(*value.Dict)
	_, err := book.Parse(name, item)
	return item, err
}

func buildItem(c *function.Call, book *schedule.Book) (value.Value, error) {
	item, err := build(book, c.Str("name"), givenOptions(c))
	if err != nil {
		return answer(false, "%v", err), nil
	}
	return item, nil
}

func add(e edit) *value.Dict {
	if e.book.All().Has(e.name) {
		return unchanged(answer(false, "Job %s already exists in schedule.", e.name))
	}
	item, err := build(e.book, e.name, givenOptions(e.Call))
	if err != nil {
		return unchanged(answer(false, "%v", err))
	}
	e.book.Put(e.name, item, e.Bool("persist"))
	return e.done(e.name, "added", "Added job: "+e.name+" to schedule.")
}

func modify(e edit) *value.Dict {
	options, refusal := e.ownJob()
	if refusal != nil {
		return refusal
	}
	item, err := build(e.book, e.name, value.NewDict().Set("function", options.At("function")).Update(givenOptions(e.Call)))
	old := show(e.name, options)
	switch {
	case err != nil:
		return unchanged(answer(false, "%v", err))
	case value.Equal(old, item):
		return unchanged(answer(true, "Job %s in correct state", e.name))
	}
	e.book.Put(e.name, item, e.Bool("persist"))
	change := value.NewDict().Set("old", old).Set("new", value.Clone(item))
	return e.done(e.name, "modified", "Modified job: "+e.name+" in schedule.").Set("changes", value.NewDict().Set(e.name, change))
}

func remove(e edit) *value.Dict {
	if _, refusal := e.ownJob(); refusal != nil {
		return refusal
	}
	e.book.Delete(e.name, e.Bool("persist"))
	return e.done(e.name, "removed", "Deleted Job "+e.name+" from schedule.")
}

func purge(e edit) *value.Dict {
	comments, changes := value.NewList(), value.NewDict()
	for _, key := range e.book.All().Keys() {
		if e.name = value.Text(key); e.name != "enabled" && !strings.HasPrefix(e.name, "__") {
			reply := remove(e)
			removed, _ := reply.At("changes").(*value.Dict)
			comments.Append(reply.At("comment"))
			changes.Update(removed)
		}
	}
	return answer(true, "").Set("comment", comments).Set("changes", changes)
}

func switched(on bool) (verb, opening string) {
	if on {
		return "enabled", "Enabled"
	}
	return "disabled", "Disabled"
}

func switchAll(on bool) func(edit) *value.Dict {
	return func(e edit) *value.Dict {
		e.book.Put("enabled", value.Bool(on), e.Bool("persist"))
		verb, opening := switched(on)
		return e.done("schedule", verb, opening+" schedule on minion.")
	}
}

func switchJob(on bool) func(edit) *value.Dict {
	return func(e edit) *value.Dict {
		options, refusal := e.ownJob()
		if refusal != nil {
			return refusal
		}
		if schedule.IsOption(e.name) {
			return unchanged(missing(e.name))
		}
		e.book.Put(e.name, options.Set("enabled", value.Bool(on)), e.Bool("persist"))
		verb, opening := switched(on)
		return e.done(e.name, verb, opening+" Job "+e.name+" in schedule.")
	}
}

func withoutChanges(reply *value.Dict) *value.Dict {
	reply.Delete(value.Str("changes"))
	return reply
}

func save(e edit) *value.Dict {
	e.book.Save()
	return withoutChanges(e.done("schedule", "saved", "Schedule (non-pillar items) saved."))
}

// except returns nil once it has added the time in a parameter to one of the job's lists.
func (e edit) except(list, parameter string) (refusal *value.Dict) {
	if !e.book.All().Has(e.name) {
		return missing(e.name)
	}
	if err := e.book.Except(e.name, list, e.Str(parameter), e.Str("time_fmt"), time.Now()); err != nil {
		return answer(false, "%s: %v", parameter, err)
	}
	return nil
}

func skipJob(e edit) *value.Dict {
	if refusal := e.except("skip_explicit", "current_time"); refusal != nil {
		return refusal
	}
	return withoutChanges(e.done(e.name, "skipped", "Added Skip Job "+e.name+" in schedule."))
}

func postponeJob(e edit) *value.Dict {
	if refusal := cmp.Or(e.except("skip_explicit", "current_time"), e.except("run_explicit", "new_time")); refusal != nil {
		return refusal
	}
	return withoutChanges(e.done(e.name, "postponed", "Postponed Job "+e.name+" in schedule."))
}
