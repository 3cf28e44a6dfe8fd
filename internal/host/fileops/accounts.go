package fileops

import (
	"context"
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/lang/value"
)

// accountCacheTTL is how long an answer is trusted while the local database stays
// the same. It bounds how stale one from a directory service can be.
const accountCacheTTL = time.Minute

// The system's users and groups.
var (
	Users  = &Accounts{database: "/etc/passwd", ask: askForUser}
	Groups = &Accounts{database: "/etc/group", ask: askForGroup}
)

// Accounts maps names to ids and back. It remembers its answers until the database file changes.
type Accounts struct {
	database string
	ask      func(context.Context, accountKey) (account, error)

	mu      sync.Mutex
	file    fs.FileInfo
	expires time.Time
	known   map[accountKey]account
}

// accountKey asks for a name or, if that is empty, for an id.
type accountKey struct {
	name string
	id   int
}

// account is zero for one that does not exist.
type account struct {
	name, home string
	id, gid    int
}

func askForUser(ctx context.Context, key accountKey) (account, error) {
	var user *passwd.User
	var err error
	if key.name != "" {
		user, err = passwd.UserNamed(ctx, key.name)
	} else {
		user, err = passwd.UserWithID(ctx, key.id)
	}
	if user == nil {
		return account{}, err
	}
	return account{name: user.Name, home: user.Home, id: user.UID, gid: user.GID}, nil
}

func askForGroup(ctx context.Context, key accountKey) (account, error) {
	var group *passwd.Group
	var err error
	if key.name != "" {
		group, err = passwd.GroupNamed(ctx, key.name)
	} else {
		group, err = passwd.GroupWithID(ctx, key.id)
	}
	if group == nil {
		return account{}, err
	}
	return account{name: group.Name, id: group.GID}, nil
}

func (a *Accounts) lookup(ctx context.Context, key accountKey) (account, error) {
	file, err := os.Stat(a.database)

	a.mu.Lock()
	defer a.mu.Unlock()
	if err != nil || time.Now().After(a.expires) || !unchangedSince(a.file, file) {
		a.file, a.expires, a.known = file, time.Now().Add(accountCacheTTL), map[accountKey]account{}
	}
	if found, ok := a.known[key]; ok {
		return found, nil
	}

	found, err := a.ask(ctx, key)
	if err != nil {
		return account{}, err
	}

	// A missing name is asked for again, since the next state may bring up its directory service.
	_, isNumber := parseID(key.name)
	isMissingName := found.name == "" && key.name != "" && !isNumber
	if !isMissingName {
		a.known[key] = found
	}
	return found, nil
}

func unchangedSince(before, now fs.FileInfo) bool {
	return os.SameFile(before, now) && before.Size() == now.Size() && before.ModTime().Equal(now.ModTime())
}

func parseID(text string) (int, bool) {
	id, err := strconv.ParseUint(text, 10, 31)
	return int(id), err == nil
}

// Find returns the owner that a name or a number stands for. None and "" give the zero Owner.
func (a *Accounts) Find(ctx context.Context, name value.Value) Owner {
	if id, ok := name.(value.Int); ok {
		return Owner{Name: name, ID: max(int(id), unknownID)}
	}
	if !value.Truth(name) {
		return Owner{}
	}

	found, err := a.lookup(ctx, accountKey{name: value.Text(name)})
	if found.name != "" {
		return Owner{Name: name, ID: found.id}
	}
	if id, ok := parseID(value.Text(name)); ok && err == nil {
		return Owner{Name: name, ID: id}
	}
	return Owner{Name: name, ID: unknownID, err: err}
}

// Name returns the name that belongs to an id, for showing. If it finds none, it returns the id.
func (a *Accounts) Name(ctx context.Context, id int) value.Value {
	if found, _ := a.lookup(ctx, accountKey{id: id}); found.name != "" {
		return value.Str(found.name)
	}
	return value.Int(id)
}

// WithDefaultOwners fills in this process's user, and the user's primary group, where p names none.
func (p Perms) WithDefaultOwners(ctx context.Context) (Perms, error) {
	if runtime.GOOS == "windows" {
		return p, nil
	}
	if !p.User.Given() {
		p.User = Owner{Name: Users.Name(ctx, os.Geteuid()), ID: os.Geteuid()}
	}
	if p.Group.Given() || !p.User.Known() {
		return p, nil
	}

	// Two accounts can share an id, so a name is asked for as a name.
	key := accountKey{id: p.User.ID}
	name, isName := p.User.Name.(value.Str)
	if _, isNumber := parseID(string(name)); isName && !isNumber {
		key = accountKey{name: string(name)}
	}
	user, err := Users.lookup(ctx, key)
	if err != nil {
		return Perms{}, err
	}

	gid := user.gid
	if user.name == "" {
		gid = os.Getegid()
	}
	p.Group = Owner{Name: Groups.Name(ctx, gid), ID: gid}
	return p, nil
}
