package targeting

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/brinemesh/brine/internal/lang/pyre"
)

var groups = Nodegroups{
	"fronts": {"G@roles:web"},
	"nested": {"N@fronts and not web1"},
	"ids":    {"web1", "db1", "gone"},
	"alias":  {"N@ids"},
	"commas": {"web1,db1"},
	"words":  {"G@site:dc:ams", "or", "E@db.*"},
	"spaced": {"G@os:Red Hat", "or", "nobody"},
	"regex":  {`web\d`},
	"either": {"web1 or db1"},
	"empty":  {},
	"ping":   {"N@pong"},
	"pong":   {"web1 or N@ping"},
	"broken": {"web*", "db*"},
}

func fleet(t testing.TB) []Agent {
	var agents []Agent
	err := json.Unmarshal([]byte(`[
		{"ID": "web1", "Pillar": {"app": {"tier": "front", "ports": [80, 443], "beta": true}},
		 "Grains": {"roles": ["web", "cache"], "site": {"dc": "ams", "rack": "r10"}, "url": "http://a:80", "none": {},
		            "disks": [{"name": "sda"}, {"name": "sdb"}],
		            "ipv4": ["127.0.0.1", "10.1.2.3"], "ipv6": ["fe80::1%eth0"]}},
		{"ID": "web2.eu", "Pillar": {"app": {"tier": "fr*"}},
		 "Grains": {"roles": ["web"], "site": {"dc": "fra", "rack": "r20"}, "url": "http://b:81", "ipv4": "10.2.0.1"}},
		{"ID": "db1", "Pillar": {"app": {"tier": "back", "ports": [5432]}},
		 "Grains": {"roles": ["db", "cache"], "site": {"rack": "r11"}, "os": "Red Hat"}},
		{"ID": "bare"}]`), &agents)

	if err != nil {
		t.Fatal(err)
	}
	return agents
}

