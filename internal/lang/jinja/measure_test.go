package jinja

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/value"
)

// withProbe renders a template in which probe() runs a function on the renderer.
func withProbe(ctx context.Context, source string, probe func(*renderer)) error {
	env := NewEnvironment(Extension{Globals: py.Funcs{"probe": py.Def("", func(c *py.Call) value.Value {
		r, _ := c.Host.(*renderer)
		probe(r)
		return value.None
	})}})
	_, err := env.Render(ctx, Request{Source: source, Loader: files{"lib": "{% set kept = 'x' * 2**22 %}"}})
	return err
}

func TestARenderMeasuresWhatItHolds(t *testing.T) {
	const big = "'x' * 2**22"
	for source, wantMiB := range map[string]int{
		"{% set a = BIG %}{{ probe() }}":                                          4,
		"{% set a = BIG %}{% set b = [a, a, {'k': a}] %}{{ probe() }}":            4,
		"{% set a = [] %}{% do a.append(a) %}{% do a.append(BIG) %}{{ probe() }}": 4,
		"{% set ns = namespace(a=BIG, b=BIG) %}{{ probe() }}":                     8,
		"{% import 'lib' as lib %}{{ probe() }}":                                  4,
		"{% do [BIG, BIG, probe()] %}":                                            8,
		"{% for n in range(9) %}{% do BIG %}{% endfor %}{{ probe() }}":            0,

		"{% macro f() %}{{ probe() }}{% endmacro %}{% for _ in [1] %}{% set a = BIG %}{{ f() }}{% endfor %}": 4,
	} {
		held := -1
		measure := func(r *renderer) { held = r.heldBytes(maxHeld) }
		err := withProbe(t.Context(), strings.ReplaceAll(source, "BIG", big), measure)
		if err != nil || held < 0 || held>>20 != wantMiB {
			t.Errorf("%s holds %d bytes (%v), want %d MiB", source, held, err, wantMiB)
		}
	}
}

func TestARenderIsChargedOnlyForItsOwnMemory(t *testing.T) {
	// Pages that nobody touches count for the heap, and cost the machine nothing.
	var others [][]byte
	growHeap := func(r *renderer) {
		for !r.heapGrew.Load() {
			others = append(others, make([]byte, maxHeld/2))
			runtime.GC()
			time.Sleep(2 * sampleEvery)
		}
	}

	if err := withProbe(t.Context(), "{% do probe() %}{% for n in [1] %}{{ n }}{% endfor %}", growHeap); err != nil {
		t.Errorf("a small render failed: %v", err)
	}

	others = nil
	runtime.GC()
	hoard := func(r *renderer) {
		growHeap(r)
		r.unbound += maxHeld + 1
	}
	if err := withProbe(t.Context(), "{% do [probe(), 1] %}", hoard); !errors.Is(err, ErrLimit) {
		t.Errorf("a large render gave %v", err)
	}
}
