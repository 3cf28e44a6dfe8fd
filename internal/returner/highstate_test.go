package returner

import (
	"testing"

	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	quietRun   = `{"test_|-a_|-a_|-nop": {result: true, changes: {}, comment: fine}}`
	changedRun = `{"file_|-a_|-/a_|-managed": {result: true, changes: {mode: "0644"}, comment: set, duration: 1.5}}`
	failedRun  = `{"cmd_|-<id>_|-x_|-run": {result: false, changes: {}, comment: <b>no luck}}`
)

func TestWhichRunsAreReported(t *testing.T) {
	for _, c := range []struct {
		options, run string
		reported     bool
	}{
		{"", quietRun, false}, {"", changedRun, true}, {"", failedRun, true},
		{"report_everything: true", quietRun, true}, {"report_everything: true", "{not: a state run}", false},
		{"report_changes: false", changedRun, false}, {"report_changes: false", failedRun, true},
		{"report_failures: false", failedRun, false}, {"report_failures: false", changedRun, true},
	} {
		r := newRig(t, "{highstate.file_output: '$D/{id}', highstate: {"+c.options+"}}")
		r.expect("highstate", "", c.run, "")
		if (r.read("web1") != "") != c.reported {
			t.Errorf("with %q, %s gave %q", c.options, c.run, r.read("web1"))
		}
	}
}

func TestReportContent(t *testing.T) {
	r := newRig(t, "highstate: {file_output: $D/report, success_function: test.ping, failure_function: no.such}")
	r.expect("highstate", "", changedRun, "")
	mustHave(t, r.read("report"), "- extra:\n  - test.ping: true\n- stats:\n  - total: 1\n", "  - duration: 1.5\n",
		"- __style__: changed\n    a:\n    - function: file.managed\n    - name: /a\n", "- changes:\n      - mode: '0644'\n")

	r.finish(r.job("highstate", ""), jobs.Result{Value: r.encoded("[the SLS did not render]"), Retcode: 1})
	mustHave(t, r.read("report"), "errors:\n  - the SLS did not render", "no.such", "is not available")

	r.expect("highstate", "report_format: pdf", changedRun, "report_format must be")
	r.expect("highstate", "report_delivery: pigeon", changedRun, "report_delivery must be")
}
