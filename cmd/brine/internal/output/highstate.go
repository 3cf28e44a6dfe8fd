package output

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/lang/value"
)

// margin is the column at which the values in a state's block start.
const margin = 14

// highstate reports on each agent's state run. Other data is shown as nested shows it.
func highstate(data value.Value, o Options) (string, error) {
	o.StateOutput = strings.ToLower(o.StateOutput)
	modes := []string{"", "full", "terse", "mixed", "changes", "filter"}
	if !slices.Contains(modes, strings.TrimSuffix(o.StateOutput, "_id")) {
		return "", fmt.Errorf("there is no state output %q; "+
			"use full, terse, mixed, changes or filter, with or without _id", o.StateOutput)
	}

	// This only checks the depth, so that the code below can recurse freely.
	if _, err := sortKeys(data, 0); err != nil {
		return "", err
	}

	text, _ := o.reports(unwrap(data))
	return finish(text), nil
}

// unwrap finds the runs inside the return of a runner or an orchestration.
func unwrap(data value.Value) value.Value {
	outer, ok := data.(*value.Dict)
	if !ok {
		return data
	}

	for _, key := range []string{"return", "data"} {
		// An agent may have one of these names too.
		if inner, ok := outer.At(key).(*value.Dict); ok && !isRun(inner) {
			return unwrap(inner)
		}
	}

	for id, item := range outer.All() {
		job, _ := item.(*value.Dict)
		if outer.Len() == 1 && job.Has("jid") && job.Has("fun") && job.Has("return") {
			return unwrap(job)
		}
		if strings.HasSuffix(value.Text(id), "_master") && outer.Has("retcode") {
			runs := outer.Copy()
			runs.Delete(value.Str("retcode"))
			return runs
		}
	}
	return outer
}

// isRun reports whether every entry is the result of a state.
func isRun(run *value.Dict) bool {
	for _, item := range run.All() {
		result, _ := item.(*value.Dict)
		if !result.Has("result") || !result.Has("changes") && !result.Has("__run_num__") {
			return false
		}
	}
	return true
}

// mustNest is nested for data whose depth highstate has checked.
func (o Options) mustNest(indent int, data value.Value) string {
	text, _ := nestedAt(indent, data, o)
	return strings.TrimSuffix(text, "\n")
}

func (o Options) reports(data value.Value) (text string, changed bool) {
	runs, ok := data.(*value.Dict)
	if !ok {
		return o.mustNest(0, data), true
	}

	var all []string
	for id, run := range runs.All() {
		text, runChanged := o.report(id, run)
		all = append(all, text)
		changed = changed || runChanged
	}
	return strings.Join(all, "\n"), changed
}

func (o Options) report(id, returned value.Value) (text string, changed bool) {
	var lines []string
	heading := cyan
	run, isDict := returned.(*value.Dict)
	switch returned := returned.(type) {
	case value.Str, value.Int, value.Bool:
		for _, line := range safeLines(value.Text(returned)) {
			lines = append(lines, o.paint(green, "    "+line))
		}
		changed = true
	case *value.List:
		heading = lightRed
		lines = append(lines, "    "+o.paint(heading, "Data failed to compile:"))
		for _, problem := range returned.Items {
			lines = append(lines, o.paint(heading, "----------\n    "+safeText(problem)))
		}
	default:
		if !isDict || !isRun(run) {
			return o.mustNest(0, value.NewDict().Set(value.Text(id), returned)), false
		}

		var total tally
		heading = green
		for _, s := range o.statesOf(run) {
			total.add(s)
			lines = append(lines, o.show(s)...)
			if !s.succeeded() && heading != red {
				heading = s.colour()
			}
		}
		lines = append(lines, o.summary(label(id), total)...)
		changed = total.changed > 0
	}

	return strings.Join(slices.Insert(lines, 0, o.paint(heading, label(id)+":")), "\n"), changed
}

// A state is one result, ready to show.
type state struct {
	*value.Dict
	id, name, module, function string
	changed                    bool
	// changes is the text that follows "Changes:".
	changes string
}

func (s state) pending() bool   { return value.IsNone(s.At("result")) }
func (s state) succeeded() bool { return value.Truth(s.At("result")) }
func (s state) failed() bool    { return !s.succeeded() && !s.pending() }

func (s state) colour() colour {
	switch {
	case s.failed():
		return red
	case s.pending():
		return lightYellow
	case s.changed:
		return cyan
	}
	return green
}

func (s state) warnings() string {
	items, isList := value.Sequence(s.At("warnings"))
	if !isList && value.Truth(s.At("warnings")) {
		items = []value.Value{s.At("warnings")}
	}

	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = safeText(item)
	}
	return strings.Join(texts, "\n")
}

