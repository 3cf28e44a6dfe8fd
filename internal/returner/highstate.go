package returner

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

// A report is a list of rows. A row is a map of one name, and perhaps of
// styleKey, whose value is data or a list of more rows.
const styleKey = "__style__"

func row(name string, v value.Value) *value.Dict { return value.NewDict().Set(name, v) }

func styledRow(name string, v value.Value, style string) *value.Dict {
	return row(name, v).Set(styleKey, value.Str(style))
}

// rowsOf turns maps into sorted rows, at every depth.
func rowsOf(v value.Value) value.Value {
	dict, ok := v.(*value.Dict)
	if !ok {
		return v
	}

	rows := value.NewList()
	for name, item := range dict.Sorted().All() {
		rows.Append(row(value.Text(name), rowsOf(item)))
	}
	return rows
}

// tally is a state run, ready to report.
type tally struct {
	states                     []value.Value
	failed, changed, unchanged int
	duration                   float64
	// errors is the return of a run that never reached its states.
	errors value.Value
}

// tallyOf returns nil for the return of anything but a state run.
func tallyOf(ret *value.Dict) *tally {
	results, isDict := ret.At("return").(*value.Dict)
	ids := results.Keys()
	isOtherKey := func(id value.Value) bool { return strings.Count(value.Text(id), "_|-") < 3 }
	if !isDict || slices.ContainsFunc(ids, isOtherKey) {
		if strings.HasPrefix(value.Text(ret.At("fun")), "state.") && value.Truth(ret.At("retcode")) {
			return &tally{errors: ret.At("return")}
		}
		return nil
	}

	resultOf := func(id value.Value) *value.Dict {
		result, _ := results.At(value.Text(id)).(*value.Dict)
		return result
	}

	slices.SortStableFunc(ids, func(a, b value.Value) int {
		order, _ := value.Compare(resultOf(a).At("__run_num__"), resultOf(b).At("__run_num__"))
		return order
	})

	t := &tally{}
	for _, id := range ids {
		t.add(strings.Split(value.Text(id), "_|-"), resultOf(id))
	}
	return t
}

// add takes the parts of a state's key: module, id, name and function.
func (t *tally) add(key []string, result *value.Dict) {
	last := len(key) - 1
	duration, _ := strconv.ParseFloat(value.Text(result.At("duration")), 64)
	t.duration += duration
	rows := value.NewList(
		row("function", value.Str(key[0]+"."+key[last])),
		row("name", value.Str(strings.Join(key[2:last], "_|-"))),
		row("result", result.At("result")),
		row("duration", value.Float(duration)),
		row("comment", result.At("comment")),
	)

	style := "unchanged"
	if changes := result.At("changes"); value.Truth(changes) {
		t.changed++
		style = "changed"
		rows.Append(row("changes", rowsOf(changes)))
	}
	if result.At("result") == value.False {
		t.failed++
		style = "failed"
	}
	if style == "unchanged" {
		t.unchanged++
	}

	if started := result.At("start_time"); value.Truth(started) {
		rows.Append(row("started", started))
	}
	t.states = append(t.states, styledRow(key[1], rows, style))
}

func (t *tally) report(ret *value.Dict) *value.List {
	report := value.NewList(
		row("stats", value.NewList(
			row("total", value.Int(len(t.states))),
			styledRow("failed", value.Int(t.failed), "failed"),
			styledRow("unchanged", value.Int(t.unchanged), "unchanged"),
			styledRow("changed", value.Int(t.changed), "changed"),
			row("duration", value.Float(t.duration)),
		)),
		row("job", value.NewList(
			row("function", ret.At("fun")), row("arguments", ret.At("fun_args")), row("jid", ret.At("jid")),
			row("success", ret.At("success")), row("retcode", ret.At("retcode")),
		)),
		row("states", value.NewList(t.states...)),
	)

	if t.errors != nil {
		report.Append(styledRow("errors", t.errors, "failed"))
	}
	return report
}

func toHighstateReport(c *function.Call, ret *value.Dict) error {
	t := tallyOf(ret)
	if t == nil {
		return nil
	}

	o := optionsOf(c, "highstate", ret)
	outcome, failed := "success", t.failed > 0 || t.errors != nil
	if failed {
		outcome = "failure"
	}

	wanted := o.flag("report_everything", false) ||
		o.flag("report_changes", true) && t.changed > 0 ||
		o.flag("report_failures", true) && failed
	if !wanted {
		return nil
	}

	report := t.report(ret)
	if fun := o.text(outcome+"_function", ""); fun != "" {
		// If it fails, the report goes all the same, and holds the error.
		extra := function.Execute(c.Ctx, c.Env, c.Job, fun, nil, nil).Value
		extraRow := row("extra", value.NewList(row(fun, rowsOf(extra))))
		report.Items = slices.Insert(report.Items, 0, value.Value(extraRow))
	}

	format := o.text("report_format", "yaml")
	text, err := formatReport(report, format)
	if err != nil {
		return err
	}

	switch o.text("report_delivery", "file") {
	case "file":
		return writeReport(withGrains(o.text("file_output", "/tmp/test.rpt"), c.Grains()), text)
	case "smtp":
		subject := withGrains(o.text("smtp_"+outcome+"_subject", "Installation "+outcome), c.Grains())
		return sendMail(c, o, email{subject: subject, format: format, body: text})
	}
	return errors.New("report_delivery must be file or smtp")
}

func formatReport(report *value.List, format string) (string, error) {
	switch format {
	case "json":
		text, err := encode(report)
		return string(text), err
	case "yaml":
		return yaml.Dump(report, yaml.Style{SortKeys: true})
	case "html":
		return htmlReport(report), nil
	}
	return "", errors.New("report_format must be html, json or yaml")
}

// withGrains replaces each {name} with that grain, or with nothing.
func withGrains(template string, grains *value.Dict) string {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(template, "{")
		name, after, closed := strings.Cut(rest, "}")
		if !closed {
			return out.String() + template
		}

		out.WriteString(before)
		if grain, ok := grains.Get(name); ok {
			out.WriteString(value.Text(grain))
		}
		template = after
	}
}

// writeReport follows no link, since the usual place is /tmp, where anyone can plant one.
func writeReport(path, text string) error {
	if info, _ := fileops.Look(path); info != nil && !info.Mode().IsRegular() {
		return fmt.Errorf("file_output names %s, which is not a regular file", path)
	}
	if err := makeFolderOf(path); err != nil {
		return err
	}

	// Fresh, or whoever made a file of that name first would own the report.
	write := fileops.Write{Perms: fileops.Perms{Mode: fileops.UnixMode(fileMode)}, NoFollow: true, Fresh: true}
	return write.To(path, strings.NewReader(text))
}
