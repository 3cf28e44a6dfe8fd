package content

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/controller/internal/approval"
	"github.com/brinemesh/brine/controller/internal/fleet"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/sls/pillar"
	"github.com/brinemesh/brine/internal/sls/topfile"
	"github.com/brinemesh/brine/targeting"
)

// maxMine bounds all of one agent's entries together, as JSON.
const maxMine = 512 << 10

// mineRecord is what brine_mine holds for an id.
type mineRecord struct {
	Functions map[string]storedEntry `json:"functions"`
}

// storedEntry holds its value as JSON, which people can read, or as CBOR if JSON would change it.
type storedEntry struct {
	Data  jobs.Value        `json:"data,omitempty"`
	CBOR  []byte            `json:"cbor,omitempty"`
	Allow *targeting.Target `json:"allow,omitempty"`
}

func newStoredEntry(entry trees.MineEntry) storedEntry {
	var reread jobs.Value
	text, err := entry.Data.MarshalJSON()
	if err == nil && reread.UnmarshalJSON(text) == nil && bytes.Equal(reread, entry.Data) {
		return storedEntry{Data: entry.Data, Allow: entry.Allow}
	}
	return storedEntry{CBOR: entry.Data, Allow: entry.Allow}
}

func (e storedEntry) value() value.Value {
	if e.CBOR != nil {
		return value.Readable(e.CBOR)
	}
	return value.Readable(e.Data)
}

// Mine is the data that agents publish to each other. It is safe for concurrent use.
type Mine struct {
	fleet     *fleet.Fleet
	approvals *approval.Approvals
	bucket    *bus.Bucket[mineRecord]
	mirror    *bus.Mirror[mineRecord]

	mu         sync.RWMutex
	records    map[string]mineRecord
	unreadable map[string]bool
}

func newMine(store *bus.Store, agents *fleet.Fleet, approvals *approval.Approvals, log zerolog.Logger) *Mine {
	m := &Mine{
		fleet: agents, approvals: approvals, bucket: bus.OpenBucket[mineRecord](store, bus.Mine),
		records: map[string]mineRecord{}, unreadable: map[string]bool{},
	}

	m.mirror = m.bucket.Mirror(func(stored bus.Record[mineRecord], err error) {
		if err != nil {
			log.Error().Err(err).Msg("an agent's mine data cannot be read")
		}

		m.mu.Lock()
		defer m.mu.Unlock()

		m.records[stored.Key] = stored.Value
		delete(m.unreadable, stored.Key)
		if err != nil {
			m.unreadable[stored.Key] = true
		}
	})

	return m
}

// Run follows the bucket until ctx ends.
func (m *Mine) Run(ctx context.Context) error { return m.mirror.Run(ctx) }

// Put answers trees.OpMinePut. It writes nothing if nothing changes.
func (m *Mine) Put(ctx context.Context, agent string, change trees.MineChange) (struct{}, error) {
	var refusal error
	_, err := m.bucket.Change(ctx, agent, func(record *mineRecord) bool {
		entries := map[string]storedEntry{}
		maps.Copy(entries, record.Functions)
		before, _ := json.Marshal(entries)
		maps.DeleteFunc(entries, func(name string, _ storedEntry) bool {
			return change.Replace || slices.Contains(change.Delete, name)
		})

		for name, entry := range change.Put {
			if len(entry.Data) > maxMine {
				refusal = errTooMuchMine
				return false
			}
			entries[name] = newStoredEntry(entry)
		}

		after, err := json.Marshal(entries)
		record.Functions, refusal = entries, nil
		if err != nil || len(after) > maxMine {
			refusal = errTooMuchMine
		}
		return refusal == nil && string(after) != string(before)
	})
	if err := errors.Join(refusal, err); err != nil {
		return struct{}{}, err
	}

	// Such an entry is kept, so that its readers fail too, where they would otherwise find nothing.
	for _, name := range slices.Sorted(maps.Keys(change.Put)) {
		if allow := change.Put[name].Allow; allow != nil {
			if _, err := m.parse(*allow); err != nil {
				return struct{}{}, bus.Errorf(bus.Refused,
					"nobody can read the mine entry %s, because of its allow_tgt: %v", name, err)
			}
		}
	}
	return struct{}{}, nil
}

func (m *Mine) parse(target targeting.Target) (*targeting.Matcher, error) {
	return targeting.Parse(target, topfile.Nodegroups(m.fleet.Settings.Nodegroups))
}

