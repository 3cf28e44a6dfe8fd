package pkgmgr

import (
	"time"

	"github.com/rs/zerolog"
)

// Machine holds what is the same for every use of a machine's package manager.
type Machine struct {
	Kind Kind
	// DebianArch is the machine's architecture as dpkg names it, and CPUArch as the kernel does.
	DebianArch, CPUArch string
	// LockTimeout is how long to wait for another process to release the tool's lock.
	LockTimeout time.Duration
	// NoScope runs changes within this process's systemd unit, and not in a scope of their own.
	NoScope bool
	// Env holds NAME=value entries for every tool.
	Env []string
	Log zerolog.Logger
}

// Options vary what the tools do. Each tool heeds those that it knows, and ignores the rest.
type Options struct {
	// FromRepo is apt's target release, or the only repositories that the others use.
	FromRepo []string
	// Recommends is nil for the tool's default.
	Recommends *bool
	// IgnoreEpoch is that of the Manager's [Matcher].
	IgnoreEpoch *bool
	// Env holds further NAME=value entries.
	Env []string
	// KeepArch takes names as they are, for a package whose own name ends in an architecture.
	KeepArch bool

	SkipVerify, OnlyUpgrade, DownloadOnly, DistUpgrade, Reinstall, UpdateHolds bool

	// These are apt's. CacheSeconds is how long its lists count as fresh.
	ForceYes, ForceConfNew, AllowDowngrades, FailHard bool
	CacheSeconds                                      int

	// These are dnf's. Advisories holds its options that limit an upgrade, such as --security or --cve=ID.
	EnableRepos, DisableRepos, Settings, Exclude, Advisories []string
	DisableExcludes                                          string
	NoObsoletes, CacheOnly, ExpireOnly                       bool

	// These are zypper's.
	ChangeVendor, IgnoreRepoFailure, RefreshOnlyStale bool
}
