package command

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/cmd/brine/internal/cmdline"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// saltFlag is one line of testdata/salt-flags.txt.
type saltFlag struct {
	command, key string
	takesValue   bool
	spellings    []string
}

func saltFlags(t *testing.T) (flags []saltFlag) {
	for line := range strings.Lines(readFile(t, "testdata/salt-flags.txt")) {
		if words := strings.Fields(line); words[0] != "#" {
			flags = append(flags, saltFlag{saltNames[words[0]], words[1], words[2] == "value", words[3:]})
		}
	}
	return flags
}

// parse returns the line of the command with one spelling of the flag, and brine's main name for that flag.
func (f saltFlag) parse(t *testing.T, spelling string) (line cmdline.Line, name string) {
	t.Helper()
	words := []string{f.command, spelling}
	if f.takesValue {
		words = append(words, "1")
	}

	line, err := cmdline.Parse((&program{}).root(), words)
	if err != nil || len(line.Flags) != 1 || len(line.Arguments) > 0 || line.OpenFlag != "" {
		t.Errorf("%q is read as %+v: %v", words, line, err)
		return line, ""
	}
	name, _, _ = strings.Cut(line.Flags[0][2:], "=")
	return line, name
}

func TestEveryFlagOfSaltsIsKnownByEachNameAndInASaltfile(t *testing.T) {
	for _, flag := range saltFlags(t) {
		line, name := flag.parse(t, flag.spellings[0])
		for _, spelling := range flag.spellings[1:] {
			if _, other := flag.parse(t, spelling); other != name {
				t.Errorf("%s: %s means --%s, and %s means --%s", flag.command, flag.spellings[0], name, spelling, other)
			}
		}

		if flag.key == "-" {
			continue
		}
		found := line.Flag(strings.TrimPrefix(flagFor(flag.command, flag.key), "!"))
		if found == nil || cmdline.Names(found)[0] != name {
			t.Errorf("%s: the key %s of a Saltfile does not lead to --%s", flag.command, flag.key, name)
		}
	}
}

// A flag that is declared and never read would be accepted in silence.
func TestEveryFlagOfSaltsIsReadOrListedAsUnused(t *testing.T) {
	paths, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	var source string
	for _, path := range paths {
		if !strings.HasSuffix(path, "_test.go") && path != "saltfile.go" {
			source += readFile(t, path)
		}
	}

	// These are read under names that the code puts together, or by the parser.
	accounted := strings.Fields(`help version versions-report args-stdin saltfile list-all accept-all reject-all
		delete-all finger-all print-all include-accepted include-rejected include-denied`)
	for _, kind := range targetTypes {
		accounted = append(accounted, strings.Fields(kind.flag)[0])
	}

	for _, flag := range saltFlags(t) {
		_, name := flag.parse(t, flag.spellings[0])
		isUnused := slices.ContainsFunc(unusedFlags, func(u unusedFlag) bool {
			return strings.Fields(u.names)[0] == name && slices.Contains(strings.Fields(u.commands), flag.command)
		})
		declarations := strings.Count(source, `Flag("`+name+`"`) + strings.Count(source, `Name: "`+name+`"`)
		isRead := strings.Count(source, `"`+name+`"`) > declarations
		if !isRead && !isUnused && !slices.Contains(accounted, name) {
			t.Errorf("%s takes --%s, and nothing reads it", flag.command, name)
		}
	}
}

func TestAnUnusedFlagIsDocumentedAndRefusedUnlessItIsInert(t *testing.T) {
	page := readFile(t, "../../../../docs/commands.md")
	for _, unused := range unusedFlags {
		flag := "--" + strings.Fields(unused.names)[0]
		if !strings.Contains(page, "`"+flag+"`") || (unused.inert == "") == (unused.refusal == "") {
			t.Errorf("%s needs a mention in docs/commands.md, and either a reason or a refusal", flag)
		}
		if unused.refusal == "" {
			continue
		}

		for command := range strings.FieldsSeq(unused.commands) {
			words := []string{"brine", command, "-c", t.TempDir(), flag}
			if unused.takesValue {
				words = append(words, "1")
			}

			var printed strings.Builder
			status := Run(t.Context(), words, Streams{Out: &printed, Err: &printed})
			if status != exitUsage || !strings.Contains(printed.String(), flag+" is not supported") {
				t.Errorf("%q: status %d: %s", words, status, &printed)
			}
		}
	}
}
