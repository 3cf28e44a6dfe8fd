package pkgmgr

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
)

// Inventory is what is installed. Do not change one that a Manager has returned.
type Inventory struct {
	// Installed holds each package's versions, oldest first. Only rpm allows several.
	Installed map[string][]string
	// Removed holds the packages of which only configuration files remain, and
	// Broken those whose installation has not finished.
	Removed, Broken map[string][]string
	// Provided holds the virtual names that installed packages answer to.
	Provided map[string]bool

	// held is filled only on apt.
	held []string
}

func newInventory() *Inventory {
	return &Inventory{
		Installed: map[string][]string{},
		Removed:   map[string][]string{},
		Broken:    map[string][]string{},
		Provided:  map[string]bool{},
	}
}

// Cache keeps, for one job, the Inventory and whether the lists were refreshed.
// The zero value is ready, and is safe for concurrent use.
type Cache struct {
	mu sync.Mutex
	// databaseFiles is nil until the provider has been asked.
	databaseFiles []string
	inventory     *Inventory
	// stamp describes the database as it was just before inventory was read.
	stamp string

	// refreshing is held during a refresh, so that a parallel state waits for its end.
	refreshing sync.Mutex
	refreshed  bool
}

// ClaimRefresh is for a caller that refreshes by other means. It reports whether the job still lacked a refresh, and
// counts that as done.
func (c *Cache) ClaimRefresh() bool {
	c.refreshing.Lock()
	defer c.refreshing.Unlock()

	due := !c.refreshed
	c.refreshed = true
	return due
}

// Inventory returns what is installed now.
func (m *Manager) Inventory() (*Inventory, error) {
	m.cache.mu.Lock()
	defer m.cache.mu.Unlock()

	if m.cache.databaseFiles == nil {
		files, err := m.provider.databaseFiles()
		if err != nil {
			return nil, err
		}
		m.cache.databaseFiles = files
	}

	// The stamp is taken first, so that a change made during the listing is noticed next time.
	stamp := stampOf(m.cache.databaseFiles)
	if m.cache.inventory != nil && stamp != "" && stamp == m.cache.stamp {
		return m.cache.inventory, nil
	}

	inventory, err := m.provider.inventory()
	if err != nil {
		return nil, fmt.Errorf("list the installed packages: %w", err)
	}
	for _, versions := range inventory.Installed {
		slices.SortFunc(versions, m.Order)
	}

	m.cache.inventory, m.cache.stamp = inventory, stamp
	return inventory, nil
}

// stampOf describes the sizes and times of files. It skips empty ones, since merely reading a database may create an
// empty journal.
func stampOf(files []string) string {
	var stamp strings.Builder
	for _, path := range files {
		if info, err := os.Stat(path); err == nil && info.Size() > 0 {
			fmt.Fprintln(&stamp, path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamp.String()
}

func (m *Manager) forgetInventory() {
	m.cache.mu.Lock()
	defer m.cache.mu.Unlock()
	m.cache.inventory = nil
}