// statesOf returns the states in the order they ran.
func (o Options) statesOf(run *value.Dict) []state {
	var states []state
	for tag, item := range run.All() {
		var s state
		s.Dict, _ = item.(*value.Dict)
		s.id, s.name = safeText(tag), safeText(tag)
		if parts := strings.Split(s.id, "_|-"); len(parts) >= 4 {
			last := len(parts) - 1
			s.module, s.id, s.function = parts[0], parts[1], parts[last]
			s.name = strings.Join(parts[2:last], "_|-") // a name may hold the separator
		}
		if strings.HasSuffix(o.StateOutput, "_id") {
			s.name = s.id
		}

		s.changes, s.changed = o.describeChanges(s)
		states = append(states, s)
	}

	slices.SortStableFunc(states, func(a, b state) int {
		order, _ := value.Compare(a.At("__run_num__"), b.At("__run_num__")) // unnumbered states stay put
		return order
	})
	return states
}

func (o Options) describeChanges(s state) (text string, changed bool) {
	changes, isDict := s.At("changes").(*value.Dict)
	runsStates := slices.Contains([]string{"state.orch", "state.orchestrate", "state.sls"}, value.Text(s.At("name")))
	switch {
	case !value.Truth(s.At("changes")):
		return "", false
	case !isDict:
		return "Invalid Changes data: " + safeText(s.At("changes")), true
	case runsStates && changes.Has("return"):
		text, _ = o.reports(unwrap(changes))
		return indentLines("\n" + text), true
	case changes.At("out") == value.Str("highstate") && !value.IsNone(changes.At("ret")):
		text, changed = o.reports(changes.At("ret"))
		return indentLines("\n" + text), changed
	}

	o.Retcode, o.KeepOrder = 0, false
	return "\n" + o.mustNest(margin, changes), true
}

// indentLines moves every line but the first to the margin.
func indentLines(text string) string { return strings.ReplaceAll(text, "\n", "\n"+spaces(margin)) }

// show returns what the mode shows of a state: a block, a line or nothing.
func (o Options) show(s state) []string {
	uneventful := s.succeeded() && !s.changed
	mode, result := strings.TrimSuffix(o.StateOutput, "_id"), value.Text(s.At("result"))
	switch {
	case uneventful && (o.StateOutputDiff || !o.StateVerbose):
		return nil
	case mode == "terse", mode == "mixed" && !s.failed(), mode == "changes" && uneventful,
		mode == "filter" && slices.Contains(o.StateTerse, result):
		return []string{o.terse(s)}
	case mode == "filter" && slices.Contains(o.StateExclude, result):
		return nil
	}
	return o.block(s)
}

func (o Options) block(s state) []string {
	lines := []string{o.paint(s.colour(), "----------")}
	field := func(name, text string) {
		lines = append(lines, "    "+o.paint(s.colour(), fmt.Sprintf("%8s: %s", name, text)))
	}
	field("ID", s.id)
	field("Function", s.module+"."+s.function)
	if s.name != s.id {
		field("Name", s.name)
	}

	field("Result", label(s.At("result")))
	field("Comment", s.comment())
	if s.Has("start_time") && !o.StateUntimed {
		field("Started", label(s.At("start_time")))
		field("Duration", label(s.At("duration"))+" ms")
	}

	lines = append(lines, o.paint(s.colour(), "     Changes:   "+s.changes))
	if warnings := s.warnings(); warnings != "" {
		lines = append(lines, "   "+o.paint(lightRed, " Warnings: "+indentLines(wrap(warnings, pageWidth-margin))))
	}
	return lines
}

func (s state) comment() string {
	var text string
	if comment, ok := s.Get("comment"); ok {
		text = indentLines(strings.TrimSpace(safeText(comment)))
	}

	switch data := s.At("data").(type) {
	case value.NoneType:
	case *value.Dict:
		for key, item := range data.All() {
			text += "\n\t\t" + label(key) + ": " + safeText(item)
		}
	case *value.List:
		for _, item := range data.Items {
			text += " " + safeText(item)
		}
	default:
		text += " " + safeText(data)
	}

	return text
}

// wrap fills lines with whole words.
func wrap(text string, width int) string {
	var lines []string
	for _, word := range strings.Fields(text) {
		if last := len(lines) - 1; last >= 0 && utf8.RuneCountInString(lines[last]+word) < width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, "\n")
}

func (o Options) terse(s state) string {
	outcome := "Clean"
	switch {
	case s.failed():
		outcome = "Failed"
	case s.pending():
		outcome = "Differs"
	case value.Truth(s.At("changes")):
		outcome = "Changed"
	}

	var warnings, times string
	if s.warnings() != "" {
		warnings = o.paint(lightRed, "Warnings:\n"+s.warnings())
	}

	started, duration := label(s.At("start_time")), label(s.At("duration"))
	timed := s.Has("start_time") && !o.StateUntimed
	if !o.StateTabular {
		if timed {
			times = " - Started: " + started + " - Duration: " + duration + " ms"
		}
		line := fmt.Sprintf(" Name: %s - Function: %s.%s - Result: %s%s", s.name, s.module, s.function, outcome, times)
		return warnings + " " + o.paint(s.colour(), line)
	}
	if warnings != "" {
		warnings += "\n"
	}

	if timed {
		times = fmt.Sprintf("%s [%7s ms] ", started, duration)
	}
	line := fmt.Sprintf("%s%10s.%-10s %-7s   Name: %s", times, s.module, s.function, outcome, s.name)
	return warnings + o.paint(s.colour(), line)
}
