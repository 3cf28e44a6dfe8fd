package process

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"

	"github.com/brinemesh/brine/internal/host/secret"
)

// liveChunk is the most that is read at a time for Command.Live.
const liveChunk = 32 << 10

// streams holds a running command's pipes.
type streams struct {
	stdin     *os.File
	outputs   []*capture // standard output, then standard error unless merged
	childEnds []*os.File
	printed   atomic.Int64
	overflow  func()
}

// connect gives cmd its pipes and starts serving them.
func connect(cmd *exec.Cmd, command *Command, overflow func()) (*streams, error) {
	s := &streams{overflow: overflow}
	if err := s.addPipes(cmd, command); err != nil {
		s.closeChildEnds()
		return nil, fmt.Errorf("make the command's pipes: %w", err)
	}

	for _, end := range s.childEnds {
		command.Account.lend(end)
	}
	return s, nil
}

func (s *streams) addPipes(cmd *exec.Cmd, command *Command) (err error) {
	cmd.Stdout, err = s.addOutput(command.Live)
	if err != nil {
		return err
	}

	cmd.Stderr = cmd.Stdout
	if !command.MergeStderr {
		cmd.Stderr, err = s.addOutput(command.Live)
		if err != nil {
			return err
		}
	}

	if len(command.Stdin) > 0 {
		cmd.Stdin, err = s.addInput(command.Stdin)
	}
	return err
}

func (s *streams) addInput(data []byte) (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}

	s.stdin, s.childEnds = writer, append(s.childEnds, reader)
	go func() {
		_, _ = writer.Write(data) // a command need not read its input
		writer.Close()
	}()
	return reader, nil
}

func (s *streams) addOutput(live io.Writer) (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}

	c := &capture{streams: s, pipe: reader, ended: make(chan struct{}), relayed: make(chan struct{})}
	c.changed.L = &c.mu
	s.outputs, s.childEnds = append(s.outputs, c), append(s.childEnds, writer)
	go c.collect()
	go c.relay(live)
	return writer, nil
}

func (s *streams) closeChildEnds() {
	for _, end := range s.childEnds {
		end.Close()
	}
}

// awaitEnd waits until every writer has closed the pipes, or for lingerTimeout.
func (s *streams) awaitEnd(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lingerTimeout)
	defer cancel()
	for _, c := range s.outputs {
		select {
		case <-c.ended:
		case <-ctx.Done():
		}
	}
}

// finish stops collecting, lets the live copy catch up and returns the output.
func (s *streams) finish(ctx context.Context) (stdout, stderr []byte) {
	if s.stdin != nil {
		s.stdin.Close()
	}

	var output [2][]byte
	for i, c := range s.outputs {
		output[i] = c.seal()
		select {
		case <-c.ended:
		default:
			handOver(c.pipe)
		}
	}

	for _, c := range s.outputs {
		select {
		case <-c.relayed:
		case <-ctx.Done():
		}
	}
	return output[0], output[1]
}

// capture collects one output stream.
type capture struct {
	streams        *streams
	pipe           *os.File
	ended, relayed chan struct{}

	mu      sync.Mutex
	changed sync.Cond
	data    []byte // only ever appended to, so a slice of it stays valid
	sealed  bool
}

func (c *capture) collect() {
	_, _ = io.Copy(c, c.pipe) // fails only once the pipe has been handed over
	c.pipe.Close()
	c.seal()
	close(c.ended)
}

// Write keeps p, or drops it once the capture is sealed or full.
func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()

	switch {
	case c.sealed:
	case c.streams.printed.Add(int64(len(p))) > MaxOutput:
		c.streams.overflow()
	default:
		c.data = append(c.data, p...)
		c.changed.Signal()
	}
	return len(p), nil
}

func (c *capture) seal() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sealed = true
	c.changed.Signal()
	return c.data
}

func (c *capture) relay(live io.Writer) {
	defer close(c.relayed)
	if live == nil {
		return
	}

	masked := secret.NewWriter(live)
	defer masked.Flush()
	for sent := 0; ; {
		chunk := c.after(sent)
		if len(chunk) == 0 {
			return
		}
		if _, err := masked.Write(chunk); err != nil {
			return
		}
		sent += len(chunk)
	}
}

// after waits for output beyond offset. It returns none once there will be no more.
func (c *capture) after(offset int) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.data) == offset && !c.sealed {
		c.changed.Wait()
	}
	return c.data[offset:min(len(c.data), offset+liveChunk)]
}
