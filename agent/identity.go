package agent

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/daemon/logging"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// callIDFunction serves id_function. The function has the grains, but neither files nor a pillar.
func (c Config) callIDFunction(provisional *config.Agent) (string, error) {
	name, keywords, err := readIDFunction(provisional.IDFunction)
	if err != nil {
		return "", err
	}
	// The function may be code from the cache folder.
	if err := daemon.Protect(&provisional.Common); err != nil {
		return "", err
	}

	if c.Log == nil {
		c.Log = os.Stderr
	}
	log, _, err := logging.New(c.Log, provisional.LogLevel, "", "")
	if err != nil {
		return "", err
	}
	in := newInstance(provisional, log, instanceOptions{})
	defer in.extensions.Close()

	answer, err := in.askAtStart(name, keywords)
	if err != nil {
		return "", fmt.Errorf("%s failed: %w", name, err)
	}
	id, _ := answer.(value.Str)
	if id == "" {
		return "", fmt.Errorf("%s must return text, and it returned %.80s", name, value.Repr(answer))
	}
	return string(id), nil
}

func readIDFunction(setting value.Value) (name string, keywords *value.Dict, err error) {
	switch setting := setting.(type) {
	case value.Str:
		return string(setting), nil, nil
	case *value.Dict:
		name = value.Text(setting.Keys()[0])
		keywords, isDict := setting.At(name).(*value.Dict)
		if setting.Len() == 1 && (isDict || value.IsNone(setting.At(name))) {
			return name, keywords, nil
		}
	}
	return "", nil, errors.New("it must name one function, alone or with a mapping of keywords")
}

// askAtStart runs a function that a setting names, within extension_timeout.
func (in *instance) askAtStart(fun string, keywords *value.Dict) (value.Value, error) {
	limit := in.settings.ExtensionTimeout
	late := fmt.Errorf("it did not answer within extension_timeout (%s)", limit)
	ctx, cancel := context.WithTimeoutCause(context.Background(), limit, late)
	defer cancel()

	result := function.Execute(ctx, in.env, &function.Job{}, fun, nil, keywords)
	if result.Err == nil && result.Retcode != 0 {
		return nil, fmt.Errorf("its retcode is %d", result.Retcode)
	}
	return result.Value, result.Err
}