func mustParse(t testing.TB, target Target) *Matcher {
	t.Helper()
	m, err := Parse(target, groups)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func selected(t testing.TB, m *Matcher, agents []Agent) []string {
	t.Helper()
	var ids []string
	for _, a := range agents {
		if ok, err := m.Match(a); err != nil {
			t.Fatal(err)
		} else if ok {
			ids = append(ids, a.ID)
		}
	}
	return ids
}

func TestMatch(t *testing.T) {
	agents := fleet(t)
	for kind, cases := range map[Type]map[string]string{
		"":   {"web*": "web1 web2.eu"},
		Glob: {"web[1-9]": "web1", "*.eu": "web2.eu", "WEB1": "", "web": "", "": ""},
		List: {"db1, web2.eu,": "web2.eu db1", "web": "", "web*": ""},
		PCRE: {`web\d|b1`: "web1 web2.eu", "WEB": ""},
		Grain: {
			"roles:CACHE": "web1 db1", "ROLES:cache": "", "roles:1:cache": "web1 db1", "roles:0:cache": "",
			"site:rack:r1*": "web1 db1", "site:dc": "web1 web2.eu", "site:d*": "", "site:*": "web1 web2.eu db1",
			"none:*": "", "nope:*": "", "url:http://a:80": "web1",
			"disks:name:sdb": "web1", "disks:0:name:sdb": "", "disks:name": "web1",
			"site:*:fra": "web2.eu", "*:db": "db1", "*:dc:ams": "web1",
		},
		GrainPCRE: {
			"site:dc:(AMS|fra)$": "web1 web2.eu", "site:dc:ms": "",
			"site:dc:(?:ams|x)": "web1", `site:rack:\D10`: "web1",
		},
		Pillar: {
			"app:tier:fr*": "web1 web2.eu", "app:beta:true": "web1", "app:ports:443": "web1", "roles:web": "",
		},
		PillarPCRE:  {`app:ports:54\d\d`: "db1"},
		PillarExact: {"app:tier:fr*": "web2.eu", "app:tier:FRONT": "web1"},
		IPCIDR: {
			"10.0.0.0/8": "web1 web2.eu", "10.2.0.1": "web2.eu",
			"10.1.0.0/255.255.0.0": "web1", "10.2.0.0/0.0.255.255": "web2.eu",
			"fe80::/10": "web1", "::1": "",
		},
		Nodegroup: {
			"nested": "web2.eu", "ids": "web1 db1", "commas": "web1 db1", "words": "web1 db1",
			"spaced": "db1", "regex": "web1 web2.eu", "empty": "",
		},
		Compound: {
			"not G@roles:web":                         "db1 bare",
			"db1 or web* and G@site:dc:fra":           "web2.eu db1",
			"( db1 or web1 ) and not I@app:tier:back": "web1",
			"N@fronts and P@site:rack:r2. or L@db1,x": "web2.eu db1",
			"web* not G@roles:cache":                  "web2.eu",
			"G|@url|http://b:81":                      "web2.eu",
			"G→@disks→name→sdb":                       "web1",
			"not N@either":                            "web2.eu bare",
			"N@ids and N@ids":                         "web1 db1",
			"S@127.0.0.1 or J@app:tier:b":             "web1 db1",
			"X@a or\n\tE@(bare)":                      "bare",
		},
	} {
		for expr, want := range cases {
			m := mustParse(t, Target{Type: kind, Expr: expr})
			if got := strings.Join(selected(t, m, agents), " "); got != want {
				t.Errorf("%s %q selects %q, want %q", kind, expr, got, want)
			}
		}
	}

	m := mustParse(t, Target{Type: Grain, Expr: "site||dc||ams", Delimiter: "||"})
	if got := selected(t, m, agents); !slices.Equal(got, []string{"web1"}) {
		t.Errorf("with a delimiter: %q", got)
	}
}

func TestErrorsPointAtTheFault(t *testing.T) {
	for _, c := range []struct {
		kind   Type
		expr   string
		column int
		says   string
	}{
		{Compound, "", 1, "expression ends"},
		{Compound, "wéb and", 8, "expression ends"},
		{Compound, "a b", 3, `expected "and" or "or"`},
		{Compound, "a and ( b or c", 7, "never closed"},
		{Compound, "a )", 3, "closes nothing"},
		{Compound, "not (a or b )", 5, "needs a space"},
		{Compound, "a or E@x[", 9, "unterminated character set"},
		{Compound, "R@%cluster", 1, "range targets"},
		{Compound, "G@", 3, "expected a pattern"},
		{Compound, "not N@fronst", 7, "Did you mean fronts?"},
		{Compound, strings.Repeat("( ", 300), 401, "levels deep"},
		{Compound, strings.Repeat("a or ", maxTerms), 5*(maxTerms-1) + 1, "terms"},
		{Grain, "os", 3, `expected ":"`},
		{Grain, strings.Repeat("a:", maxParts), 1, "parts"},
		{GrainPCRE, "site:dc:(ams", 9, "missing )"},
		{IPCIDR, "10.0.0/8", 1, "not an IP address"},
		{IPCIDR, "10.0.0.0/33", 10, "prefix length"},
		{IPCIDR, "10.0.0.0/255.0.255.0", 10, "netmask"},
		{IPCIDR, "10.0.0.1/8", 1, "10.0.0.0/8?"},
		{Nodegroup, "ping", 11, "ping -> pong -> ping"},
		{Nodegroup, "broken", 6, `nodegroup "broken"`},
		{"grains", "os:x", 1, "Did you mean grain?"},
	} {
		_, err := Parse(Target{Type: c.kind, Expr: c.expr}, groups)
		fault, ok := errors.AsType[*SyntaxError](err)
		if !ok || fault.Column != c.column || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s %.40q: want %q at column %d, got %v", c.kind, c.expr, c.says, c.column, err)
		}
	}
}

func TestWhatAMatcherKnowsInAdvance(t *testing.T) {
	for _, c := range []struct {
		target Target
		want   string // Named, Exact, UsesGrains, UsesPillar
	}{
		{Target{Type: List, Expr: "b,a,b"}, "[b a] [b a] true false false"},
		{Target{Type: List, Expr: "x", IDs: []string{"a,b"}}, "[a,b] [a,b] true false false"},
		{Target{Type: Nodegroup, Expr: "alias"}, "[web1 db1 gone] [web1 db1 gone] true false false"},
		{Target{Expr: "web1"}, "[] [web1] true false false"},
		{Target{Expr: "web?"}, "[] [] false false false"},
		{Target{Type: Compound, Expr: "a or L@a,b"}, "[] [a b] true false false"},
		{Target{Type: Compound, Expr: "L@a,b and N@nested"}, "[] [] false true false"},
		{Target{Type: Compound, Expr: "I@a:b or a"}, "[] [] false false true"},
		{Target{Type: IPCIDR, Expr: "::1"}, "[] [] false true false"},
	} {
		m := mustParse(t, c.target)
		ids, exact := m.Exact()
		if got := fmt.Sprint(m.Named(), ids, exact, m.UsesGrains(), m.UsesPillar()); got != c.want {
			t.Errorf("%v: got %s, want %s", c.target, got, c.want)
		}
	}
}

func TestTargetSurvivesEncoding(t *testing.T) {
	for _, want := range []Target{
		{Type: Grain, Expr: "a|b", Delimiter: "|"},
		{Type: List, Expr: "a", IDs: []string{}},
	} {
		var fromJSON, fromCBOR Target
		asJSON, _ := json.Marshal(want)
		asCBOR, _ := cbor.Marshal(want)
		err := errors.Join(json.Unmarshal(asJSON, &fromJSON), cbor.Unmarshal(asCBOR, &fromCBOR))
		if err != nil || !reflect.DeepEqual(fromJSON, want) || !reflect.DeepEqual(fromCBOR, want) {
			t.Errorf("%#v became %#v and %#v: %v", want, fromJSON, fromCBOR, err)
		}
	}
}

