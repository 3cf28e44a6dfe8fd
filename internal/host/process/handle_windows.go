package process

import (
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/windows"
)

// NeedsGuard is false on Windows, which ends an observed command along with the process that started it.
const NeedsGuard = false

// Kill has nothing left to do on Windows.
func (Handle) Kill() {}

// watch ties the command to this process while it runs. Afterwards, what it has left running is free.
func (t *tree) watch(running bool) Handle {
	// It is pinned, since the call takes its address as a number.
	limits := new(windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION)
	var pinned runtime.Pinner
	pinned.Pin(limits)
	defer pinned.Unpin()
	if running {
		limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	_, _ = windows.SetInformationJobObject(t.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(limits)), uint32(unsafe.Sizeof(*limits)))
	return Handle{}
}

func stillWritten(*os.File) bool { return false }
