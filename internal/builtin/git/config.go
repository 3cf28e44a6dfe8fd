package git

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/file"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Config is a repository's own settings, or the user's global ones.
type Config struct {
	repo  *Repo
	scope string
}

// Config returns the settings that a call with the argument global means.
func (r *Repo) Config(global bool) (Config, error) {
	if global {
		return Config{r.Outside(), "--global"}, nil
	}
	if r.Dir == "" {
		return Config{}, function.BadArgument("it needs the path of a repository, or global=True")
	}
	return Config{r, "--local"}, nil
}

func (c Config) records(args ...string) ([]string, error) {
	output, found, err := c.repo.Ask(append([]string{"config", c.scope, "--null"}, args...)...)
	if !found {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(output, "\x00"), "\x00"), nil
}

// Get returns a key's values, which are nil if it is not set.
func (c Config) Get(key string) ([]string, error) { return c.records("--get-all", "--", key) }

// Matching returns lists of values by key. Each pattern is a regular expression; that for values may be empty.
func (c Config) Matching(keyPattern, valuePattern string) (*value.Dict, error) {
	records, err := c.records(withOptional([]string{"--get-regexp", "--", keyPattern}, valuePattern)...)
	found := value.NewDict()
	for _, record := range records {
		key, text, _ := strings.Cut(record, "\n")
		appendAt(found, key, text)
	}
	return found, err
}

// Set gives a key these values, with add beside those that it has.
func (c Config) Set(key string, values []string, add bool) error {
	for i, text := range values {
		action := "--replace-all"
		if add || i > 0 {
			action = "--add"
		}
		if _, err := c.repo.Git("config", c.scope, action, "--", key, text); err != nil {
			return err
		}
	}
	return nil
}

// Unset removes a key's one value that fits a pattern, or all that do.
func (c Config) Unset(key, valuePattern string, all bool) error {
	const notExactlyOne = 5
	action := "--unset"
	if all {
		action = "--unset-all"
	}
	_, err := c.repo.Git(withOptional([]string{"config", c.scope, action, "--", key}, valuePattern)...)
	if systool.Exited(err, notExactlyOne) {
		return fmt.Errorf("%s has no such value, or several and all is not set", key)
	}
	return err
}

// ValuesOf reads the arguments value and multivar, of which one must be given.
func ValuesOf(args *function.Args) ([]string, error) {
	_, isText := args.Value("multivar").(value.Str)
	switch items, _ := value.Sequence(args.Value("multivar")); {
	case args.Has("value") == value.Truth(args.Value("multivar")):
		return nil, function.BadArgument("it needs either value or multivar")
	case args.Has("value"):
		return []string{args.Str("value")}, nil
	case isText || items == nil:
		return strings.Split(value.Text(args.Value("multivar")), ","), nil
	}
	return file.Words(args.Value("multivar"))
}

func onConfig(act func(*function.Call, Config) (value.Value, error)) func(*function.Call) (value.Value, error) {
	return inRepo(func(c *function.Call, r *Repo) (value.Value, error) {
		config, err := r.Config(c.Bool("global"))
		if err != nil {
			return value.None, err
		}
		return act(c, config)
	})
}

func configGet(c *function.Call, config Config) (value.Value, error) {
	values, err := config.Get(c.Str("key"))
	switch {
	case values == nil:
		return value.None, err
	case c.Bool("all"):
		return value.StrList(values), err
	}
	return value.Str(values[len(values)-1]), err
}

func configMatching(c *function.Call, config Config) (value.Value, error) {
	return config.Matching(c.Str("key"), c.Str("value_regex"))
}

func configSet(c *function.Call, config Config) (value.Value, error) {
	values, err := ValuesOf(&c.Args)
	if err == nil {
		err = config.Set(c.Str("key"), values, c.Bool("add") && c.Has("value"))
	}
	if err != nil {
		return value.None, err
	}
	values, err = config.Get(c.Str("key"))
	return value.StrList(values), err
}

func configUnset(c *function.Call, config Config) (value.Value, error) {
	return value.True, config.Unset(c.Str("key"), c.Str("value_regex"), c.Bool("all"))
}
