package git

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

// config is a repository's own settings, or the user's global ones.
type config struct {
	repo  *repo
	scope string
}

// config returns the settings that a call with the argument global means.
func (r *repo) config(global bool) (config, error) {
	if global {
		return config{r.outside(), "--global"}, nil
	}
	if r.dir == "" {
		return config{}, function.BadArgument("it needs the path of a repository, or global=True")
	}
	return config{r, "--local"}, nil
}

func (c config) records(args ...string) ([]string, error) {
	output, found, err := c.repo.ask(append([]string{"config", c.scope, "--null"}, args...)...)
	if !found {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(output, "\x00"), "\x00"), nil
}

// get returns a key's values, which are nil if it is not set.
func (c config) get(key string) ([]string, error) { return c.records("--get-all", "--", key) }

// matching returns lists of values by key. Each pattern is a regular expression; that for values may be empty.
func (c config) matching(keyPattern, valuePattern string) (*value.Dict, error) {
	records, err := c.records(append([]string{"--get-regexp", "--", keyPattern}, nonEmpty(valuePattern)...)...)
	found := value.NewDict()
	for _, record := range records {
		key, text, _ := strings.Cut(record, "\n")
		appendAt(found, key, text)
	}
	return found, err
}

// set gives a key these values, with add beside those that it has.
func (c config) set(key string, values []string, add bool) error {
	for i, text := range values {
		action := "--replace-all"
		if add || i > 0 {
			action = "--add"
		}
		if err := c.repo.do("config", c.scope, action, "--", key, text); err != nil {
			return err
		}
	}
	return nil
}

// unset removes a key's one value that fits a pattern, or all that do.
func (c config) unset(key, valuePattern string, all bool) error {
	const notExactlyOne = 5
	action := "--unset"
	if all {
		action = "--unset-all"
	}

	err := c.repo.do(append([]string{"config", c.scope, action, "--", key}, nonEmpty(valuePattern)...)...)
	if systool.Exited(err, notExactlyOne) {
		return fmt.Errorf("%s has no such value, or several and all is not set", key)
	}
	return err
}

type valueArgs struct {
	Value    function.Opt[string] `arg:"value=None" doc:"the value"`
	Multivar value.Value          `arg:"multivar=None" doc:"several values in place of that, as a list or with commas between them"`
}

func (a valueArgs) values() ([]string, error) {
	_, isList := value.Sequence(a.Multivar)
	switch {
	case a.Value.Set == value.Truth(a.Multivar):
		return nil, function.BadArgument("it needs either value or multivar")
	case a.Value.Set:
		return []string{a.Value.Value}, nil
	case isList:
		return value.Texts(a.Multivar), nil
	}

	// Unlike value.CommaTexts, this keeps white space and empty values, which a setting may have.
	return strings.Split(value.Text(a.Multivar), ","), nil
}

type keyArg struct {
	Key string `arg:"key" doc:"the setting, such as user.email"`
}

type valueRegexArg struct {
	ValueRegex string `arg:"value_regex=None" doc:"a regular expression that the values must match"`
}

type globalArg struct {
	Global bool `arg:"global=False" doc:"use the user's own settings, and not a repository's"`
}

type scopeArgs struct {
	cwdArg
	userArgs
	outputArgs
	_ function.KeywordsOnly
	globalArg
}

type configGetArgs struct {
	keyArg
	scopeArgs
	All bool `arg:"all=False" doc:"list all its values"`
}

func configGet(r *repo, args configGetArgs) (value.Value, error) {
	settings, err := r.config(args.Global)
	if err != nil {
		return nil, err
	}

	values, err := settings.get(args.Key)
	switch {
	case values == nil:
		return value.None, err
	case args.All:
		return value.StrList(values), nil
	}
	return value.Str(values[len(values)-1]), nil
}

type configMatchingArgs struct {
	Key string `arg:"key" doc:"a regular expression that the keys must match"`
	valueRegexArg
	scopeArgs
}

func configMatching(r *repo, args configMatchingArgs) (value.Value, error) {
	settings, err := r.config(args.Global)
	if err != nil {
		return nil, err
	}
	return settings.matching(args.Key, args.ValueRegex)
}

type configSetArgs struct {
	keyArg
	valueArgs
	scopeArgs
	Add bool `arg:"add=False" doc:"add value beside those that the setting has"`
}

func configSet(r *repo, args configSetArgs) (value.Value, error) {
	settings, err := r.config(args.Global)
	if err != nil {
		return nil, err
	}
	values, err := args.values()
	if err != nil {
		return nil, err
	}

	if err := settings.set(args.Key, values, args.Add && args.Value.Set); err != nil {
		return nil, err
	}
	values, err = settings.get(args.Key)
	return value.StrList(values), err
}

type configUnsetArgs struct {
	keyArg
	valueRegexArg
	scopeArgs
	All bool `arg:"all=False" doc:"allow removing several values"`
}

func configUnset(r *repo, args configUnsetArgs) (value.Value, error) {
	settings, err := r.config(args.Global)
	if err != nil {
		return nil, err
	}
	return value.True, settings.unset(args.Key, args.ValueRegex, args.All)
}
