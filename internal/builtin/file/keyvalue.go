package file

import (
	"cmp"
	"errors"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/private"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/textedit"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var keyValueStates = []state.Function{
	{Name: "file.keyvalue", Plan: state.With(keyvalue), Doc: "Set keys in a file of one setting a line."},
}

type keyvalueArgs struct {
	fileNameArg
	Key       function.Opt[string] `arg:"key=None" doc:"the key to set"`
	Value     value.Value          `arg:"value=None" doc:"its value"`
	KeyValues *value.Dict          `arg:"key_values=None" doc:"several keys and their values, in place of those two"`
	Separator string               `arg:"separator==" doc:"what stands between a key and its value"`
	notFoundArgs
	_ function.Refused `arg:"search_only=False"`
	private.ShowArg
	ignoreMissingArg
	Count           int    `arg:"count=1" doc:"how many lines may set a key, after which the rest are removed; -1 keeps all"`
	Uncomment       string `arg:"uncomment=None" doc:"the characters that start a comment, so that a key which is commented out is set there"`
	KeyIgnoreCase   bool   `arg:"key_ignore_case=False" doc:"find keys in any case"`
	ValueIgnoreCase bool   `arg:"value_ignore_case=False" doc:"leave a value that differs only in case"`
}

func keyvalue(c *state.Call, a keyvalueArgs) (state.Plan, error) {
	path, err := statePath(c, a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	settings, err := a.settings()
	if err != nil {
		return state.Plan{}, err
	}

	setter := textedit.KeyValue{
		Settings: settings, Separator: a.Separator, Count: a.Count, Uncomment: a.Uncomment,
		IgnoreKeyCase: a.KeyIgnoreCase, IgnoreValCase: a.ValueIgnoreCase, Append: a.Append, Prepend: a.Prepend,
	}
	var report string
	edit, err := planEdit(path, "", func(text string) (edited string, err error) {
		edited, report, err = setter.Apply(text)
		return edited, err
	})
	if err != nil || !edit.changed() {
		return state.Unchanged(nothingToEdit), a.unlessIgnored(err)
	}

	report = cmp.Or(a.Visibility().Placeholder(&c.Call, path, fileops.Perms{}), report)
	return editStep(change("diff", escapeInvalidUTF8(report))).by(edit.apply)
}

func (a keyvalueArgs) settings() ([]textedit.Setting, error) {
	pairs := a.KeyValues
	single := a.Key.Set && !value.IsNone(a.Value)
	if single == (pairs.Len() > 0) {
		return nil, errors.New("give either key and value, or key_values")
	}
	if single {
		pairs = value.NewDict().Set(a.Key.Value, a.Value)
	}

	var settings []textedit.Setting
	for key, v := range pairs.All() {
		setting := textedit.Setting{Key: value.Text(key), Value: strings.TrimRight(value.Text(v), "\r\n")}
		if _, isText := v.(value.Str); !isText {
			setting.Note = " (from " + v.TypeName() + " type)" // YAML's yes becomes True, which may surprise
		}
		settings = append(settings, setting)
	}
	return settings, nil
}
