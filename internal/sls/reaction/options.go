package reaction

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/sls/topfile"
)

// options holds those options of a reaction that have not been read yet.
type options struct{ *value.Dict }

// take removes an option, and returns it or None.
func (o options) take(name string) value.Value {
	if v, ok := o.Delete(value.Str(name)); ok {
		return v
	}
	return value.None
}

// publicationOptions are what a local reaction takes beside the function's own arguments.
type publicationOptions struct {
	Target       value.Value          `arg:"tgt"`
	TargetType   function.Opt[string] `arg:"tgt_type=None"`
	ExprForm     function.Opt[string] `arg:"expr_form=None"`
	Returners    []string             `arg:"ret=None"`
	ReturnConfig string               `arg:"ret_config=None"`
	ReturnKwargs *value.Dict          `arg:"ret_kwargs=None"`
	Metadata     value.Value          `arg:"metadata=None"`
	Subset       int                  `arg:"subset=0"`
	QueueOffline time.Duration        `arg:"queue_offline=0"`

	Batch          jobs.Amount   `arg:"batch=None"`
	BatchWait      time.Duration `arg:"batch_wait=0"`
	Failhard       bool          `arg:"failhard=False"`
	MaxFailures    jobs.Amount   `arg:"max_failures=None"`
	Canary         int           `arg:"canary=0"`
	SkipLost       bool          `arg:"skip_lost=False"`
	RestartTimeout time.Duration `arg:"restart_timeout=0"`

	_ function.NoEffect `arg:"timeout=None" doc:"nobody waits for a reaction's returns"`
	_ function.NoEffect `arg:"name=None" doc:"the compiler adds it to every entry"`
	_ function.Refused  `arg:"jid="`
}

// publication reads where and how a local reaction's job is sent.
func (o options) publication(request *jobs.Request) error {
	// All but the function's arguments must be options of the publication.
	own := o.Copy()
	for _, name := range []string{"args", "arg", "kwarg"} {
		own.Delete(value.Str(name))
	}
	given, err := function.Bind[publicationOptions](nil, own)
	if err != nil {
		return fmt.Errorf("%w (a function's own arguments go under args)", err)
	}
	for _, name := range own.Keys() {
		o.Delete(name)
	}

	kind := given.TargetType.Or(given.ExprForm.Or("glob"))
	if _, isList := value.Sequence(given.Target); isList && kind != "list" {
		return errors.New("tgt is a list, so it needs tgt_type: list")
	}
	if value.IsNone(given.Target) {
		return errors.New("tgt is empty")
	}

	request.Target = topfile.Target(given.Target, kind)
	request.Subset = given.Subset
	request.QueueFor = given.QueueOffline

	if err := given.setReturning(request); err != nil {
		return err
	}
	return given.setBatch(request)
}

func (given *publicationOptions) setReturning(request *jobs.Request) (err error) {
	request.ReturnConfig = given.ReturnConfig
	isSeparator := func(r rune) bool { return r == ',' || r == ' ' }
	for _, names := range given.Returners {
		request.Returners = slices.AppendSeq(request.Returners, strings.FieldsFuncSeq(names, isSeparator))
	}

	if given.ReturnKwargs != nil {
		request.ReturnKwargs, err = value.EncodeCBOR(given.ReturnKwargs)
		if err != nil {
			return fmt.Errorf("ret_kwargs: %w", err)
		}
	}
	if !value.IsNone(given.Metadata) {
		request.Metadata, err = value.EncodeCBOR(given.Metadata)
		if err != nil {
			return fmt.Errorf("metadata: %w", err)
		}
	}
	return nil
}

func (given *publicationOptions) setBatch(request *jobs.Request) error {
	batch := jobs.Batch{
		Size: given.Batch, Wait: given.BatchWait, Failhard: given.Failhard, MaxFailures: given.MaxFailures,
		Canary: given.Canary, SkipLost: given.SkipLost, RestartTimeout: given.RestartTimeout,
	}

	switch {
	case batch.Size != "":
		request.Batch = &batch
	case batch != jobs.Batch{}:
		return errors.New("batch_wait, failhard, max_failures, canary, skip_lost and restart_timeout need batch")
	}
	return nil
}

// arguments reads either of Salt's schemas: args, or arg and kwarg. A function
// that runs on a controller also takes the options that are left as keywords.
func (o options) arguments(kind Kind) (positional []value.Value, keywords *value.Dict, err error) {
	unified, arg, kwarg := o.take("args"), o.take("arg"), o.take("kwarg")
	if kind == Caller && o.Len() > 0 {
		return nil, nil, fmt.Errorf(
			"%s is not an option of a caller reaction (a function's own arguments go under args)",
			value.Text(o.Keys()[0]))
	}

	keywords = o.Copy()
	if !value.IsNone(unified) {
		if !value.IsNone(arg) || !value.IsNone(kwarg) {
			return nil, nil, errors.New("args cannot be used together with arg or kwarg")
		}

		// A caller reaction's args are positional, unless each is a name with its value.
		items, isList := value.Sequence(unified)
		isPositional := func(item value.Value) bool { return !isPair(item) }
		if isList && kind == Caller && slices.ContainsFunc(items, isPositional) {
			return items, keywords, nil
		}

		err = addKeywords(keywords, "args", unified)
		return nil, keywords, err
	}

	for _, item := range value.Items(arg) {
		word, _ := item.(value.Str)
		if name, text, isKeyword := args.Keyword(string(word)); isKeyword && (kind == Local || kind == Caller) {
			keywords.Set(name, args.ParseValue(text))
		} else {
			positional = append(positional, item)
		}
	}

	err = addKeywords(keywords, "kwarg", kwarg)
	return positional, keywords, err
}

func isPair(item value.Value) bool {
	pair, _ := item.(*value.Dict)
	return pair.Len() == 1
}

func addKeywords(keywords *value.Dict, option string, given value.Value) error {
	for _, item := range value.Items(given) {
		pairs, ok := item.(*value.Dict)
		if !ok {
			return fmt.Errorf("%s must be a mapping, or a list of names with their values", option)
		}
		keywords.Update(pairs)
	}
	return nil
}
