package command

// dumpStacksOnSignal does nothing: Windows has no SIGUSR1.
func (*program) dumpStacksOnSignal(bool) {}
