package saltext

import (
	"slices"

	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/value"
)

// iterationFilters are those that Salt takes from Python's itertools.
func iterationFilters() py.Funcs {
	return py.Funcs{
		"zip": py.Def("*", func(c *py.Call) value.Value { return zip(c, nil) }),
		"zip_longest": py.Def("* **", func(c *py.Call) value.Value {
			return zip(c, soleKeyword(c, "fillvalue", value.None))
		}),
		"compress": py.Def("data selectors", func(c *py.Call) value.Value {
			items, selectors := c.Items(0), c.Items(1)
			return py.Generate(func(yield func(value.Value)) {
				for i := range min(len(items), len(selectors)) {
					if py.Truth(selectors[i]) {
						yield(items[i])
					}
				}
			})
		}),
		"product": py.Def("* **", func(c *py.Call) value.Value {
			repeat, ok := py.AsInt(soleKeyword(c, "repeat", value.Int(1)))
			if !ok || repeat < 0 {
				c.Fail("needs a count for 'repeat'")
			}
			py.CheckDepth(repeat)
			return tuples(c, slices.Repeat(pools(c), repeat), func([]int, int) bool { return true })
		}),
		"permutations": selections("r?", func(chosen []int, next int) bool {
			return !slices.Contains(chosen, next)
		}),
		"combinations": selections("r", func(chosen []int, next int) bool {
			return next > chosen[len(chosen)-1]
		}),
		"combinations_with_replacement": selections("r", func(chosen []int, next int) bool {
			return next >= chosen[len(chosen)-1]
		}),
	}
}

// soleKeyword returns the one keyword that a filter with any number of arguments takes.
func soleKeyword(c *py.Call, name string, fallback value.Value) value.Value {
	for key, v := range c.Extra.All() {
		if value.Text(key) != name {
			c.Fail("has no argument '%s'", key)
		}
		fallback = v
	}
	return fallback
}

// pools returns the items of each argument.
func pools(c *py.Call) (all [][]value.Value) {
	for _, source := range c.Rest {
		all = append(all, py.Items(source))
	}
	return all
}

// zip stops at the shortest input, unless it has something to fill with.
func zip(c *py.Call, fill value.Value) value.Value {
	inputs, length := pools(c), 0
	for i, input := range inputs {
		switch {
		case i == 0:
			length = len(input)
		case fill == nil:
			length = min(length, len(input))
		default:
			length = max(length, len(input))
		}
	}

	py.CheckItems(length, len(inputs))
	rows := make([]value.Value, length)
	for i := range rows {
		row := make(value.Tuple, len(inputs))
		for j, input := range inputs {
			row[j] = fill
			if i < len(input) {
				row[j] = input[i]
			}
		}
		rows[i] = row
	}
	return py.Yielding(rows)
}

// selections returns a filter that picks tuples from one list. size is the parameter for their length.
func selections(size string, mayFollow func(chosen []int, next int) bool) *py.Func {
	return py.Def("iterable "+size, func(c *py.Call) value.Value {
		items := c.Items(0)
		length := c.IntOr(1, len(items))
		if length < 0 {
			c.Fail("needs a length of at least 0")
		}
		py.CheckDepth(length)
		return tuples(c, slices.Repeat([][]value.Value{items}, length), mayFollow)
	})
}

// tuples yields each way to take one item from every pool that mayFollow allows, by index.
func tuples(c *py.Call, pools [][]value.Value, mayFollow func(chosen []int, next int) bool) value.Value {
	py.CheckDepth(len(pools))

	var rows []value.Value
	var extend func(chosen []int)
	extend = func(chosen []int) {
		c.Tick()
		if len(chosen) < len(pools) {
			for next := range pools[len(chosen)] {
				if len(chosen) == 0 || mayFollow(chosen, next) {
					extend(append(chosen, next))
				}
			}
			return
		}

		row := make(value.Tuple, len(chosen))
		for pool, i := range chosen {
			row[pool] = pools[pool][i]
		}

		rows = append(rows, row)
		py.CheckItems(len(rows), len(row))
	}

	extend(make([]int, 0, len(pools)))
	return py.Yielding(rows)
}
