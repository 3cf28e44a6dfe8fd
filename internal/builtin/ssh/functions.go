package ssh

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{
		Name: "ssh.auth_keys", Run: function.With(authKeys), ReadOnly: true,
		Doc: "Return a user's authorized keys. For a list of users, or for all, return them by user.",
	},
	{
		Name: "ssh.check_key", Run: function.With(checkKey), ReadOnly: true,
		Doc: "Return what a user's authorized keys need to hold a key: exists, add or update.",
	},
	{
		Name: "ssh.check_key_file", Run: function.With(checkKeyFile), ReadOnly: true,
		Doc: "Return exists, add or update for each key in a source.",
	},
	{
		Name: "ssh.set_auth_key",
		Run: function.With(setKey,
			function.Default("enc", value.Str("ssh-rsa")),
			function.Default("comment", value.Str("")),
			function.Default("options", value.None)),
		Doc: "Authorize a key for a user, and return new, replace or no change.",
	},
	{
		Name: "ssh.set_auth_key_from_file", Run: function.With(setKeysFromFile),
		Doc: "Authorize the keys in a source for a user, and return new, replace or no change.",
	},
	{Name: "ssh.rm_auth_key", Run: function.With(removeKey), Doc: "Remove one of a user's authorized keys."},
	{
		Name: "ssh.rm_auth_key_from_file", Run: function.With(removeKeysFromFile),
		Doc: "Remove the keys in a source from a user's authorized keys.",
	},

	{
		Name: "ssh.get_known_host_entries", Run: function.With(knownEntries), ReadOnly: true,
		Doc: "Return a host's keys from known_hosts, or None.",
	},
	{
		Name: "ssh.recv_known_host_entries", Run: function.With(receiveEntries), ReadOnly: true,
		Doc: "Return the keys that a host offers, or None.",
	},
	{
		Name: "ssh.check_known_host", Run: function.With(checkHost), ReadOnly: true,
		Doc: "Return what known_hosts needs to hold a host: exists, add or update.",
	},
	{
		Name: "ssh.set_known_host", Run: function.With(setHost),
		Doc: "Put a host's keys in known_hosts: the key that is given, or else those that the host offers.",
	},
	{Name: "ssh.rm_known_host", Run: function.With(removeHost), Doc: "Remove a host from known_hosts."},
	{Name: "ssh.hash_known_hosts", Run: function.With(hashHosts), Doc: "Hash the names in known_hosts."},

	{Name: "ssh.host_keys", Run: function.With(hostKeys), ReadOnly: true, Doc: "Return this machine's host keys."},
	{Name: "ssh.user_keys", Run: function.With(userKeys), ReadOnly: true, Doc: "Return users' own key files."},
}
