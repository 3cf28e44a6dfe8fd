package logging

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestConsoleAndFileHaveTheirOwnLevels(t *testing.T) {
	var console strings.Builder
	path := filepath.Join(t.TempDir(), "new", "log")
	log, closer, err := New(&console, "", path, "DEBUG")
	if err != nil {
		t.Fatal(err)
	}

	log.Trace().Msg("nowhere")
	log.Debug().Msg("file only")
	log.Warn().Str("id", "a\x1b[2J").Str("why", "two words").Int("n", 2).Err(errors.New("no")).Msg("one\nline")
	if err := closer.Close(); err != nil {
		t.Fatal(err)
	}

	want := ` [WARNING ] one\nline: no id=a\x1b[2J why="two words" n=2` + "\n"
	if got := console.String(); !strings.HasSuffix(got, want) || strings.Count(got, "\n") != 1 {
		t.Errorf("console has %q", got)
	}
	if got, _ := os.ReadFile(path); !strings.Contains(string(got), "[DEBUG   ] file only\n") || strings.Count(string(got), "\n") != 2 {
		t.Errorf("file has %q", got)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("file is %v, %v", info, err)
	}
}

func TestQuiet(t *testing.T) {
	var console strings.Builder
	log, closer, err := New(&console, "quiet", "", "")
	if err != nil {
		t.Fatal(err)
	}

	log.Error().Msg("unheard")
	if err := closer.Close(); err != nil || console.Len() > 0 {
		t.Errorf("got %q, %v", console.String(), err)
	}
}

func TestUnknownLevel(t *testing.T) {
	if _, _, err := New(os.Stderr, "info", "", "loud"); err == nil || !strings.Contains(err.Error(), `"loud"`) {
		t.Errorf("got %v", err)
	}
}
