package content

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/controller/internal/fleet"
	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/topfile"
	"github.com/brinemesh/brine/internal/trees"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/jobs"
	"github.com/brinemesh/brine/targeting"
)

// maxMine bounds all of one agent's entries together, as JSON.
const maxMine = 512 << 10

// mineRecord is what brine_mine holds for an id.
type mineRecord struct {
	Functions map[string]trees.MineEntry `json:"functions"`
}

// Mine is the data that agents publish to each other. It is safe for concurrent use.
type Mine struct {
	fleet  *fleet.Fleet
	bucket *bus.Bucket[mineRecord]
	mirror *bus.Mirror[mineRecord]

	mu      sync.RWMutex
	records map[string]mineRecord
}

func newMine(store *bus.Store, agents *fleet.Fleet, log zerolog.Logger) *Mine {
	m := &Mine{fleet: agents, bucket: bus.OpenBucket[mineRecord](store, bus.Mine), records: map[string]mineRecord{}}
	m.mirror = m.bucket.Mirror(func(stored bus.Record[mineRecord], err error) {
		if err != nil {
			log.Error().Err(err).Msg("an agent's mine data cannot be read")
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		m.records[stored.Key] = stored.Value
	})
	return m
}

// Run follows the bucket until ctx ends.
func (m *Mine) Run(ctx context.Context) error { return m.mirror.Run(ctx) }

// Put answers trees.OpMinePut. It writes nothing if nothing changes.
func (m *Mine) Put(ctx context.Context, agent string, change trees.MineChange) (struct{}, error) {
	var refusal error
	_, err := m.bucket.Change(ctx, agent, func(record *mineRecord) bool {
		entries := map[string]trees.MineEntry{}
		maps.Copy(entries, record.Functions)
		before, _ := json.Marshal(entries)
		maps.DeleteFunc(entries, func(name string, _ trees.MineEntry) bool {
			return change.Replace || slices.Contains(change.Delete, name)
		})
		for name, entry := range change.Put {
			if len(entry.Data) > maxMine {
				refusal = errTooMuchMine
				return false
			}
			entries[name] = entry
		}
		after, err := json.Marshal(entries)
		if record.Functions, refusal = entries, nil; err != nil || len(after) > maxMine {
			refusal = errTooMuchMine
		}
		return refusal == nil && string(after) != string(before)
	})
	return struct{}{}, errors.Join(refusal, err)
}

var errTooMuchMine = bus.Errorf(bus.Refused, "an agent's mine data is limited to %d KiB in all", maxMine>>10)

// Get answers trees.OpMineGet.
func (m *Mine) Get(ctx context.Context, agent string, query trees.MineQuery) (jobs.Value, error) {
	found, err := m.As(agent).Get(ctx, query.Target, query.Names)
	if err != nil {
		return nil, err
	}
	return value.EncodeCBOR(found)
}

// As returns the mine as an agent may read it, or with an empty id as an admin may.
func (m *Mine) As(reader string) module.Mine { return mineView{m, reader} }

type mineView struct {
	mine   *Mine
	reader string
}

var errReadOnlyMine = errors.New("only an agent can change its mine data")

func (mineView) Put(context.Context, map[string]module.MineEntry, bool) error { return errReadOnlyMine }
func (mineView) Delete(context.Context, string) error                         { return errReadOnlyMine }

func (v mineView) Get(ctx context.Context, target targeting.Target, names []string) (*value.Dict, error) {
	if v.reader != "" && guessesAtPillar(target) {
		return nil, bus.Errorf(bus.Refused, "mine.get matches pillar values exactly: with a pattern, one agent could guess another's secrets")
	}
	ids, err := v.mine.fleet.ResolveOwn(ctx, target, func(string) bool { return true })
	if err == nil {
		err = v.mine.mirror.Sync(ctx)
	}
	if err != nil {
		return nil, err
	}
	found, allowed := value.NewDict(), map[string]bool{}
	for _, id := range ids {
		v.mine.mu.RLock()
		record := v.mine.records[id]
		v.mine.mu.RUnlock()
		own := value.NewDict()
		for _, name := range names {
			entry, ok := record.Functions[name]
			if ok && entry.Allow != nil && v.reader != "" {
				if ok, err = v.isAllowed(ctx, *entry.Allow, allowed); err != nil {
					return nil, err
				}
			}
			if ok {
				own.Set(name, value.Readable(entry.Data))
			}
		}
		if own.Len() > 0 {
			found.Set(id, own)
		}
	}
	return found, nil
}

// isAllowed keeps its answers in known. A target that is malformed, or that rests on grains, allows nobody.
func (v mineView) isAllowed(ctx context.Context, allow targeting.Target, known map[string]bool) (bool, error) {
	key := string(bus.Encode(allow))
	if _, ok := known[key]; !ok {
		ids, err := v.mine.fleet.ResolveOwn(ctx, allow, func(id string) bool { return id == v.reader })
		if bus.CodeOf(err) == bus.Unavailable {
			return false, err
		}
		matcher, err := targeting.Parse(allow, topfile.Nodegroups(v.mine.fleet.Settings.Nodegroups))
		known[key] = err == nil && !matcher.UsesGrains() && slices.Contains(ids, v.reader) && !guessesAtPillar(allow)
	}
	return known[key], nil
}

// guessesAtPillar reports whether a target matches pillar by a pattern. Nodegroups are the admin's own.
func guessesAtPillar(target targeting.Target) bool {
	switch target.Type {
	case targeting.PillarPCRE:
		return true
	case targeting.Pillar:
		return glob.HasMagic(target.Expr)
	case targeting.Compound:
		return slices.ContainsFunc(strings.Fields(target.Expr), func(word string) bool {
			return strings.Contains(word, "@") && (word[0] == 'J' || word[0] == 'I' && glob.HasMagic(word))
		})
	}
	return false
}
