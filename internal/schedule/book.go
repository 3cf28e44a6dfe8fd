package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Book is a whole schedule. Pillar, Settings, Saved and Unsaved hold entries by name,
// and an entry of each overrides one of those before it. Any map may be nil.
type Book struct {
	Pillar, Settings *value.Dict
	// Saved holds what was changed at run time. Unsaved holds what lasts only until
	// the next start, where None hides an entry of the settings.
	Saved, Unsaved *value.Dict
	// Exceptions holds a skip_explicit and a run_explicit to add to a job, by its name.
	Exceptions *value.Dict
	// Whens holds the named times.
	Whens *value.Dict
}

// IsOption reports whether a name stands for an option of the whole schedule, and so for no job.
func IsOption(name string) bool {
	return slices.Contains([]string{"enabled", "splay", "skip_function", "skip_during_range"}, name)
}

// isSaltInternal reports whether Salt saves a job of this name for something that the agent does by itself.
func isSaltInternal(name string) bool {
	return strings.HasPrefix(name, "__master_") ||
		slices.Contains([]string{"__mine_interval", "__update_grains", "__ping_master"}, name)
}

// layer merges maps of entries. A later entry replaces an earlier one, and None removes it.
func layer(maps ...*value.Dict) *value.Dict {
	entries := value.NewDict()
	for _, m := range maps {
		for key, entry := range m.All() {
			if name := value.Text(key); value.IsNone(entry) || isSaltInternal(name) {
				entries.Delete(value.Str(name))
			} else {
				entries.Set(name, entry)
			}
		}
	}
	return entries
}

// Local returns the entries that are not the pillar's.
func (b *Book) Local() *value.Dict { return layer(b.Settings, b.Saved, b.Unsaved) }

// All returns the entries in force.
func (b *Book) All() *value.Dict { return layer(b.Pillar, b.Local()) }

// Put adds or replaces an entry.
func (b *Book) Put(name string, entry value.Value, save bool) {
	b.Saved, b.Unsaved = b.Saved.Copy(), b.Unsaved.Copy()
	if !save {
		b.Unsaved.Set(name, entry)
		return
	}

	b.Unsaved.Delete(value.Str(name))
	b.Saved.Set(name, entry)

	// A copy would hide later changes to the settings.
	if set, ok := b.Settings.Get(name); ok && value.Equal(withDefaults(set), withDefaults(entry)) {
		b.Saved.Delete(value.Str(name))
	}
}

func withDefaults(entry value.Value) value.Value {
	if options, ok := entry.(*value.Dict); ok {
		return value.NewDict().Set("enabled", value.True).Update(options)
	}
	return entry
}

// Delete removes an entry. One that the settings have comes back at the next start.
func (b *Book) Delete(name string, save bool) {
	b.Saved, b.Unsaved, b.Exceptions = b.Saved.Copy(), b.Unsaved.Copy(), b.Exceptions.Copy()
	b.Exceptions.Delete(value.Str(name))
	b.Unsaved.Delete(value.Str(name))
	if save {
		b.Saved.Delete(value.Str(name))
	}
	if b.Local().Has(name) {
		b.Unsaved.Set(name, value.None)
	}
}

// Save makes the unsaved changes last.
func (b *Book) Save() {
	for name, entry := range b.Unsaved.Copy().All() {
		if value.IsNone(entry) {
			b.Delete(value.Text(name), true)
		} else {
			b.Put(value.Text(name), entry, true)
		}
	}
}

// Except adds a time to a job's "skip_explicit" or "run_explicit", and drops those that are long past.
func (b *Book) Except(name, list, text, format string, now time.Time) error {
	added := value.NewDict().Set("time", value.Str(text)).Set("time_fmt", value.Str(cmp.Or(format, TimeFormat)))
	if _, err := parseExplicit(added); err != nil {
		return err
	}

	lists, _ := b.Exceptions.At(name).(*value.Dict)
	times, _ := value.Sequence(lists.At(list))
	times = slices.DeleteFunc(slices.Clone(times), func(item value.Value) bool {
		m, err := parseExplicit(item)
		return err != nil || now.Sub(m.current(now)) > 24*time.Hour
	})

	times = append(times, added)

	lists = lists.Copy().Set(list, value.NewList(times...))
	b.Exceptions = b.Exceptions.Copy().Set(name, lists)
	return nil
}

// Parse reads an entry as if the book held it under that name.
func (b *Book) Parse(name string, entry value.Value) (*Job, error) {
	return b.parse(name, entry, b.All())
}

func (b *Book) parse(name string, entry value.Value, all *value.Dict) (*Job, error) {
	if IsOption(name) {
		return nil, fmt.Errorf("%s is an option of the whole schedule, and cannot name a job", name)
	}

	job, err := parse(name, entry, all, b.Whens)
	if err == nil {
		lists, _ := b.Exceptions.At(name).(*value.Dict)
		r := &reader{options: lists}
		job.skipTimes = append(job.skipTimes, r.explicit("skip_explicit")...)
		job.extraTimes = append(job.extraTimes, r.explicit("run_explicit")...)
		err = errors.Join(r.faults...)
	}
	if err != nil {
		return nil, fmt.Errorf("scheduled job %s: %s", name, strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return job, nil
}

// Jobs returns the jobs that can be read, and a fault for each of the others.
func (b *Book) Jobs() (jobs []*Job, faults []error) {
	all := b.All()
	for key, entry := range all.All() {
		if IsOption(value.Text(key)) {
			continue
		}
		if job, err := b.parse(value.Text(key), entry, all); err != nil {
			faults = append(faults, err)
		} else {
			jobs = append(jobs, job)
		}
	}
	return jobs, faults
}
