package chaos

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const wrongInputs rule = "a job succeeded on inputs other than those that it recorded"

// printedInputs finds what the release's script printed: the release of the state, of pillar and of the script.
var printedInputs = regexp.MustCompile(`inputs (\w+) (\w+) (\w+)`)

// inputChecker compares what runs of a release printed with the version of the trees that their job recorded.
type inputChecker struct {
	checker
	// pushed holds the release of each known version. unsure holds the releases whose versions are unknown.
	pushed    map[string]int
	unsure    map[int]bool
	successes int
}

func (c *inputChecker) checkJob(report *jobs.Report) {
	for _, result := range report.Results {
		if !result.Succeeded() {
			continue
		}
		c.successes++

		where := string(report.Job.ID) + " on " + result.Agent
		printed := printedInputs.FindAllStringSubmatch(value.Repr(value.Readable(result.Value)), -1)
		if len(printed) == 0 || len(report.Trees) != 1 {
			c.unless(false, wrongInputs, "%s recorded the versions %q, and printed %q", where, report.Trees, printed)
			continue
		}

		version := report.Trees[0]
		for _, inputs := range printed {
			want, known := c.release(version, inputs[1])
			c.unless(known && inputs[1] == want && inputs[2] == want && inputs[3] == want, wrongInputs,
				"%s recorded version %s, which is release %s, and printed %q", where, version, want, inputs[0])
		}
	}
}

// release returns the number of a version's release. A push that failed may have been published all the same:
// then the first run to print its number tells which version it got.
func (c *inputChecker) release(version, printed string) (number string, known bool) {
	if _, known := c.pushed[version]; !known {
		n, err := strconv.Atoi(printed)
		if err != nil || !c.unsure[n] {
			return "unknown", false
		}
		c.pushed[version] = n
		delete(c.unsure, n)
	}
	return strconv.Itoa(c.pushed[version]), true
}

func (c *inputChecker) checkSucceeded(id jobs.ID, report *jobs.Report) {
	if report == nil {
		c.unless(false, notStored, "%s", id)
		return
	}
	for _, result := range report.Results {
		c.unless(result.Succeeded(), notHealed, "%s is %s on %s: %s %s",
			id, result.Outcome, result.Agent, result.Reason, value.Repr(value.Readable(result.Value)))
	}
}

func TestTheCheckerSeesOtherInputs(t *testing.T) {
	for name, c := range map[string]struct {
		recorded []string
		printed  string
		retcode  int
		sound    bool
	}{
		"as recorded":              {[]string{"a"}, "inputs 1 1 1", 0, true},
		"of a push that failed":    {[]string{"c"}, "inputs 3 3 3", 0, true},
		"a failure":                {[]string{"a"}, "inputs 1 2 2", 1, true},
		"a later release":          {[]string{"a"}, "inputs 2 2 2", 0, false},
		"a later script":           {[]string{"a"}, "inputs 1 1 2", 0, false},
		"no pillar":                {[]string{"a"}, "inputs 1 none 1", 0, false},
		"a later step":             {[]string{"a"}, "inputs 1 1 1, inputs 2 2 2", 0, false},
		"nothing recorded":         {nil, "inputs 1 1 1", 0, false},
		"two versions":             {[]string{"a", "b"}, "inputs 1 1 1", 0, false},
		"a version nobody pushed":  {[]string{"c"}, "inputs 1 1 1", 0, false},
		"a success that never ran": {[]string{"a"}, "", 0, false},
	} {
		inputs := inputChecker{pushed: map[string]int{"a": 1, "b": 2}, unsure: map[int]bool{3: true}}
		inputs.checkJob(&jobs.Report{Job: &jobs.Job{}, Trees: c.recorded, Results: []jobs.Result{
			{Outcome: jobs.Returned, Value: jobs.Text(c.printed), Retcode: c.retcode},
		}})
		if (len(inputs.found) == 0) != c.sound {
			t.Errorf("%s: found %v", name, inputs.found)
		}
	}
}
