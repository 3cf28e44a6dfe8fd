package schedule

import (
	"errors"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/schedule"
)

var errRefused = errors.New("the edit was refused")

// changing returns the Handler for an edit, which changes a book in memory and returns the function's answer.
// The book is stored only if that answer is a success, and the call is no test.
func changing[A interface{ isTest() bool }](edit func(*schedule.Book, A) *value.Dict) function.Handler {
	return function.With(func(c *function.Call, a A) (value.Value, error) {
		if !function.Present(c.Env.Schedule) {
			return nil, errNoSchedule
		}

		if a.isTest() {
			book, err := c.Env.Schedule.Book(c.Ctx)
			if err != nil {
				return nil, err
			}
			return edit(book, a), nil
		}

		var reply *value.Dict
		err := c.Env.Schedule.Edit(c.Ctx, func(book *schedule.Book) error {
			reply = edit(book, a)
			if !value.Truth(reply.At("result")) {
				return errRefused
			}
			return nil
		})
		if err != nil && !errors.Is(err, errRefused) {
			return nil, err
		}
		return reply, nil
	})
}

type testArg struct {
	Test bool `arg:"test=False" doc:"only say what would be done"`
}

func (a testArg) isTest() bool { return a.Test }

// jobDone words a success. verb is what was done to the job, in the past tense.
func (a testArg) jobDone(name, verb, comment string) *value.Dict {
	if a.Test {
		return unchanged(answer(true, "Job: %s would be %s.", name, verb))
	}
	return answer(true, "%s", comment).Set("changes", value.NewDict().Set(name, value.Str(verb)))
}

// scheduleDone is jobDone for the schedule as a whole.
func (a testArg) scheduleDone(verb, comment string) *value.Dict {
	if a.Test {
		return unchanged(answer(true, "Schedule would be %s.", verb))
	}
	return a.jobDone("schedule", verb, comment)
}

// unchanged gives an answer empty changes.
func unchanged(reply *value.Dict) *value.Dict { return reply.Set("changes", value.NewDict()) }

// withoutChanges is for the functions whose answer in Salt has no such key.
func withoutChanges(reply *value.Dict) *value.Dict {
	reply.Delete(value.Str("changes"))
	return reply
}

// editArgs end the arguments of most functions that change the schedule.
type editArgs struct {
	_ function.KeywordsOnly
	testArg
	Persist bool              `arg:"persist=True" doc:"save the change, so that it outlasts a restart"`
	_       function.NoEffect `arg:"offline=False" doc:"no change needs the daemon"`
	_       function.IgnoredKeywords
}

// ownJob returns a copy of the options of a job that can be changed, or the answer that says why it cannot.
func ownJob(book *schedule.Book, name string) (options, refusal *value.Dict) {
	entry, local := book.Local().Get(name)
	switch {
	case !local && book.Pillar.Has(name):
		return nil, unchanged(answer(false, "Job %s comes from the pillar, and can be changed only there.", name))
	case !local:
		return nil, unchanged(missing(name))
	}

	options, _ = entry.(*value.Dict)
	return options.Copy(), nil
}

type addArgs struct {
	jobArgs
	editArgs
}

func add(book *schedule.Book, a addArgs) *value.Dict {
	if book.All().Has(a.Name) {
		return unchanged(answer(false, "Job %s already exists in schedule.", a.Name))
	}
	job, err := build(book, a.Name, a.given())
	if err != nil {
		return unchanged(answer(false, "%v", err))
	}

	book.Put(a.Name, job, a.Persist)
	return a.jobDone(a.Name, "added", "Added job: "+a.Name+" to schedule.")
}

func modify(book *schedule.Book, a addArgs) *value.Dict {
	options, refusal := ownJob(book, a.Name)
	if refusal != nil {
		return refusal
	}
	job, err := build(book, a.Name, value.NewDict().Set("function", options.At("function")).Update(a.given()))
	if err != nil {
		return unchanged(answer(false, "%v", err))
	}

	old := show(a.Name, options)
	if value.Equal(old, job) {
		return unchanged(answer(true, "Job %s in correct state", a.Name))
	}

	book.Put(a.Name, job, a.Persist)
	change := value.NewDict().Set("old", old).Set("new", value.Clone(job))
	reply := a.jobDone(a.Name, "modified", "Modified job: "+a.Name+" in schedule.")
	return reply.Set("changes", value.NewDict().Set(a.Name, change))
}

