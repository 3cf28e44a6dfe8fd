package access

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/nats-io/nkeys"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/internal/host/atomicfile"
	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

// localIssuer stands for whoever issues and removes the credentials of accounts.
const localIssuer = "publisher_acl"

// The fields of an entry in passwd.
const (
	nameField = 0
	uidField  = 2
)

// ServeLocalUsers gives each account of this machine that publisher_acl names a credential of its own, and tells all of
// them where to log in. It is meant to be repeated.
func (g *Gate) ServeLocalUsers(ctx context.Context, node string, mesh bus.Credentials) error {
	if g.policy.PublisherACL.Len()+g.policy.ExternalAuth.Len() == 0 || os.Geteuid() != 0 {
		return nil
	}

	dir := g.Settings.LocalUsersDir()
	if err := os.MkdirAll(dir, 0o755); err != nil { //nolint:gosec // each account finds its own file there
		return err
	}

	accounts, err := g.localAccounts(ctx)
	failures := []error{err, writeCredentials(filepath.Join(dir, admin.MeshFile), mesh, 0o644)}
	for _, account := range accounts {
		if err := g.serveAccount(ctx, account, node, mesh); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", account[nameField], err))
		}
	}
	return errors.Join(failures...)
}

// localAccounts also finds those that a directory serves, if they are named in full.
func (g *Gate) localAccounts(ctx context.Context) ([][]string, error) {
	accounts, err := passwd.Users.All("")
	for _, key := range g.policy.PublisherACL.Keys() {
		name := value.Text(key)
		listed := slices.ContainsFunc(accounts, func(account []string) bool { return account[nameField] == name })
		if checkUserName(name) == nil && !listed {
			account, lookupErr := passwd.Users.Lookup(ctx, "", name)
			err = errors.Join(err, lookupErr)
			if account != nil { // it may be the name of an issued user
				accounts = append(accounts, account)
			}
		}
	}

	return slices.DeleteFunc(accounts, func(account []string) bool {
		name := account[nameField]
		return account[uidField] == "0" || checkUserName(name) != nil || len(g.policy.publisherGrants(name)) == 0
	}), err
}

func (g *Gate) serveAccount(ctx context.Context, account []string, node string, credentials bus.Credentials) error {
	uid, err := strconv.Atoi(account[uidField])
	if err != nil {
		return err
	}
	path := filepath.Join(g.Settings.LocalUsersDir(), account[nameField]+".json")
	// No issued user's name has a colon.
	credentials.User = account[nameField] + ":" + node
	stored, err := g.accountRecord(ctx, credentials.User, uid)
	if err != nil {
		return err
	}

	// The key in the account's file stays in use for as long as the store agrees with it.
	var seed string
	if old, _ := bus.ReadCredentials(path); len(old.Seeds) > 0 {
		seed = old.Seeds[0]
	}
	key, err := nkeys.FromSeed([]byte(seed))
	if err != nil || trust.Public(key) != stored.Value.Key || stored.Value.UID != uid {
		key, err = nkeys.CreateUser()
		if err != nil {
			return err
		}

		user := admin.User{Name: credentials.User, Key: trust.Public(key), Created: clock.Now().UTC(), By: localIssuer}
		stored.Value = record{User: user, Account: account[nameField], UID: uid}
		stored.Value.Holder, err = g.holderOf(ctx, stored.Value.id())
		if err != nil {
			return err
		}
		if _, err := g.records.Put(ctx, stored); err != nil {
			return err
		}
	}

	credentials.Seeds = []string{trust.Seed(key)}
	if err := writeCredentials(path, credentials, 0o400); err != nil {
		return err
	}
	return os.Lchown(path, uid, 0)
}

// accountRecord returns the record of an account's credential. Under another uid the name
// is someone else's, so it first removes the former holder.
func (g *Gate) accountRecord(ctx context.Context, name string, uid int) (bus.Record[record], error) {
	stored, err := g.records.Get(ctx, name)
	if err != nil || stored.Value.UID == 0 || stored.Value.UID == uid {
		return stored, err
	}

	if _, err := g.endHolder(ctx, stored.Value.id()); err != nil {
		return stored, err
	}
	g.recordRemoval(ctx, admin.Removal{Name: stored.Value.id(), By: localIssuer})
	return g.records.Get(ctx, name)
}

func writeCredentials(path string, credentials bus.Credentials, mode os.FileMode) error {
	data, err := json.MarshalIndent(credentials, "", "  ")
	if err != nil {
		return err
	}

	if saved, _ := os.ReadFile(path); string(saved) == string(data) {
		return nil
	}
	return atomicfile.Write(path, data, mode)
}
