// Package ssh manages OpenSSH's authorized keys and known hosts.
package ssh

import (
	"github.com/brinemesh/brine/internal/function"
)

const (
	configParam = "config:str='.ssh/authorized_keys'"
	hashParam   = "fingerprint_hash_type:str=None"
	// unusedHash and unusedCache serve Salt's own way of comparing keys.
	unusedHash  = "~" + hashParam + "(keys are compared whole)"
	unusedCache = "~cache_keys=None(the file is always read)"
	fileParams  = "user:str, source:str, " + configParam + ", saltenv:str=None, " + unusedHash
	scanParams  = "hash_known_hosts:bool=True, timeout:int=5, " + hashParam
)

var functions = []function.Function{
	{Name: "ssh.auth_keys", Params: "user=None, " + configParam + ", " + hashParam, Platforms: function.Linux, ReadOnly: true, OldRun: authKeys,
		Doc: "Return a user's authorized keys. For a list of users, or for all, return them by user."},
	{Name: "ssh.check_key", Params: "user:str, key:str, enc:str, comment:str, options:list, " + configParam + ", " + unusedCache + ", " + unusedHash, Platforms: function.Linux, ReadOnly: true, OldRun: checkKey,
		Doc: "Return what a user's authorized keys need to hold a key: exists, add or update."},
	{Name: "ssh.check_key_file", Params: fileParams, Platforms: function.Linux, ReadOnly: true, OldRun: checkKeyFile, Doc: "Return exists, add or update for each key in a source."},
	{Name: "ssh.set_auth_key", Params: "user:str, key:str, enc:str='ssh-rsa', comment:str='', options:list=None, " + configParam + ", " + unusedCache + ", " + unusedHash, Platforms: function.Linux, OldRun: setKeys,
		Doc: "Authorize a key for a user, and return new, replace or no change."},
	{Name: "ssh.set_auth_key_from_file", Params: fileParams, Platforms: function.Linux, OldRun: setKeys, Doc: "Authorize the keys in a source for a user, and return new, replace or no change."},
	{Name: "ssh.rm_auth_key", Params: "user:str, key:str, " + configParam + ", " + unusedHash, Platforms: function.Linux, OldRun: removeKeys, Doc: "Remove one of a user's authorized keys."},
	{Name: "ssh.rm_auth_key_from_file", Params: fileParams, Platforms: function.Linux, OldRun: removeKeys, Doc: "Remove the keys in a source from a user's authorized keys."},

	{Name: "ssh.get_known_host_entries", Params: "user:str, hostname:str, config:str=None, port:int=None, " + hashParam, Platforms: function.Linux, ReadOnly: true, OldRun: knownEntries,
		Doc: "Return a host's keys from known_hosts, or None."},
	{Name: "ssh.recv_known_host_entries", Params: "hostname:str, enc:str=None, port:int=None, " + scanParams, Platforms: function.Linux, ReadOnly: true, OldRun: receiveEntries,
		Doc: "Return the keys that a host offers, or None."},
	{Name: "ssh.check_known_host", Params: "user:str=None, hostname:str=None, key:str=None, fingerprint:str=None, config:str=None, port:int=None, " + hashParam, Platforms: function.Linux, ReadOnly: true, OldRun: checkHost,
		Doc: "Return what known_hosts needs to hold a host: exists, add or update."},
	{Name: "ssh.set_known_host", Params: "user:str=None, hostname:str=None, fingerprint:str=None, key:str=None, port:int=None, enc:str=None, config:str=None, " + scanParams, Platforms: function.Linux, OldRun: setHost,
		Doc: "Put a host's keys in known_hosts: the key that is given, or else those that the host offers."},
	{Name: "ssh.rm_known_host", Params: "user:str=None, hostname:str=None, config:str=None, port:int=None", Platforms: function.Linux, OldRun: removeHost, Doc: "Remove a host from known_hosts."},
	{Name: "ssh.hash_known_hosts", Params: "user:str=None, config:str=None", Platforms: function.Linux, OldRun: hashHosts, Doc: "Hash the names in known_hosts."},

	{Name: "ssh.host_keys", Params: "keydir:str='/etc/ssh', private:bool=True, certs:bool=True", Platforms: function.Linux, ReadOnly: true, OldRun: hostKeys,
		Doc: "Return this machine's host keys, the private ones too unless private=False."},
	{Name: "ssh.user_keys", Params: "user:list=None, pubfile=None, prvfile=None", Platforms: function.Linux, ReadOnly: true, OldRun: userKeys,
		Doc: "Return users' own key files.\n\npubfile and prvfile name a file in place of the usual ones, or are False for none."},
}
