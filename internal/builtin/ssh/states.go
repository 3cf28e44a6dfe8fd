package ssh

import "github.com/brinemesh/brine/internal/sls/state"

var states = []state.Function{
	{
		Name: "ssh_auth.present", Plan: state.With(keyPresent),
		Doc: "Authorize a key for a user.\n\nA key with options of its own must have those of the state among them.",
	},
	{Name: "ssh_auth.absent", Plan: state.With(keyAbsent), Doc: "Remove a key from a user's authorized keys."},
	{
		Name: "ssh_auth.manage", Plan: state.With(manageKeys),
		Doc: "Authorize the keys in ssh_keys and source for a user, and remove all others.",
	},
	{
		Name: "ssh_known_hosts.present", Plan: state.With(hostPresent),
		Doc: "Put a host in a user's known_hosts, or in the machine's.\n\n" +
			"With neither key nor fingerprint, whatever the host offers is trusted, even when that changes.",
	},
	{Name: "ssh_known_hosts.absent", Plan: state.With(hostAbsent), Doc: "Remove a host from known_hosts."},
}
