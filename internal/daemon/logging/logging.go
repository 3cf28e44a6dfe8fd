// Package logging makes the daemons' and commands' logger: plain lines, with
// Salt's level names, on standard error and in an optional file.
package logging

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/rs/zerolog"
	"golang.org/x/term"

	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/value"
)

// New returns a logger that is safe for concurrent use, and what closes its
// file. An empty level is "warning", an empty fileLevel is level, and an empty
// file is none. "critical" is zerolog's fatal level.
func New(stderr io.Writer, level, file, fileLevel string) (zerolog.Logger, io.Closer, error) {
	level = cmp.Or(level, "warning")
	consoleLeast, err := ParseLevel(level)
	if err != nil {
		return zerolog.Nop(), nil, err
	}

	fileLeast, err := ParseLevel(cmp.Or(fileLevel, level))
	if err != nil {
		return zerolog.Nop(), nil, err
	}

	console := &sink{out: stderr, least: consoleLeast, colour: wantsColour(stderr)}
	if file == "" {
		return zerolog.New(console).Level(consoleLeast), io.NopCloser(nil), nil
	}

	opened, err := openFile(file)
	if err != nil {
		return zerolog.Nop(), nil, fmt.Errorf("open the log file: %w", err)
	}

	both := zerolog.MultiLevelWriter(console, &sink{out: opened, least: fileLeast})
	return zerolog.New(both).Level(min(consoleLeast, fileLeast)), opened, nil
}

// ParseLevel reads one of Salt's names for a level.
func ParseLevel(name string) (zerolog.Level, error) {
	switch strings.ToLower(name) {
	case "all", "garbage", "trace":
		return zerolog.TraceLevel, nil
	case "debug":
		return zerolog.DebugLevel, nil
	case "profile", "info":
		return zerolog.InfoLevel, nil
	case "warning":
		return zerolog.WarnLevel, nil
	case "error":
		return zerolog.ErrorLevel, nil
	case "critical":
		return zerolog.FatalLevel, nil
	case "quiet":
		return zerolog.Disabled, nil
	}

	return 0, fmt.Errorf("unknown log level %q; "+
		"use all, garbage, trace, debug, profile, info, warning, error, critical or quiet", name)
}

func openFile(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}

func wantsColour(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(file.Fd()))
}

// A sink turns zerolog's JSON records into lines. Unlike zerolog's console
// writer, it keeps fields in order and lets no record span lines.
type sink struct {
	least  zerolog.Level
	colour bool

	mu  sync.Mutex
	out io.Writer
}

func (s *sink) Write(record []byte) (int, error) { return s.WriteLevel(zerolog.NoLevel, record) }

func (s *sink) WriteLevel(level zerolog.Level, record []byte) (int, error) {
	if level < s.least {
		return len(record), nil
	}

	name, colour := describeLevel(level)
	label := fmt.Sprintf("[%-8s]", name)
	if s.colour {
		label = "\x1b[" + colour + "m" + label + "\x1b[0m"
	}

	text := escape(secret.Text(describeRecord(record)))
	line := time.Now().Format("2006-01-02 15:04:05.000 ") + label + " " + text + "\n"
	s.mu.Lock()
	defer s.mu.Unlock()

	_, err := io.WriteString(s.out, line)
	return len(record), err
}

func describeLevel(level zerolog.Level) (name, colour string) {
	switch level {
	case zerolog.TraceLevel:
		return "TRACE", "2"
	case zerolog.DebugLevel:
		return "DEBUG", "36"
	case zerolog.WarnLevel:
		return "WARNING", "33"
	case zerolog.ErrorLevel:
		return "ERROR", "31"
	case zerolog.FatalLevel, zerolog.PanicLevel:
		return "CRITICAL", "1;31"
	}

	return "INFO", "32"
}

// describeRecord returns the message, then the error, then the other fields.
func describeRecord(record []byte) string {
	decoded, _ := value.DecodeJSON(record)
	fields, ok := decoded.(*value.Dict)
	if !ok {
		return string(bytes.TrimSpace(record))
	}

	var sentence []string
	for _, key := range []string{zerolog.MessageFieldName, zerolog.ErrorFieldName} {
		if v, ok := fields.Delete(value.Str(key)); ok {
			sentence = append(sentence, value.Text(v))
		}
	}

	fields.Delete(value.Str(zerolog.LevelFieldName))
	words := []string{strings.Join(sentence, ": ")}
	for key, v := range fields.All() {
		text, isText := v.(value.Str)
		word := string(text)
		if !isText || word == "" || strings.ContainsAny(word, ` "=`) {
			encoded, _ := value.EncodeJSON(v, value.JSONStyle{Compact: true}) // it came from JSON
			word = string(encoded)
		}
		words = append(words, value.Text(key)+"="+word)
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

// escape spells out the characters with which text from elsewhere could forge a line, or steer a terminal.
func escape(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
