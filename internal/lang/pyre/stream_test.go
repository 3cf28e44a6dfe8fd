package pyre

import (
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
)

func TestOccursInAgreesWithSearch(t *testing.T) {
	// The words first and second lie on either side of the first piece's end.
	text := "top\n" + strings.Repeat("filler.\n", pieceSize/8-2) + "caf\xe9 first\n" +
		"second one\n" + strings.Repeat("x\n", 100) + "end"

	for pattern, want := range map[string]bool{
		`second`: true, `^second one$`: true, `(?i)\bSECOND\b`: true, `\becond`: false, `^$`: false, `caf. f`: true,
		`first\s+second\b`: true, `first\s+one`: false, `(?s)top.*end`: true,
		`\Atop`: true, `\Asecond`: false, `first\Z`: false, `(?-m:end$)`: true,
		`second(?! one)`: false, `(l)\1`: true, `first(?=\nsecond)`: true, `first(?!\n)`: false,
	} {
		re, err := Compile(pattern, Multiline|ASCII)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := re.OccursIn(strings.NewReader(text)); got != want || err != nil {
			t.Errorf("%s: got %v, %v", pattern, got, err)
		}
	}
}

// watchedLog yields lines, and notes the memory that is in use when they end.
type watchedLog struct {
	size, read int
	inUse      uint64
}

func (l *watchedLog) Read(p []byte) (int, error) {
	if l.read == l.size {
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		l.inUse = stats.HeapAlloc
		return 0, io.EOF
	}

	p = p[:min(len(p), l.size-l.read)]
	for i := range p {
		p[i] = "a line of a log\n"[(l.read+i)%16]
	}
	l.read += len(p)
	return len(p), nil
}

func TestOccursInDoesNotHoldTheStream(t *testing.T) {
	for _, pattern := range []string{`^ERROR (?!x)`, `ERROR\s+\d`} {
		re, err := Compile(pattern, Multiline|ASCII)
		if err != nil {
			t.Fatal(err)
		}

		empty, log := &watchedLog{}, &watchedLog{size: 20 << 20}
		_, _ = empty.Read(nil)
		if found, err := re.OccursIn(log); found || err != nil || log.inUse > empty.inUse+12<<20 {
			t.Errorf("%s: got %v, %v, and the heap grew from %d to %d", pattern, found, err, empty.inUse, log.inUse)
		}
	}
}

func TestOccursInReportsAFailedRead(t *testing.T) {
	failure := errors.New("bad sector")
	for _, pattern := range []string{`b`, `b\s`, `b(?=\n)`} {
		re, err := Compile(pattern, 0)
		if err != nil {
			t.Fatal(err)
		}

		stream := io.MultiReader(strings.NewReader(strings.Repeat("a\n", pieceSize)), iotest.ErrReader(failure))
		if _, err := re.OccursIn(stream); !errors.Is(err, failure) {
			t.Errorf("%s: got %v", pattern, err)
		}
	}
}
