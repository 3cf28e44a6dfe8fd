//go:build unix

package process

import (
	"os/exec"
	"syscall"
)

// maxSweeps bounds the search for processes that fork while they are being stopped.
const maxSweeps = 100

// tree is a command's process and all that descend from it.
type tree struct {
	root   int
	marker string
}

// entry is one line of the system's process table.
type entry struct {
	pid, parent int
	// related is true if the process belongs to the tree, whoever its parent is.
	related bool
}

func startTree(cmd *exec.Cmd, marker string) (*tree, error) {
	if err := start(cmd); err != nil {
		return nil, err
	}
	return &tree{cmd.Process.Pid, marker}, nil
}

func (*tree) release() {}

func (t *tree) members() []int {
	var members []int
	children := map[int][]int{}
	for _, process := range t.processTable() {
		if process.related {
			members = append(members, process.pid)
		} else {
			children[process.parent] = append(children[process.parent], process.pid)
		}
	}

	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i]]...)
	}
	return members
}

func (t *tree) signal(signal syscall.Signal) {
	members := t.members()
	if len(members) == 0 {
		members = []int{-t.root} // the process table may be unreadable
	}
	for _, pid := range members {
		send(pid, signal)
	}
}

// kill stops every member before it kills any, since a parent's death would
// hide the children that it has forked since the last look.
func (t *tree) kill() {
	send(-t.root, syscall.SIGSTOP)
	stopped := map[int]bool{}
	for range maxSweeps {
		known := len(stopped)
		for _, pid := range t.members() {
			stopped[pid] = true
			send(pid, syscall.SIGSTOP)
		}
		if len(stopped) == known {
			break
		}
	}

	send(-t.root, syscall.SIGKILL)
	for pid := range stopped {
		send(pid, syscall.SIGKILL)
	}
}

// send ignores failure: the process has gone, or is beyond this user's reach.
func send(pid int, signal syscall.Signal) { _ = syscall.Kill(pid, signal) }

func (t *tree) size() int { return len(t.members()) }
