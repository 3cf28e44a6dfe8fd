package system

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

const slsPath = "/srv/salt/under_test.sls"

// outcome is one state's return.
type outcome struct {
	// Result is "true", "false" or "null". Changes is compact JSON.
	Result, Changes, Comment string
}

// apply applies the text of an SLS file, and returns the outcomes in running order.
func (m *machine) apply(sls string, args ...string) []outcome {
	m.t.Helper()
	m.write(slsPath, sls)
	var states map[string]struct {
		Result, Changes json.RawMessage
		Comment         string
		Number          int `json:"__run_num__"`
	}

	m.decode(m.returned(m.brineCall("state.apply", append([]string{"under_test"}, args...)...)), &states)
	var outcomes []outcome
	for _, tag := range slices.SortedFunc(maps.Keys(states), func(a, b string) int { return states[a].Number - states[b].Number }) {
		s := states[tag]
		outcomes = append(outcomes, outcome{string(s.Result), m.compact(s.Changes), s.Comment})
	}
	return outcomes
}

func (m *machine) applyOne(sls string, args ...string) outcome {
	m.t.Helper()
	outcomes := m.apply(sls, args...)
	if len(outcomes) != 1 {
		m.t.Fatalf("%s\ngot %+v, want one state", sls, outcomes)
	}
	return outcomes[0]
}

// touched returns the files that an action writes, adds or removes, outside /run and other mounts.
func (m *machine) touched(action func()) []string {
	m.t.Helper()
	before := m.box.Changes()
	action()
	after := m.box.Changes()
	either := map[string]string{}
	maps.Copy(either, before)
	maps.Copy(either, after)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(either)), func(path string) bool {
		return before[path] == after[path] || slices.ContainsFunc(m.ignored, func(ignored string) bool {
			return strings.HasPrefix(path+"/", ignored+"/")
		})
	})
}

// applyIdle applies one state, which must have a result and touch no file.
func (m *machine) applyIdle(result, sls string, args ...string) (got outcome) {
	m.t.Helper()
	if files := m.touched(func() { got = m.applyOne(sls, args...) }); got.Result != result || len(files) > 0 {
		m.t.Fatalf("%s %q\ngot %+v and changes to %q, want the result %s and no file changed", sls, args, got, files, result)
	}
	return got
}

// converge takes an SLS of one state, such as "ada: {user.present: [uid: 2500]}", through its three runs: under
// test=True it is pending and touches no file; for real it succeeds with changes, which are returned as JSON;
// and then it is settled.
func (m *machine) converge(sls string) string {
	m.t.Helper()
	m.applyIdle("null", sls, "test=True")
	got := m.applyOne(sls)
	if got.Result != "true" || got.Changes == "{}" {
		m.t.Fatalf("%s\ngot %+v, want success with changes", sls, got)
	}
	m.settled(sls)
	return got.Changes
}

// settled checks that one state succeeds, reports no changes and touches no file.
func (m *machine) settled(sls string) {
	m.t.Helper()
	if got := m.applyIdle("true", sls); got.Changes != "{}" {
		m.t.Fatalf("%s\ngot %+v, want no changes", sls, got)
	}
}

// refuse checks that one state fails, names the cause in its comment, and changes nothing.
func (m *machine) refuse(sls, cause string) {
	m.t.Helper()
	if got := m.applyIdle("false", sls); got.Changes != "{}" || !strings.Contains(got.Comment, cause) {
		m.t.Errorf("%s\ngot %+v, want no changes and a comment that says %q", sls, got, cause)
	}
}
