package command

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

// copyChunk is how much of a file one job carries.
const copyChunk = 4 << 20

func (p *program) cpCommand() *cli.Command {
	own := []cli.Flag{
		switchFlag("chunked C", "copy in pieces: for large files and for folders"),
		textFlag("timeout t", "wait `SECONDS` for an agent that is not working on the copy"),
	}

	return &cli.Command{
		Name: "cp", Usage: "copy files to agents (salt-cp)", ArgsUsage: "TARGET SOURCE... DESTINATION",
		Flags:  slices.Concat(own, withoutTaken(targetFlags(), own), outputFlags()),
		Action: p.connected(p.cp),
	}
}

// copier sends files as jobs, and gathers what each agent says of each.
type copier struct {
	*program
	c       *cli.Context
	conn    *connection
	options jobs.WatchOptions
	// target is narrowed to the agents that have taken every piece so far.
	target  targeting.Target
	results *value.Dict
	failed  bool
}

func (p *program) cp(c *cli.Context, conn *connection) error {
	if err := wantArguments(c, 3, c.NArg()); err != nil {
		return err
	}

	words := c.Args().Slice()
	sources, destination := words[1:len(words)-1], words[len(words)-1]
	target, targetErr := parseTarget(c, words[0])
	timeout, timeoutErr := duration(c, "timeout", 0)
	if err := cmp.Or(targetErr, timeoutErr); err != nil {
		return err
	}

	cp := &copier{
		program: p, c: c, conn: conn, target: target, results: value.NewDict(),
		options: jobs.WatchOptions{
			Timeout: cmp.Or(timeout, conn.settings.Timeout, time.Second), Grace: conn.settings.GatherJobTimeout,
		},
	}

	copyAll := cp.whole
	if c.Bool("chunked") {
		copyAll = cp.inPieces
	}
	if err := copyAll(sources, destination); err != nil && !errors.Is(err, errNobodyLeft) {
		return err
	}
	if err := conn.print(cp.results.Sorted(), "", 0); err != nil {
		return err
	}
	if cp.failed && !p.asSalt {
		return errors.New("the copy failed on some agents")
	}
	return nil
}

var errNobodyLeft = errors.New("the copy has failed on every agent")

// send runs one job, and drops the agents on which it fails from the target.
// file is the path to list its answers under. It is empty if they are listed by path already.
func (cp *copier) send(fun, file string, args ...value.Value) error {
	encoded, _, err := function.EncodeArguments[jobs.Value](args, nil)
	if err != nil {
		return err
	}
	id, err := cp.submit(cp.c, cp.conn, jobs.Request{
		Target:  cp.target,
		Calls:   []jobs.Call{{Function: fun, Args: encoded}},
		User:    userName(),
		Timeout: cp.options.Timeout,
	})
	if err != nil {
		return err
	}

	var job *jobs.Job
	var succeeded []string
	for update, err := range cp.conn.jobs.Watch(cp.c.Context, id, cp.options) {
		if err != nil {
			return err
		}
		job = cmp.Or(job, update.Job)
		if update.Result == nil {
			continue
		}

		if cp.record(job, *update.Result, file) {
			succeeded = append(succeeded, update.Result.Agent)
		} else {
			cp.failed = true
		}
	}

	cp.target = targeting.Target{Type: targeting.List, IDs: succeeded}
	if len(succeeded) == 0 {
		return errNobodyLeft
	}
	return nil
}

// record adds one agent's answer to the results.
func (cp *copier) record(job *jobs.Job, result jobs.Result, file string) (succeeded bool) {
	answer := value.Readable(result.Value)
	if result.Outcome != jobs.Returned {
		answer = value.Str(noReturnText(job, result))
	}
	succeeded = result.Succeeded() && (file == "" || answer == value.True)

	if file != "" {
		answer = value.NewDict().Set(file, answer)
	}
	value.Merge(cp.results, value.NewDict().Set(result.Agent, answer), false)
	return succeeded
}

func (cp *copier) whole(sources []string, destination string) error {
	files, room := value.NewDict(), int64(jobs.MaxArguments)
	for _, source := range sources {
		info, err := os.Stat(source)
		if err != nil {
			return err
		}
		room -= info.Size()
		if !info.Mode().IsRegular() || room < 0 {
			return fmt.Errorf("%s: only files of up to %d MiB in all can be copied without --chunked", source,
				jobs.MaxArguments>>20)
		}

		content, err := os.ReadFile(source)
		if err != nil {
			return err
		}
		files.Set(filepath.ToSlash(source), value.Str(content))
	}

	return cp.send("cp.recv", "", files, value.Str(destination))
}

// copyItem is a file or a folder, and where it goes.
type copyItem struct {
	from, to string
	info     fs.FileInfo
}

// plan looks at every source first, so that a missing one stops the copy before it begins.
func plan(sources []string, destination string) (items []copyItem, err error) {
	intoFolder := len(sources) != 1 || strings.HasSuffix(destination, "/") || strings.HasSuffix(destination, `\`)
	for _, source := range sources {
		absolute, _ := filepath.Abs(source)
		root, err := filepath.EvalSymlinks(absolute)
		if err != nil {
			return nil, err
		}

		err = filepath.WalkDir(root, func(from string, _ fs.DirEntry, walkErr error) error {
			info, err := os.Stat(from)
			err = cmp.Or(walkErr, err)
			if err != nil {
				return err
			}
			if !info.IsDir() && !info.Mode().IsRegular() {
				return fmt.Errorf("%s is neither a file nor a folder", from)
			}

			below, _ := filepath.Rel(root, from)
			to := path.Join(destination, filepath.Base(absolute), filepath.ToSlash(below))
			if !intoFolder && from == root && !info.IsDir() {
				to = destination
			}
			// A folder needs an item only if it is empty: the agent makes the parents of each file.
			if entries, _ := os.ReadDir(from); len(entries) == 0 {
				items = append(items, copyItem{from, to, info})
			}
			return nil
		})

		if err != nil {
			return nil, err
		}
	}

	return items, nil
}

func (cp *copier) inPieces(sources []string, destination string) error {
	items, err := plan(sources, destination)
	if err != nil {
		return err
	}

	for _, item := range items {
		if item.info.IsDir() {
			err = cp.send("cp.recv_chunked", item.to, value.Str(item.to), value.None)
		} else {
			err = cp.sendPieces(item)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (cp *copier) sendPieces(item copyItem) error {
	file, err := os.Open(item.from)
	if err != nil {
		return err
	}
	defer file.Close()

	for first := true; ; first = false {
		piece, err := io.ReadAll(io.LimitReader(file, copyChunk))
		if err != nil {
			return err
		}
		// An empty file still takes one piece, which creates it.
		if len(piece) == 0 && !first {
			return nil
		}

		content := value.Str(base64.StdEncoding.EncodeToString(piece))
		appends, compressed := value.Bool(!first), value.False
		mode := value.Int(fileserver.UnixMode(item.info.Mode()))
		err = cp.send("cp.recv_chunked", item.to, value.Str(item.to), content, appends, compressed, mode)
		if err != nil {
			return err
		}
	}
}
