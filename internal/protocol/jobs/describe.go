package jobs

import (
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/targeting"
)

// Describe returns the job as Salt shows it: a map of jid, fun, arg, tgt,
// tgt_type, user, and metadata and schedule if it has them.
func (j *Job) Describe() Value { return encodeOrError(j.describe()) }

// DescribeResult returns a return as Salt shows it: a map of return, retcode,
// success, and out if the function names an outputter.
func (j *Job) DescribeResult(result Result) Value {
	return encodeOrError(j.describeResult(result, value.Readable(result.Value)))
}

// DescribeReturn returns a return as a returner gets it: what DescribeResult
// gives, with id, jid, fun, fun_args, user, and metadata if the job has any.
func (j *Job) DescribeReturn(result Result) Value {
	entry := Entry{
		Kind: KindReturn, JID: j.ID, Agent: result.Agent, Retcode: result.Retcode, Retcodes: result.Retcodes,
		Outputter: result.Outputter,
	}
	fields := describeReturn(&entry, j, value.Readable(result.Value))
	fields.Delete(value.Str("cmd"))
	return encodeOrError(fields)
}

// encodeOrError encodes the fields, or else a map that holds the error. Only data that nests to the limit fails.
func encodeOrError(fields *value.Dict) Value {
	encoded, err := value.EncodeCBOR(fields)
	if err != nil {
		return encodeOrError(value.NewDict().Set("error", value.Str(err.Error())))
	}
	return encoded
}

func (j *Job) describe() *value.Dict {
	var target value.Value = value.Str(j.Target.Expr)
	if j.Target.Type == targeting.List {
		ids := j.Target.IDs
		if ids == nil {
			ids = strings.Split(j.Target.Expr, ",")
		}
		target = value.StrList(ids)
	}

	fields := value.NewDict().Set("jid", value.Str(j.ID)).Set("fun", j.functions()).Set("arg", j.arguments(true)).
		Set("tgt", target).Set("tgt_type", value.Str(targetType(j))).Set("user", value.Str(j.User))
	if len(j.Metadata) > 0 {
		fields.Set("metadata", value.Readable(j.Metadata))
	}
	return j.nameSchedule(fields)
}

func (j *Job) nameSchedule(fields *value.Dict) *value.Dict {
	if j.Schedule != "" {
		fields.Set("schedule", value.Str(j.Schedule))
	}
	return fields
}

// eachCall returns what show makes of the one call, or a list for a compound call.
func (j *Job) eachCall(show func(Call) value.Value) value.Value {
	if len(j.Calls) == 1 {
		return show(j.Calls[0])
	}
	all := value.NewList()
	for _, call := range j.Calls {
		all.Append(show(call))
	}
	return all
}

func (j *Job) functions() value.Value {
	return j.eachCall(func(call Call) value.Value {
		if j.Wheel {
			return value.Str("wheel." + call.Function)
		}
		if j.Runner {
			return value.Str("runner." + call.Function)
		}
		return value.Str(call.Function)
	})
}

// arguments lists the keywords last, as one map. Salt marks that map with __kwarg__ in a job, and not in a return.
func (j *Job) arguments(marked bool) value.Value {
	return j.eachCall(func(call Call) value.Value {
		args := value.NewList()
		for _, arg := range call.Args {
			args.Append(value.Readable(arg))
		}

		if kwargs, _ := value.DecodeCBORDict(call.Kwargs); kwargs.Len() > 0 {
			if marked {
				kwargs.Set("__kwarg__", value.True)
			}
			args.Append(kwargs)
		}
		return args
	})
}

func (j *Job) describeResult(result Result, returned value.Value) *value.Dict {
	retcode := j.eachRetcode(result, returned, func(code int) value.Value { return value.Int(code) })
	success := j.eachRetcode(result, returned, func(code int) value.Value { return value.Bool(code == 0) })
	fields := value.NewDict().Set("return", returned).Set("retcode", retcode).Set("success", success)
	if result.Outputter != "" {
		fields.Set("out", value.Str(result.Outputter))
	}
	if result.Restart != nil {
		fields.Set("restart", value.Str(result.Restart.What))
	}
	return fields
}

// eachRetcode gives a compound call's retcodes the shape of its return: a map by function, or a list.
func (j *Job) eachRetcode(result Result, returned value.Value, show func(int) value.Value) value.Value {
	if len(j.Calls) < 2 || len(result.Retcodes) != len(j.Calls) {
		return show(result.Retcode)
	}

	byName, inOrder := value.NewDict(), value.NewList()
	for i, call := range j.Calls {
		byName.Set(call.Function, show(result.Retcodes[i]))
		inOrder.Append(show(result.Retcodes[i]))
	}

	if _, ordered := returned.(*value.List); ordered {
		return inOrder
	}
	return byName
}
