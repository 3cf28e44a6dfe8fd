package reaction

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
)

// renderLimit is how long one file may take over one event, with the functions that it calls.
const renderLimit = 30 * time.Second

// ErrNoTree is in the chain of a failure to read the state tree, which may be temporary.
var ErrNoTree = errors.New("the state tree is out of reach")

// Render returns a file's reactions to an event, in their order. It returns by
// renderLimit, even if a function that the template calls never does.
func Render(ctx context.Context, env *function.Env, file, tag string, data value.Value) ([]Reaction, error) {
	tooSlow := fmt.Errorf("%s: it has not rendered within %s", file, renderLimit)
	ctx, cancel := context.WithTimeoutCause(ctx, renderLimit, tooSlow)
	defer cancel()

	type result struct {
		reactions []Reaction
		err       error
	}

	done := make(chan result, 1)
	go func() {
		var r result
		defer func() {
			if cause := recover(); cause != nil {
				r.err = fmt.Errorf("%s: its render crashed: %v", file, cause)
			}
			done <- r
		}()

		job := &function.Job{Description: value.NewDict().Set("user", value.Str(User))}
		r.reactions, r.err = renderFile(&function.Call{Ctx: ctx, Env: env, Job: job}, file, tag, data)
	}()

	select {
	case r := <-done:
		if ctx.Err() == nil {
			return r.reactions, r.err
		}
	case <-ctx.Done():
	}
	return nil, context.Cause(ctx)
}

func renderFile(c *function.Call, file, tag string, data value.Value) ([]Reaction, error) {
	source, err := read(c, file)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", file, err)
	}

	// An agent wrote the event. Its text must neither add YAML, nor turn an item of arg into a keyword.
	source.Vars = value.NewDict().Set("tag", value.Str(tag)).Set("data", data)
	source.Guard = render.NewGuard(source.Vars, func(key, text string) bool {
		_, _, isKeyword := args.Keyword(text)
		return isKeyword && key == "arg"
	})

	high, err := render.Data(c, source)
	if err != nil {
		return nil, err
	}

	reactions, err := compile(high)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return reactions, nil
}

// read returns a reaction file from the state tree, or from this machine's disk.
func read(c *function.Call, file string) (source render.Source, err error) {
	path, saltenv, inTree := fileserver.ParseURL(file, c.Saltenv(""))
	if !inTree {
		source.Name = file
		source.Content, err = os.ReadFile(file)
		return source, err
	}

	tree, err := c.Files()
	if err == nil {
		source.Name, source.Saltenv = path, saltenv
		source.Content, err = tree.ReadFile(c.Ctx, saltenv, path)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w: %w", ErrNoTree, err)
	}
	return source, err
}
