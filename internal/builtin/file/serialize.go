package file

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/private"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/textedit"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var serializeStates = []state.Function{{
	Name: "file.serialize", Plan: state.With(serialize),
	Doc: "Keep data in a file as yaml, json, configparser, keyvalue or python.",
}}

type serializeArgs struct {
	fileNameArg
	Dataset       value.Value `arg:"dataset=None" doc:"the data"`
	DatasetPillar string      `arg:"dataset_pillar=None" doc:"the pillar key that holds it instead"`
	Owners
	Mode value.Value `arg:"mode=None" doc:"the mode, in octal"`
	cacheBackupArg
	makedirsArg
	private.ShowArg
	createArg
	MergeIfExists bool `arg:"merge_if_exists=False" doc:"merge the data into what the file holds"`
	encodingArgs
	Serializer       string        `arg:"serializer=None" doc:"the format, if not yaml"`
	SerializerOpts   []value.Value `arg:"serializer_opts=None" doc:"options for writing the format, as a list of pairs such as indent: 4"`
	DeserializerOpts []value.Value `arg:"deserializer_opts=None" doc:"options for reading the file under merge_if_exists"`

	_         function.KeywordsOnly
	Formatter string `arg:"formatter=None" doc:"the old name of serializer"`
	ownerAlias
	_ function.IgnoredKeywords
}

func serialize(c *state.Call, a serializeArgs) (state.Plan, error) {
	path, err := unixArgs{mode: a.Mode, group: a.Group}.statePath(c, a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	exists, err := isRegular(path)
	if err != nil {
		return state.Plan{}, err
	}
	if !exists && !a.Create {
		return unchanged("File %s is not present and is not set for creation", path)
	}

	format, err := a.format()
	if err != nil {
		return state.Plan{}, err
	}
	data, err := a.data(c)
	if err != nil {
		return state.Plan{}, err
	}
	wanted, err := a.withoutContent(c, path)
	if err != nil {
		return state.Plan{}, err
	}

	if !a.MergeIfExists {
		if len(a.DeserializerOpts) > 0 {
			c.Warn("deserializer_opts has no effect without merge_if_exists.")
		}
		return a.planWriting(c, wanted, format, data, existingData{})
	}
	return a.planMerge(c, path, wanted, format, data)
}

// withoutContent returns all that the arguments say of the file but its content.
func (a serializeArgs) withoutContent(c *state.Call, path string) (wantedFile, error) {
	target, err := resolveIfLink(path, true)
	if err != nil {
		return wantedFile{}, err
	}
	perms, err := a.Or(a.Owner).Perms(c.Ctx, a.Mode)
	if err != nil {
		return wantedFile{}, err
	}

	return wantedFile{
		path: target, perms: perms, parents: a.makedirsArg,
		backup: keepsBackup(&c.Call, a.Backup), visibility: diffVisibility(a.ShowChanges),
	}, nil
}

func (a serializeArgs) planMerge(
	c *state.Call, path string, wanted wantedFile, f format, data value.Value,
) (state.Plan, error) {
	old, err := a.readExisting(path, f)
	if err != nil {
		return refuse("read the data in %s: %w", path, err)
	}

	before, _ := old.data.(*value.Dict)
	more, _ := data.(*value.Dict)
	if before == nil || more == nil {
		if value.Truth(old.data) {
			return refuse("merge_if_exists needs a dictionary, both in %s and as the dataset", path)
		}
		return a.planWriting(c, wanted, f, data, old)
	}

	after := merged(before, f.normalize(more))
	if sameData(after, before) {
		return planFile(c, wanted, contentCheck{}) // its layout and comments stay
	}

	// The diff of a merge is of the data, not of the text.
	plan, err := a.planWriting(c, wanted, f, after, old)
	if plan.Changes != nil && a.Visibility().Placeholder(&c.Call, wanted.path, wanted.perms) == "" {
		plan.Changes.Set("diff", dataDiff(before, after))
	}
	return plan, err
}

// planWriting plans a file that holds data. It has the byte order mark and the line ends of old, if that is set.
func (a serializeArgs) planWriting(
	c *state.Call, wanted wantedFile, f format, data value.Value, old existingData,
) (state.Plan, error) {
	// Text beyond ASCII is escaped in YAML, unless there is an encoding to write it in.
	options := value.NewDict().Set("allow_unicode", value.Bool(a.Encoding != "")).Update(flatten(a.SerializerOpts))
	text, err := f.write(&c.Call, data, options)
	if err != nil {
		return state.Plan{}, err
	}

	text += "\n"
	if !strings.Contains(text, "\r\n") {
		text = textedit.KeepLineEnds(old.text, text)
	}
	text, err = old.mark.Save(text)
	if err != nil {
		return state.Plan{}, err
	}
	text, err = a.encode(text)
	if err != nil {
		return state.Plan{}, err
	}

	wanted.content = literal(text)
	return planFile(c, wanted, contentCheck{})
}

// format returns the chosen format, which must implement every option that is given.
func (a serializeArgs) format() (format, error) {
	if a.Serializer != "" && a.Formatter != "" {
		return format{}, errors.New("only one of serializer and formatter is permitted")
	}
	name := strings.ToLower(cmp.Or(a.Serializer, a.Formatter, "yaml"))
	chosen, known := formats[name]
	if !known {
		return format{}, fmt.Errorf(
			"brine does not implement the serializer '%s': it has yaml, json, configparser, keyvalue and python", name)
	}

	check := func(param string, given []value.Value, allowed string) error {
		for _, key := range flatten(given).Keys() {
			if !slices.Contains(strings.Fields(allowed), value.Text(key)) {
				return fmt.Errorf("brine does not implement '%s' in the %s of %s", value.Text(key), param, name)
			}
		}
		return nil
	}
	return chosen, cmp.Or(
		check("serializer_opts", a.SerializerOpts, chosen.writeOptions),
		check("deserializer_opts", a.DeserializerOpts, chosen.readOptions),
	)
}

func (a serializeArgs) data(c *state.Call) (value.Value, error) {
	if value.IsNone(a.Dataset) == (a.DatasetPillar == "") {
		return nil, errors.New("give exactly one of dataset and dataset_pillar")
	}
	if a.DatasetPillar != "" {
		return lookUpPillar(c, value.Str(a.DatasetPillar), ":")
	}
	return a.Dataset, nil
}

// flatten joins a list of dictionaries into one.
func flatten(items []value.Value) *value.Dict {
	all := value.NewDict()
	for _, item := range items {
		if pairs, ok := item.(*value.Dict); ok {
			all.Update(pairs)
		} else {
			all.Set(value.Text(item), value.None)
		}
	}
	return all
}
