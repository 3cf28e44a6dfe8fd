package agent

import "github.com/brinemesh/brine/internal/daemon/beside"

// watchSalt must come before anything that starts jobs by itself.
func (d *service) watchSalt() {
	proxyID := ""
	if d.device != nil {
		proxyID = d.settings.ID
	}

	d.salt = beside.Watch(&d.settings.Common, proxyID, d.log)
	d.salt.Changed = func() { d.askForHeartbeat(true) }
}
