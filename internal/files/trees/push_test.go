package trees

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/server"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

func TestAPushKeepsTheVersionsThatMayBeInUse(t *testing.T) {
	t.Parallel()
	const superseded = 5 * time.Hour
	var earlier []Version
	for i := range 100 {
		earlier = append(earlier, Version{ID: strconv.Itoa(i), Superseded: superseded})
	}
	isPinned := func(v Version) bool { return v.ID == "99" }
	latest := Version{ID: "new", Pushed: time.Now().Add(48 * time.Hour)}

	for uptime, want := range map[time.Duration]int{
		superseded:         1 + maxUnpinned + 1,
		superseded + Grace: keptVersions + 1,
		0:                  1 + maxUnpinned + 1, // after a restore
	} {
		kept := keep(latest, earlier, map[string]bool{"99": true}, uptime)
		if len(kept) != want || kept[0].ID != "new" || !slices.ContainsFunc(kept, isPinned) {
			t.Errorf("at an uptime of %v, these are kept: %v; want %d, with the pinned one", uptime, kept, want)
		}
	}
}

func newPublished(t *testing.T) *Published {
	secret := trust.NewSecret()
	embedded, err := server.Start(t.Context(), server.Config{
		Name: "test", Host: "127.0.0.1", Port: -1, Private: true,
		StoreDir: t.TempDir(), Secrets: []trust.Secret{secret},
	}, nil, zerolog.Nop())
	check(t, err)
	t.Cleanup(embedded.Stop)

	conn, err := bus.DialInProcess(embedded, "test", secret.User(trust.RoleStore))
	check(t, err)
	t.Cleanup(conn.Close)
	store, err := bus.NewStore(conn)
	check(t, err)
	check(t, store.Ensure(t.Context(), 1))
	return Open(store)
}

// pushText publishes a tree of one file. meanwhile runs once the push has read what is served.
func pushText(t *testing.T, p *Published, text string, meanwhile func()) (Pushed, error) {
	tree := newFolders(t, map[string]string{"salt/a.sls": text}).Tree
	return p.Push(t.Context(), tree, PushOptions{Check: func(_, _ *Listing) error {
		meanwhile()
		return nil
	}})
}

// isWhole reports whether the store has all of a version.
func isWhole(ctx context.Context, p *Published, version Version) bool {
	names, err := p.objectsOf(ctx, []Version{version})
	for name := range names {
		if _, err := p.store.Trees.Get(ctx, name); err != nil {
			return false
		}
	}
	return err == nil
}

func TestVersionsAgeByTheMeshsUptimeAlone(t *testing.T) {
	t.Parallel()
	p := newPublished(t)
	var versions []Version
	push := func(count int) {
		for range count {
			pushed, err := pushText(t, p, strconv.Itoa(len(versions)), func() {})
			check(t, err)
			versions = append(versions, pushed.Version)
		}
	}
	setAges := func(retention bus.Retention) {
		record := bus.OpenBucket[bus.Retention](p.store, bus.Cursors)
		_, err := record.Change(t.Context(), bus.RetentionKey, func(stored *bus.Retention) bool {
			*stored = retention
			return true
		})
		check(t, err)
	}

	setAges(bus.Retention{Uptime: 10 * Grace})
	push(keptVersions + 2)
	if !isWhole(t.Context(), p, versions[0]) {
		t.Error("a version that a run may still read is gone")
	}

	// One push drops it from the list, and the next removes its files.
	setAges(bus.Retention{Uptime: 11 * Grace})
	push(2)
	if isWhole(t.Context(), p, versions[0]) {
		t.Error("a version outlasts its grace")
	}
	kept, _, err := p.Versions(t.Context())
	check(t, err)
	isBroken := func(v Version) bool { return !isWhole(t.Context(), p, v) }
	if len(kept) != keptVersions || slices.ContainsFunc(kept, isBroken) {
		t.Errorf("want %d whole versions, have %v", keptVersions, kept)
	}
}

func TestAPushThatIsOvertakenRemovesNothing(t *testing.T) {
	t.Parallel()
	p := newPublished(t)
	var winner Pushed
	_, err := pushText(t, p, "slow", func() {
		var err error
		winner, err = pushText(t, p, "quick", func() {})
		check(t, err)
	})

	if whole := isWhole(t.Context(), p, winner.Version); !errors.Is(err, errOvertaken) || !whole {
		t.Errorf("the slow push gives %v, and the quick one is whole: %v", err, whole)
	}
}