// entriesOf returns an agent's entries, which are never changed, and whether its record could be read.
func (m *Mine) entriesOf(id string) (entries map[string]storedEntry, readable bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.records[id].Functions, !m.unreadable[id]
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
func (m *Mine) As(reader string) function.Mine { return mineView{m, reader} }

type mineView struct {
	mine   *Mine
	reader string
}

var errReadOnlyMine = errors.New("only an agent can change its mine data")

func (mineView) Put(context.Context, map[string]function.MineEntry, bool) error {
	return errReadOnlyMine
}
func (mineView) Delete(context.Context, string) error { return errReadOnlyMine }

func (v mineView) Get(ctx context.Context, target targeting.Target, names []string) (_ *value.Dict, err error) {
	if v.reader != "" {
		if guessesAtPillar(target) {
			return nil, bus.Errorf(bus.Refused,
				"mine.get matches pillar values exactly: with a pattern, one agent could guess another's secrets")
		}
		names, err = v.mine.fleet.Settings.MineRules.Readable(v.reader, names)
		if err != nil {
			return nil, bus.Errorf(bus.Refused, "the setting mine_get: %v", err)
		}
	}
	if err := v.mine.mirror.Sync(ctx); err != nil {
		return nil, err
	}

	// A broken pillar fails the read only if its agent has something to add to it.
	ids, err := v.mine.fleet.ResolveOwn(ctx, target, func(id string) bool {
		entries, readable := v.mine.entriesOf(id)
		return !readable || slices.ContainsFunc(names, func(name string) bool {
			_, has := entries[name]
			return has
		})
	})
	if err != nil {
		return nil, err
	}

	found, verdicts := value.NewDict(), map[string]bool{}
	for _, id := range ids {
		own, err := v.read(ctx, id, names, verdicts)
		if err != nil {
			return nil, err
		}
		if own.Len() > 0 {
			found.Set(id, own)
		}
	}
	return found, nil
}

// read returns those of one agent's entries that the reader may have. It keeps what each allow_tgt says in verdicts.
func (v mineView) read(ctx context.Context, id string, names []string, verdicts map[string]bool) (*value.Dict, error) {
	entries, readable := v.mine.entriesOf(id)
	if !readable {
		return nil, bus.Errorf(bus.Refused, "the mine data of %s cannot be read; the controller's log says why", id)
	}

	own := value.NewDict()
	for _, name := range names {
		entry, allowed := entries[name]
		if allowed && entry.Allow != nil && v.reader != "" {
			key := string(bus.Encode(entry.Allow))
			var known bool
			allowed, known = verdicts[key]
			if !known {
				var err error
				label := fmt.Sprintf("the mine entry %.80q of %s", name, id)
				allowed, err = v.isAllowed(ctx, *entry.Allow, label)
				if err != nil {
					return nil, err
				}
				verdicts[key] = allowed
			}
		}
		if allowed {
			own.Set(name, entry.value())
		}
	}
	return own, nil
}

// isAllowed matches an entry's allow_tgt against the reader alone, so whoever wrote it learns nothing of others'
// pillars. It fails where it cannot tell, and where the answer rests on grains that wait for approval.
func (v mineView) isAllowed(ctx context.Context, allow targeting.Target, entry string) (allowed bool, err error) {
	cannotTell := func(cause any) error {
		return bus.Errorf(bus.Refused, "the allow_tgt of %s cannot be matched: %v", entry, cause)
	}
	matcher, err := v.mine.parse(allow)
	if err != nil {
		return false, cannotTell(err)
	}
	if check := v.mine.fleet.CheckNodegroups; check != nil {
		if err := check(ctx, allow); err != nil {
			return false, err
		}
	}

	matches := func(grains *value.Dict) (bool, error) {
		reader := targeting.Agent{ID: v.reader, Grains: (*targeting.Data)(pillar.ClaimedGrains(v.reader, grains).All())}
		hit, decided, err := matcher.MatchWithoutPillar(reader)
		if err == nil && !decided {
			pillars, pillarErr := v.mine.fleet.Pillars(ctx, []string{v.reader})
			if pillarErr != nil {
				return false, pillarErr
			}
			reader.Pillar = pillars[v.reader]
			if reader.Pillar == nil {
				return false, cannotTell("the reader's pillar does not compile; see its pillar.items")
			}
			hit, err = matcher.Match(reader)
		}

		if err != nil {
			return false, cannotTell(err)
		}
		return hit, nil
	}

	claimed := lastGrains(v.mine.fleet.Record(v.reader))
	allowed, err = matches(claimed)
	if !allowed || !matcher.UsesGrains() {
		return allowed, err
	}

	// The match must also hold with the approved grains alone.
	claim := approval.Claim{Agent: v.reader, Grains: claimed, Request: entry}
	err = v.mine.approvals.Decide(ctx, claim, func(approved *value.Dict) ([]string, error) {
		if approved == nil {
			return nil, nil
		}
		if allowed, err := matches(approved); allowed || err != nil {
			return nil, err
		}
		return []string{entry}, nil
	})
	if refused, ok := errors.AsType[*approval.RefusedError](err); ok {
		err = bus.Errorf(bus.Refused, "%v", refused)
	}
	return err == nil, err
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
