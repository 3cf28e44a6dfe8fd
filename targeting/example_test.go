package targeting_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/brinemesh/brine/targeting"
)

func Example() {
	groups := targeting.Nodegroups{"fronts": {"G@roles:web"}}
	matcher, err := targeting.Parse(targeting.Target{Type: targeting.Compound, Expr: "N@fronts and not web2"}, groups)
	if err != nil {
		log.Fatal(err)
	}

	var grains targeting.Data
	if err := json.Unmarshal([]byte(`{"roles": ["web", "cache"]}`), &grains); err != nil {
		log.Fatal(err)
	}

	fmt.Println(matcher.Match(targeting.Agent{ID: "web1", Grains: &grains}))
	fmt.Println(matcher.Match(targeting.Agent{ID: "web2", Grains: &grains}))
	// Output:
	// true <nil>
	// false <nil>
}

func ExampleSyntaxError() {
	_, err := targeting.Parse(targeting.Target{Type: targeting.Compound, Expr: "web* and or db*"}, nil)
	fmt.Println(err)
	// Output:
	// invalid target at column 10: expected a target, not "or"
	//   web* and or db*
	//            ^
}
