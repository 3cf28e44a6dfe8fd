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

func (o options) take(name string) value.Value {
	if v, ok := o.Delete(value.Str(name)); ok {
		return v
	}
	return value.None
}

// publicationParams are what a local reaction takes beside the function's own arguments.
// Nobody waits for its returns, so as in Salt a timeout has no effect.
const publicationParams = "tgt, tgt_type:str=None, expr_form:str=None, ret:list=None, ret_config:str=None, ret_kwargs:dict=None, metadata=None, " +
	"subset:int=0, batch:str=None, batch_wait:float=0, failhard:bool=False, max_failures:str=None, canary:int=0, skip_lost:bool=False, " +
	"restart_timeout:float=0, queue_offline:float=0, timeout=None, name=None, !jid=''"

// publication reads where and how a local reaction's job is sent.
func (o options) publication(request *jobs.Request) error {
	signature, err := function.ParseSignature(publicationParams)
	if err != nil {
		return err
	}
	own := o.Copy()
	for _, name := range []string{"args", "arg", "kwarg"} {
		own.Delete(value.Str(name))
	}
	given, err := signature.Bind(nil, own)
	if err != nil {
		return fmt.Errorf("%w (a function's own arguments go under args)", err)
	}
	for _, name := range own.Keys() {
		o.Delete(name)
	}
	kind := "glob"
	for _, name := range []string{"expr_form", "tgt_type"} {
		if given.Has(name) {
			kind = given.Str(name)
		}
	}
	if _, isList := value.Sequence(given.Value("tgt")); isList && kind != "list" {
		return errors.New("tgt is a list, so it needs tgt_type: list")
	} else if !given.Has("tgt") {
		return errors.New("tgt is empty")
	}
	request.Target = topfile.Target(given.Value("tgt"), kind)
	request.Subset, request.QueueFor, request.ReturnConfig = given.Int("subset"), given.Seconds("queue_offline"), given.Str("ret_config")
	for _, names := range given.Strings("ret") {
		request.Returners = slices.AppendSeq(request.Returners, strings.FieldsFuncSeq(names, func(r rune) bool { return r == ',' || r == ' ' }))
	}
	for name, into := range map[string]*jobs.Value{"ret_kwargs": &request.ReturnKwargs, "metadata": &request.Metadata} {
		if given.Has(name) {
			if *into, err = value.EncodeCBOR(given.Value(name)); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	batch := jobs.Batch{
		Size: jobs.Amount(given.Str("batch")), Wait: time.Duration(given.Float("batch_wait") * float64(time.Second)), Failhard: given.Bool("failhard"),
		MaxFailures: jobs.Amount(given.Str("max_failures")), Canary: given.Int("canary"), SkipLost: given.Bool("skip_lost"),
		RestartTimeout: given.Seconds("restart_timeout"),
	}
	if batch.Size != "" {
		request.Batch = &batch
	} else if batch != (jobs.Batch{}) {
		return errors.New("batch_wait, failhard, max_failures, canary, skip_lost and restart_timeout need batch")
	}
	return nil
}

// arguments reads either of Salt's schemas: args, or arg and kwarg. A function
// that runs on a controller also takes the options that are left as keywords.
func (o options) arguments(kind Kind) (positional []value.Value, keywords *value.Dict, err error) {
	unified, arg, kwarg := o.take("args"), o.take("arg"), o.take("kwarg")
	if kind == Caller && o.Len() > 0 {
		return nil, nil, fmt.Errorf("%s is not an option of a caller reaction (a function's own arguments go under args)", value.Text(o.Keys()[0]))
	}
	keywords = o.Copy()
	if !value.IsNone(unified) {
		if !value.IsNone(arg) || !value.IsNone(kwarg) {
			return nil, nil, errors.New("args cannot be used together with arg or kwarg")
		}
		items, isList := value.Sequence(unified)
		if isList && kind == Caller && slices.ContainsFunc(items, func(item value.Value) bool { return !isPair(item) }) {
			return items, keywords, nil
		}
		return nil, keywords, addKeywords(keywords, "args", unified)
	}
	items, isList := value.Sequence(arg)
	if !isList && !value.IsNone(arg) {
		items = []value.Value{arg}
	}
	for _, item := range items {
		word, _ := item.(value.Str)
		if name, text, isKeyword := args.Keyword(string(word)); isKeyword && (kind == Local || kind == Caller) {
			keywords.Set(name, args.ParseValue(text))
		} else {
			positional = append(positional, item)
		}
	}
	return positional, keywords, addKeywords(keywords, "kwarg", kwarg)
}

func isPair(item value.Value) bool {
	pair, _ := item.(*value.Dict)
	return pair.Len() == 1
}

func addKeywords(keywords *value.Dict, option string, given value.Value) error {
	items, isList := value.Sequence(given)
	if !isList && !value.IsNone(given) {
		items = []value.Value{given}
	}
	for _, item := range items {
		pairs, ok := item.(*value.Dict)
		if !ok {
			return fmt.Errorf("%s must be a mapping, or a list of names with their values", option)
		}
		keywords.Update(pairs)
	}
	return nil
}
