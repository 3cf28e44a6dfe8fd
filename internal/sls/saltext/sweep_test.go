package saltext

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/lang/jinja/py"
)

// TestOddArguments calls filters and methods with arguments of every kind. Each
// call may fail, but not by a panic, and not with its data in the message.
func TestOddArguments(t *testing.T) {
	names := strings.Fields(`abs attr batch center default dictsort filesizeformat first float format groupby indent
		int items join last length map pprint random replace reverse round selectattr slice sort sum title trim
		truncate urlencode urlize wordwrap xmlattr`)
	for _, table := range []py.Funcs{
		serializerFilters(), textFilters(), digestFilters(), collectionFilters(), iterationFilters(), networkFilters(),
	} {
		names = append(names, slices.Sorted(maps.Keys(table))...)
	}

	var calls []string
	for _, name := range names {
		if name != "dns_check" { // tests stay off the network
			calls = append(calls, " | "+name)
		}
	}

	for method := range strings.FieldsSeq(`split rsplit find count index center zfill expandtabs partition startswith
		join format translate maketrans encode decode pop popitem insert update setdefault sort fromkeys`) {
		calls = append(calls, "."+method)
	}

	operands := strings.Fields(`none true 0 -1 2 2**70 -1.5 1e999 '' s 'é' '%s{}' '::1/127' s.encode() s|safe
		[] [s] [[1],2] (1,2) {} {'k':s} range(3) [1]|select nope range`)
	random := rand.New(rand.NewPCG(3, 4))
	pick := func() string { return "(" + operands[random.IntN(len(operands))] + ")" }
	for _, call := range calls {
		for range 200 {
			args := []string{pick(), pick(), pick()}[:random.IntN(4)]
			source := "{% set s = 'hunter2' %}{{ [" + pick() + call + "(" + strings.Join(args, ",") + ")] }}"
			_, err := render(t, source)
			if err == nil {
				continue
			}
			if strings.Contains(err.Error(), "internal error") || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s: %v", source, err)
				break
			}
		}
	}
}
