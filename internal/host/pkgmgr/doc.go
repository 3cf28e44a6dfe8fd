// Package pkgmgr drives the system's package manager: apt, dnf or yum, zypper, or apk. A [Manager] holds the rules that
// they share, and a provider speaks to one tool.
//
// Managers that share a [Cache] share one list of the installed packages, which is read again only when the database
// has changed on disk. So it stays right whichever process makes a change. Such Managers may be used at once.
//
// Changes take turns at the tool's own lock, also between processes. A change that has begun runs to its end, even if
// the context ends or this process is killed.
package pkgmgr
