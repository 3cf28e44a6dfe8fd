package beacon

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	// maxLogRead is how much one poll reads. The rest waits for the next.
	maxLogRead = 4 << 20
	// maxLogLine is where a line is cut.
	maxLogLine = 64 << 10
)

type logPattern struct {
	tag   string
	regex *pyre.Regexp
}

// logWatcher keeps its file open, so that it can read one that is rotated to its end.
type logWatcher struct {
	path     string
	patterns []logPattern

	// started is false until the first poll, which passes over what the file already holds.
	started bool
	file    *os.File
	offset  int64
	// partial is the start of a line whose end is not written yet.
	partial []byte
}

func openLog(_ *function.Call, config []value.Value) (Watcher, error) {
	options := merged(config)
	path, ok := options.At("file").(value.Str)
	if !ok || path == "" {
		return nil, errors.New("the configuration needs file, the path of the log")
	}
	w := &logWatcher{path: string(path)}
	tags, err := section(options, "tags")
	for tag, v := range tags.All() {
		entry, _ := v.(*value.Dict)
		if !entry.Has("regex") {
			return nil, fmt.Errorf("the tag %s needs a regex", value.Text(tag))
		}
		if !value.Truth(entry.At("regex")) {
			continue
		}
		regex, err := pyre.Compile(value.Text(entry.At("regex")), 0)
		if err != nil {
			return nil, fmt.Errorf("the regex of the tag %s: %w", value.Text(tag), err)
		}
		w.patterns = append(w.patterns, logPattern{value.Text(tag), regex})
	}
	return w, err
}

func (w *logWatcher) Poll(c *function.Call) (events []*value.Dict, err error) {
	lines, err := w.read()
	for _, line := range lines {
		for _, pattern := range w.patterns {
			match, failed := pattern.regex.Match(line)
			if failed != nil && err == nil {
				err = fmt.Errorf("the regex of the tag %s: %w", pattern.tag, failed)
			}
			if match != nil {
				events = append(events, value.NewDict().Set("tag", value.Str(pattern.tag)).
					Set("match", value.Str("yes")).Set("raw", value.Str(line)).Set("error", value.Str("")))
			}
		}
		if c.Ctx.Err() != nil {
			return events, c.Ctx.Err()
		}
	}
	return events, err
}

func (w *logWatcher) read() ([]string, error) {
	fromEnd := !w.started
	w.started = true
	if w.file == nil {
		// Without O_NONBLOCK, opening a pipe would wait for a writer.
		file, err := os.OpenFile(w.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return nil, err
		}
		w.file, w.offset = file, 0
	}
	info, err := w.file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", w.path)
	}
	switch {
	case err != nil:
		return nil, errors.Join(err, w.Close())
	case fromEnd:
		w.offset = info.Size()
	case info.Size() < w.offset:
		w.offset, w.partial = 0, nil
	}
	data := make([]byte, min(info.Size()-w.offset, maxLogRead))
	n, err := w.file.ReadAt(data, w.offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	w.offset += int64(n)
	// A new file that is still empty may mean that the writer has not left the old one.
	current, err := os.Stat(w.path)
	rotated := err == nil && current.Size() > 0 && !os.SameFile(info, current)
	if rotated && n == 0 {
		var last []string
		if len(w.partial) > 0 {
			last = w.split([]byte("\n"))
		}
		return last, w.Close()
	}
	return w.split(data[:n]), nil
}

// split returns the lines that data completes.
func (w *logWatcher) split(data []byte) (lines []string) {
	for piece := range bytes.Lines(data) {
		text, whole := bytes.CutSuffix(piece, []byte("\n"))
		w.partial = append(w.partial, text[:min(len(text), maxLogLine-len(w.partial))]...)
		if whole {
			lines = append(lines, strings.ToValidUTF8(strings.TrimSuffix(string(w.partial), "\r"), "\uFFFD"))
			w.partial = w.partial[:0]
		}
	}
	return lines
}

func (w *logWatcher) Close() error {
	file := w.file
	w.file = nil
	if file == nil {
		return nil
	}
	return file.Close()
}
