package render

import (
	"context"
	"fmt"
	"path"
	"path/filepath"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/jinja"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/saltext"
)

// maxNestedRenders bounds templates that call functions that render templates.
const maxNestedRenders = 32

type depthKey struct{}

// variablesKey finds the Env whose grains, opts and pillar are the variables in another's pipelines.
type variablesKey struct{ env *function.Env }

// runJinja renders a text with Salt's variables. inPipeline adds those of an SLS file, such as slspath.
func runJinja(c *function.Call, source Source, text string, inPipeline bool) (*jinja.Result, error) {
	depth, _ := c.Ctx.Value(depthKey{}).(int)
	if depth >= maxNestedRenders {
		return nil, fmt.Errorf("%s: %w: renders nest more than %d deep",
			source.label(), jinja.ErrLimit, maxNestedRenders)
	}

	data := c
	if inPipeline {
		// As in Salt, changing what pillar.get returned does not change the variable pillar.
		env, _ := function.Remember(c, variablesKey{c.Env}, func() (*function.Env, error) {
			return c.Derive(function.Overlay{}).Env, nil
		})
		data = &function.Call{Ctx: c.Ctx, Env: env, Job: c.Job}
	}

	pillar, err := data.Pillar()
	if err != nil {
		return nil, fmt.Errorf("get the pillar: %w", err)
	}

	source.Saltenv = c.Saltenv(source.Saltenv)
	grains := data.Grains()
	vars := value.NewDict().
		Set("salt", saltext.Salt(functions{c, source.KeepRetcode})).
		Set("grains", grains).
		Set("opts", data.Opts().Set("grains", grains).Set("pillar", pillar)).
		Set("pillar", pillar).
		Set("saltenv", value.Str(source.Saltenv)).
		Set("proxy", value.NewDict())

	if inPipeline {
		file, location := source.Name, filepath.Join(c.Env.CacheDir, "files", source.Saltenv, source.Name)
		if filepath.IsAbs(file) {
			file, location = path.Base(filepath.ToSlash(file)), file
		}
		vars.Update(saltext.SLSVars(source.SLS, file)).Set("tplpath", value.Str(location))
	}

	request := jinja.Request{
		Name: source.Name, Source: text, Vars: vars.Update(source.Vars), Loader: loader{c, source},
	}
	request.Syntax.KeepLineEnds = source.keepLineEnds
	if source.Guard != nil {
		request.Tracer = source.Guard
	}
	if err := saltext.Configure(&request, &c.Env.Settings.Content, source.SLS != ""); err != nil {
		return nil, err
	}
	return saltext.Render(context.WithValue(c.Ctx, depthKey{}, depth+1), request)
}

// functions lets a template call functions within its job.
type functions struct {
	call        *function.Call
	keepRetcode bool
}

func (f functions) Has(name string) bool { return f.call.Env.Functions.Has(name) }

func (f functions) Call(
	ctx context.Context, name string, args []value.Value, kwargs *value.Dict,
) (value.Value, error) {
	inner := &function.Call{Ctx: ctx, Env: f.call.Env, Job: f.call.Job}
	result, err := inner.Run(name, args, kwargs)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	originsOf(f.call.Ctx).noteResult(name, result)

	// A soft failure, such as a missing source, is an ordinary answer to a template.
	if f.keepRetcode && inner.Retcode != 0 && inner.Retcode != function.RetcodeSoftFailure {
		f.call.Retcode = inner.Retcode
	}
	return result, nil
}
