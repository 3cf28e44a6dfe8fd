package fleet

// BesideSalt reports whether the last heartbeat said that the agent holds its own work, because Salt's minion runs.
func (p Presence) BesideSalt() bool { return p.beat.BesideSalt }
