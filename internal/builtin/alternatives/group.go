package alternatives

import (
	"context"
	"os"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

// group is the name of a group of alternatives, such as editor.
type group string

// recordFolders has the places where the tools keep their records. Each system has one of them.
var recordFolders = []string{"/var/lib/dpkg/alternatives/", "/var/lib/alternatives/", "/var/lib/rpm/alternatives/"}

// current returns the alternative in use, or "".
func (g group) current() string {
	path, _ := os.Readlink("/etc/alternatives/" + string(g)) // without a link, none is chosen
	return path
}

// record returns the group's mode, auto or manual, and its link. Both are empty if it does not exist.
func (g group) record() (mode, link string) {
	for _, folder := range recordFolders {
		if lines, _ := linefile.Lines(folder + string(g)); len(lines) > 1 {
			return lines[0], lines[1]
		}
	}
	return "", ""
}

func (g group) exists() bool {
	mode, _ := g.record()
	return mode != ""
}

func (g group) isAuto() bool {
	mode, _ := g.record()
	return mode == "auto"
}

// priority returns the priority of a path, if that is one of the alternatives.
func (g group) priority(ctx context.Context, path string) (priority int, found bool, err error) {
	if !g.exists() {
		return 0, false, nil
	}
	output, err := runTool(ctx, "--display", string(g))
	if err != nil {
		return 0, false, err
	}

	// The line is "PATH - priority 10". Red Hat's tool may name a family before the priority.
	for _, line := range linefile.SplitLines(value.Text(output)) {
		if strings.HasPrefix(line, path+" - ") {
			priority, err = strconv.Atoi(line[strings.LastIndexByte(line, ' ')+1:])
			return priority, true, err
		}
	}
	return 0, false, nil
}

// runTool returns what the machine's tool prints.
func runTool(ctx context.Context, args ...string) (value.Value, error) {
	tool := "update-alternatives"
	if systool.Installed(ctx, "alternatives") {
		tool = "alternatives"
	}

	output, err := systool.Run(ctx, append([]string{tool}, args...)...)
	return value.Str(output), err
}
