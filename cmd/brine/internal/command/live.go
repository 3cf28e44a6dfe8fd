package command

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/cmd/brine/internal/output"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	timeLayout = "2006-01-02 15:04:05"
	// maxLiveLine is where a line without an end is broken.
	maxLiveLine = 64 << 10
	// progressDelay keeps the progress line from flashing up for a quick job.
	progressDelay = 300 * time.Millisecond
)

// liveLines prints the output of many agents, whole lines only, each marked with its agent.
type liveLines struct {
	to      io.Writer
	streams map[string]*liveStream
}

type liveStream struct {
	partial string
	// printed counts the bytes so far, up to the white space at their end, which trailing counts.
	// A return has that space stripped.
	printed, trailing int
}

// wasAllOf reports whether a return holds nothing that has not been printed.
func (s *liveStream) wasAllOf(returned string) bool { return s != nil && s.printed == len(returned) }

func (l *liveLines) line(agent, text string) {
	fmt.Fprintln(l.to, output.Sanitize(agent+" | "+strings.TrimSuffix(text, "\r")))
}

func (l *liveLines) write(agent, text string) {
	if l.streams == nil {
		l.streams = map[string]*liveStream{}
	}
	if l.streams[agent] == nil {
		l.streams[agent] = &liveStream{}
	}

	stream := l.streams[agent]
	if solid := len(strings.TrimRight(text, " \t\r\n")); solid > 0 {
		stream.printed += stream.trailing + solid
		stream.trailing = len(text) - solid
	} else {
		stream.trailing += len(text)
	}

	lines := strings.Split(stream.partial+text, "\n")
	last := len(lines) - 1
	for _, line := range lines[:last] {
		l.line(agent, line)
	}

	stream.partial = lines[last]
	if len(stream.partial) > maxLiveLine {
		l.line(agent, stream.partial)
		stream.partial = ""
	}
}

// finish prints an agent's last line, and returns its stream, which is nil if it had none.
func (l *liveLines) finish(agent string) *liveStream {
	stream := l.streams[agent]
	delete(l.streams, agent)
	if stream != nil && stream.partial != "" {
		l.line(agent, stream.partial)
	}
	return stream
}

// step prints one line for a state that has run.
func (l *liveLines) step(progress *jobs.Progress) {
	data := value.Readable(progress.Step)
	field := func(path string) value.Value {
		v, _ := value.Traverse(data, path, ":")
		return v
	}

	verdict := "ok"
	switch result := field("ret:result"); {
	case value.IsNone(result):
		verdict = "would change"
	case !value.Truth(result):
		verdict = "FAILED"
	case value.Truth(field("ret:changes")):
		verdict = "changed"
	}

	number, _ := field("ret:__run_num__").(value.Int)
	name := strings.ReplaceAll(value.Text(field("ret:__id__")), "\n", " ")
	l.line(progress.Agent, fmt.Sprintf("[%d/%s] %s: %s", number+1, value.Text(field("len")), name, verdict))
}

// progressLine counts the answers on the last line of a terminal.
type progressLine struct {
	to    io.Writer
	timer *time.Timer

	mu   sync.Mutex
	text string
	// due is set once the job has lasted long enough, and drawn while the line is on the screen.
	due, drawn bool
}

func newProgressLine(to io.Writer, forced bool) *progressLine {
	p := &progressLine{to: to, due: forced}
	if isTerminal(to) {
		p.timer = time.AfterFunc(progressDelay, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.due = true
			p.drawLocked()
		})
	}
	return p
}

func (p *progressLine) drawLocked() {
	if p.due && p.text != "" {
		fmt.Fprint(p.to, "\r"+p.text)
		p.drawn = true
	}
}

func (p *progressLine) show(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.text = text
	p.drawLocked()
}

// hide clears the line, and keeps it off until the next show.
func (p *progressLine) hide() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.drawn {
		fmt.Fprint(p.to, "\r"+strings.Repeat(" ", len(p.text))+"\r")
	}
	p.text, p.drawn = "", false
}

func (p *progressLine) stop() {
	if p.timer != nil {
		p.timer.Stop()
	}
	p.hide()
}
