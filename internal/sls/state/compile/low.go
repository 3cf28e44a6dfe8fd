package compile

import (
	"cmp"
	"slices"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Low applies extend, the _in requisites, use and exclude, and returns the
// states in order. It changes h. disabled lists the requisites to pass over.
func (h *High) Low(disabled value.Value) ([]*value.Dict, error) {
	excluded := h.takeExclusions()
	h.applyExtends(excluded)
	if err := h.Verify(); err != nil {
		return nil, err
	}

	h.transfer(excluded, entries(disabled))
	if err := h.err(); err != nil {
		return nil, err
	}
	return h.flatten(slices.DeleteFunc(h.declarations(), excluded.drops))
}

// AsWritten returns the states in order, without any effect that they have on each other.
func (h *High) AsWritten() ([]*value.Dict, error) {
	if err := h.Verify(); err != nil {
		return nil, err
	}
	return h.flatten(h.declarations())
}

// chunk is one state's low data, and its place in the run.
type chunk struct {
	low *value.Dict
	// nth counts from 1 through the entries of names, and is 0 without them.
	nth      int
	order    float64
	tiebreak string
}

// flatten returns the low data of the declarations, in running order.
func (h *High) flatten(declarations []declaration) ([]*value.Dict, error) {
	var chunks []chunk
	for _, d := range declarations {
		chunks = append(chunks, h.chunks(d)...)
	}

	sortChunks(chunks)
	lowstate := make([]*value.Dict, len(chunks))
	for i, c := range chunks {
		lowstate[i] = c.low
	}
	return lowstate, h.err()
}

// chunks returns a declaration's one state, or one for each entry of its names.
func (h *High) chunks(d declaration) []chunk {
	shared := value.NewDict().Set("state", value.Str(d.module)).Set("name", value.Str(d.id))
	for _, key := range []string{"__sls__", "__env__"} {
		if v, ok := d.body.Get(key); ok {
			shared.Set(key, v)
		}
	}
	shared.Set("__id__", value.Str(d.id))

	var names []value.Value
	for key, v := range d.named() {
		_, isText := v.(value.Str)
		if key == "names" {
			names = append(names, entries(v)...)
		} else if key != "state" && (key != "name" || isText) {
			shared.Set(key, v)
		}
	}

	// Verify has seen to it that there is one.
	function := d.arguments.Items[slices.IndexFunc(d.arguments.Items, func(v value.Value) bool {
		_, isText := v.(value.Str)
		return isText
	})]

	if len(names) == 0 {
		return []chunk{{low: shared.Set("fun", function)}}
	}

	var chunks []chunk
	seen := map[string]bool{}
	for _, entry := range names {
		if seen[value.Repr(entry)] {
			continue
		}
		seen[value.Repr(entry)] = true

		// An entry is a name, or a name with arguments of its own.
		low := value.Clone(shared).Set("name", entry)
		if name, overrides := pair(entry); name != "" {
			low.Set("name", value.Str(name))
			for _, override := range entries(overrides) {
				arguments, ok := override.(*value.Dict)
				if !ok {
					h.fault(d.id, d.body, "must give the arguments under each of its names as 'key: value'")
				}
				low.Update(arguments)
			}
		}
		chunks = append(chunks, chunk{low: low.Set("fun", function), nth: len(chunks) + 1})
	}

	return chunks
}

// Salt's numbers for the order of states.
const (
	firstAutoOrder = 10000
	// unorderedGap lies between the highest order and states that have none.
	unorderedGap = 100
	// lastGap lies between those and "last", from which negative orders count back.
	lastGap = 1000000
	// namesPerOrder is how many entries of names fit between two orders.
	namesPerOrder = 10000.0
)

// sortChunks gives each chunk its order, and sorts by that.
func sortChunks(chunks []chunk) {
	unordered := 1.0
	for _, c := range chunks {
		if order, ok := c.low.At("order").(value.Int); ok && float64(order) >= unordered {
			unordered = float64(order) + unorderedGap
		}
	}

	for i := range chunks {
		chunks[i].setOrder(unordered)
	}

	slices.SortStableFunc(chunks, func(a, b chunk) int {
		return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.tiebreak, b.tiebreak))
	})
}

// setOrder turns the order argument into a number. unordered is the number of a state that has none.
func (c *chunk) setOrder(unordered float64) {
	given, ordered := c.low.Get("order")
	whole := true
	c.order = unordered
	switch given := given.(type) {
	case value.Int:
		c.order = float64(given)
	case value.Float:
		c.order, whole = float64(given), false
	case value.Str:
		switch given {
		case "first":
			c.order = 0
		case "last":
			c.order = unordered + lastGap
		}
	}

	if ordered && c.nth > 0 {
		c.order, whole = c.order+float64(c.nth)/namesPerOrder, false
	}
	if c.order < 0 {
		c.order += unordered + lastGap
	}

	if whole {
		c.low.Set("order", value.Int(c.order))
	} else {
		c.low.Set("order", value.Float(c.order))
	}
	c.tiebreak = value.Text(c.low.At("state")) + value.Text(c.low.At("name")) + value.Text(c.low.At("fun"))
}
