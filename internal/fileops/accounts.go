package fileops

import (
	"context"
	"io/fs"
	"os"
	"os/user"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/process"
	"github.com/brinemesh/brine/internal/value"
)

// accountLife is how long an answer is trusted while the local database stays
// the same. It bounds how stale one from a directory service can be.
const accountLife = time.Minute

// The system's users and groups.
var (
	Users  = &Accounts{database: "passwd", local: localUser}
	Groups = &Accounts{database: "group", local: localGroup}
)

// Accounts maps names to ids and back. It remembers its answers until the database file changes.
type Accounts struct {
	database string
	local    func(key string, byID bool) (account, error)

	mu      sync.Mutex
	file    fs.FileInfo
	expires time.Time
	known   map[accountKey]account
}

type accountKey struct {
	text string
	byID bool
}

// account is zero for one that does not exist.
type account struct{ name, id, gid, home string }

func localUser(key string, byID bool) (account, error) {
	lookup := user.Lookup
	if byID {
		lookup = user.LookupId
	}
	found, err := lookup(key)
	if err != nil {
		return account{}, err
	}
	return account{found.Username, found.Uid, found.Gid, found.HomeDir}, nil
}

func localGroup(key string, byID bool) (account, error) {
	lookup := user.LookupGroup
	if byID {
		lookup = user.LookupGroupId
	}
	found, err := lookup(key)
	if err != nil {
		return account{}, err
	}
	return account{name: found.Name, id: found.Gid}, nil
}

func (a *Accounts) lookup(ctx context.Context, key accountKey) account {
	file, err := os.Stat("/etc/" + a.database)
	a.mu.Lock()
	defer a.mu.Unlock()
	if err != nil || time.Now().After(a.expires) || !os.SameFile(file, a.file) || file.Size() != a.file.Size() || !file.ModTime().Equal(a.file.ModTime()) {
		a.file, a.expires, a.known = file, time.Now().Add(accountLife), map[accountKey]account{}
	}
	found, ok := a.known[key]
	if ok {
		return found
	}
	if found, err = a.local(key.text, key.byID); err != nil {
		found = a.remote(ctx, key)
	}
	// A missing name is asked for again, since the next state may bring up its directory service.
	if _, err := strconv.Atoi(key.text); found.name != "" || err == nil {
		a.known[key] = found
	}
	return found
}

// remote asks getent, because without cgo only the system's own tools see LDAP and the like.
func (a *Accounts) remote(ctx context.Context, key accountKey) account {
	getent, ok := process.Which("getent")
	if !ok || runtime.GOOS == "windows" {
		return account{}
	}
	result, err := process.Run(ctx, process.Command{Args: []string{getent, a.database, "--", key.text}, Timeout: accountLife})
	switch fields := strings.Split(string(result.Stdout), ":"); {
	case err != nil || len(fields) < 4:
		return account{}
	case len(fields) >= 7:
		return account{fields[0], fields[2], fields[3], fields[5]}
	default:
		return account{name: fields[0], id: fields[2]}
	}
}

// Find returns the owner that a name or a number stands for. None and "" give the zero Owner.
func (a *Accounts) Find(ctx context.Context, name value.Value) Owner {
	if id, ok := name.(value.Int); ok {
		return Owner{name, max(int(id), unknownID)}
	}
	if !value.Truth(name) {
		return Owner{}
	}
	text := value.Text(name)
	if found := a.lookup(ctx, accountKey{text: text}); found.name != "" {
		if id, err := strconv.Atoi(found.id); err == nil {
			return Owner{name, id}
		}
	}
	if id, err := strconv.ParseUint(text, 10, 31); err == nil {
		return Owner{name, int(id)}
	}
	return Owner{name, unknownID}
}

// Name returns the name that belongs to an id, or else the id.
func (a *Accounts) Name(ctx context.Context, id int) value.Value {
	if found := a.lookup(ctx, accountKey{strconv.Itoa(id), true}); found.name != "" {
		return value.Str(found.name)
	}
	return value.Int(id)
}

// WithDefaultOwners fills in this process's user, and the user's primary group, where p names none.
func (p Perms) WithDefaultOwners(ctx context.Context) Perms {
	if runtime.GOOS == "windows" {
		return p
	}
	if !p.User.Given() {
		p.User = Owner{Users.Name(ctx, os.Geteuid()), os.Geteuid()}
	}
	if !p.Group.Given() && p.User.Known() {
		gid, err := strconv.Atoi(Users.lookup(ctx, accountKey{strconv.Itoa(p.User.ID), true}).gid)
		if err != nil {
			gid = os.Getegid()
		}
		p.Group = Owner{Groups.Name(ctx, gid), gid}
	}
	return p
}