func TestDataIsAJSONObject(t *testing.T) {
	const text = `{"b":1,"a":[true]}`
	var data Data
	if err := json.Unmarshal([]byte(text), &data); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(`[1]`), &data); err == nil {
		t.Error("a list was taken for grains")
	}
	if got, err := json.Marshal(&data); string(got) != text {
		t.Errorf("got %s, %v", got, err)
	}
}

type timedOut struct{}

func (timedOut) match(Agent) (bool, error) { return false, pyre.ErrTimeout }

func TestATimeoutSelectsNobody(t *testing.T) {
	for _, n := range []node{
		negation{timedOut{}},
		anyOf{timedOut{}, idGlob("*")},
		negation{allOf{idGlob("*"), timedOut{}}},
	} {
		if ok, err := n.match(Agent{ID: "a"}); ok || !errors.Is(err, pyre.ErrTimeout) {
			t.Errorf("%#v: %v, %v", n, ok, err)
		}
	}
}

// randomExpr returns an expression with no more parentheses than precedence needs,
// and the agents that it selects as bits. Level 0 is "or", 1 "and", 2 "not".
func randomExpr(r *rand.Rand, depth, outerLevel int) (string, int) {
	if depth == 0 {
		terms := []string{"web*", "G@roles:cache", "N@either", "L@bare,db1", "I@app:tier:back", "E@.*e"}
		sets := []int{0b0011, 0b0101, 0b0101, 0b1100, 0b0100, 0b1011}
		i := r.IntN(len(terms))
		return terms[i], sets[i]
	}

	level := r.IntN(3)
	text, set := randomExpr(r, r.IntN(depth), level)
	other, otherSet := randomExpr(r, depth-1, level)
	switch level {
	case 0:
		text, set = text+" or "+other, set|otherSet
	case 1:
		text, set = text+" and "+other, set&otherSet
	default:
		text, set = "not "+other, 0b1111&^otherSet
	}

	if level < outerLevel {
		text = "( " + text + " )"
	}
	return text, set
}

func TestCompoundIsSetAlgebra(t *testing.T) {
	r, agents := rand.New(rand.NewPCG(1, 2)), fleet(t)
	for range 2000 {
		expr, set := randomExpr(r, 5, 0)
		var want []string
		for i, a := range agents {
			if set>>i&1 == 1 {
				want = append(want, a.ID)
			}
		}

		for _, spelling := range []string{expr, strings.ReplaceAll(expr, "and not", "not")} {
			m := mustParse(t, Target{Type: Compound, Expr: spelling})
			if got := selected(t, m, agents); !slices.Equal(got, want) {
				t.Fatalf("%q selects %q, want %q", spelling, got, want)
			}
		}
	}
}

func FuzzCompound(f *testing.F) {
	for _, seed := range []string{
		"( db1 or L@web1,x ) not G|@site|*|ams", `P@disks:0:name:s\w+ and S@10.0.0.0/8`, "N@ping", "db1 or N@ids",
	} {
		f.Add(seed)
	}

	agents := fleet(f)
	f.Fuzz(func(t *testing.T, expr string) {
		m, err := Parse(Target{Type: Compound, Expr: expr}, groups)
		if err != nil {
			fault, ok := errors.AsType[*SyntaxError](err)
			if !ok || fault.Column > len(fault.Expr)+1 || !strings.HasSuffix(err.Error(), "^") {
				t.Fatalf("%q: %v", expr, err)
			}
			return
		}

		ids, exact := m.Exact()
		for _, a := range agents {
			got, err := m.Match(a)
			if !m.UsesGrains() {
				a.Grains = nil
			}
			if !m.UsesPillar() {
				a.Pillar = nil
			}
			if again, _ := m.Match(a); err == nil && (again != got || exact && got != slices.Contains(ids, a.ID)) {
				t.Fatalf("%q on %s: %v, but %v without unused data, and Exact is %q", expr, a.ID, got, again, ids)
			}
		}
	})
}

func BenchmarkMatch10000(b *testing.B) {
	agents := slices.Repeat(fleet(b), 2500)
	for name, expr := range map[string]string{
		"glob": "web*", "regex": `E@web\d+`, "grain": "G@site:rack:r1*", "subnet": "S@10.0.0.0/8",
		"compound": "web* and G@roles:cache and not I@app:tier:back",
	} {
		b.Run(name, func(b *testing.B) {
			m := mustParse(b, Target{Type: Compound, Expr: expr})
			for b.Loop() {
				selected(b, m, agents)
			}
		})
	}
}