type oneJobArgs struct {
	nameArg
	editArgs
}

func remove(book *schedule.Book, a oneJobArgs) *value.Dict {
	if _, refusal := ownJob(book, a.Name); refusal != nil {
		return refusal
	}

	book.Delete(a.Name, a.Persist)
	return a.jobDone(a.Name, "removed", "Deleted Job "+a.Name+" from schedule.")
}

func purge(book *schedule.Book, a editArgs) *value.Dict {
	comments, changes := value.NewList(), value.NewDict()
	for _, key := range book.All().Keys() {
		name := value.Text(key)
		if name == "enabled" || isHidden(name) {
			continue
		}

		reply := remove(book, oneJobArgs{nameArg{name}, a})
		removed, _ := reply.At("changes").(*value.Dict)
		comments.Append(reply.At("comment"))
		changes.Update(removed)
	}
	return answer(true, "").Set("comment", comments).Set("changes", changes)
}

// switchWords returns the verb in the past tense, and the same to start a sentence with.
func switchWords(on bool) (verb, opening string) {
	if on {
		return "enabled", "Enabled"
	}
	return "disabled", "Disabled"
}

func switchAll(on bool) function.Handler {
	verb, opening := switchWords(on)
	return changing(func(book *schedule.Book, a editArgs) *value.Dict {
		book.Put("enabled", value.Bool(on), a.Persist)
		return a.scheduleDone(verb, opening+" schedule on minion.")
	})
}

func switchJob(on bool) function.Handler {
	verb, opening := switchWords(on)
	return changing(func(book *schedule.Book, a oneJobArgs) *value.Dict {
		options, refusal := ownJob(book, a.Name)
		if refusal != nil {
			return refusal
		}
		if schedule.IsOption(a.Name) {
			return unchanged(missing(a.Name))
		}

		book.Put(a.Name, options.Set("enabled", value.Bool(on)), a.Persist)
		return a.jobDone(a.Name, verb, opening+" Job "+a.Name+" in schedule.")
	})
}

type saveArgs struct {
	_ function.KeywordsOnly
	testArg
	_ function.NoEffect `arg:"persist=True" doc:"it always saves"`
	_ function.NoEffect `arg:"offline=False" doc:"no change needs the daemon"`
	_ function.IgnoredKeywords
}

func save(book *schedule.Book, a saveArgs) *value.Dict {
	book.Save()
	return withoutChanges(a.scheduleDone("saved", "Schedule (non-pillar items) saved."))
}

// runArgs name one run of a job.
type runArgs struct {
	nameArg
	CurrentTime string `arg:"current_time" doc:"the time at which the run is due"`
}

type timeArgs struct {
	_          function.KeywordsOnly
	TimeFormat string `arg:"time_fmt=None" doc:"the strptime format of the times; %Y-%m-%dT%H:%M:%S unless given"`
	testArg
	_ function.IgnoredKeywords
}

// skip adds the run to those that its job skips. It returns nil, or the answer that says why it cannot.
func (a runArgs) skip(book *schedule.Book, timeFormat string) (refusal *value.Dict) {
	if !book.All().Has(a.Name) {
		return missing(a.Name)
	}
	if err := book.Except(a.Name, "skip_explicit", a.CurrentTime, timeFormat, time.Now()); err != nil {
		return answer(false, "current_time: %v", err)
	}
	return nil
}

type skipArgs struct {
	runArgs
	timeArgs
}

func skipJob(book *schedule.Book, a skipArgs) *value.Dict {
	if refusal := a.skip(book, a.TimeFormat); refusal != nil {
		return refusal
	}
	return withoutChanges(a.jobDone(a.Name, "skipped", "Added Skip Job "+a.Name+" in schedule."))
}

type postponeArgs struct {
	runArgs
	NewTime string `arg:"new_time" doc:"the time at which to run instead"`
	timeArgs
}

func postponeJob(book *schedule.Book, a postponeArgs) *value.Dict {
	if refusal := a.skip(book, a.TimeFormat); refusal != nil {
		return refusal
	}
	if err := book.Except(a.Name, "run_explicit", a.NewTime, a.TimeFormat, time.Now()); err != nil {
		return answer(false, "new_time: %v", err)
	}
	return withoutChanges(a.jobDone(a.Name, "postponed", "Postponed Job "+a.Name+" in schedule."))
}
