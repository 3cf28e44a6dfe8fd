package extension

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Beacon is one configured beacon, for one goroutine. From its first poll it
// has a process of its own, which remembers what the earlier polls saw.
type Beacon struct {
	set     *Set
	name    string
	config  *value.List
	session session
}

// Beacons returns the names of the site's beacons.
func (s *Set) Beacons() []string {
	var names []string
	for _, f := range s.all(kindBeacons, nil) {
		if name, ok := strings.CutSuffix(f.name, ".beacon"); ok {
			names = append(names, name)
		}
	}
	return names
}

// HasBeacon reports whether the site has a beacon, or a file for it that did not load.
func (s *Set) HasBeacon(name string) bool {
	f, err := s.find(kindBeacons, name+".beacon", false)
	return f != nil || err != nil
}

// OpenBeacon has a beacon check its configuration.
func (s *Set) OpenBeacon(c *function.Call, name string, config []value.Value) (*Beacon, error) {
	b := &Beacon{set: s, name: name, config: value.NewList(config...)}
	validate, err := s.find(kindBeacons, name+".validate", false)
	if validate == nil {
		return b, err
	}

	verdict, err := b.call(c, validate, nil)
	if err != nil {
		return nil, err
	}

	reason := "it gave no reason"
	if pair, _ := value.Sequence(verdict); len(pair) == 2 {
		verdict, reason = pair[0], value.Text(pair[1])
	}
	if !value.Truth(verdict) {
		return nil, fmt.Errorf("the beacon refuses its configuration: %s", reason)
	}
	return b, nil
}

func (b *Beacon) call(c *function.Call, f *siteFunction, own *session) (value.Value, error) {
	c, cancel := b.set.withDeadline(c)
	defer cancel()

	x := &exchange{set: b.set, call: c, file: f.file, session: own}
	return x.run(f.message().Set("args", value.NewList(b.config)))
}

// Poll returns the data of the events to send.
func (b *Beacon) Poll(c *function.Call) ([]*value.Dict, error) {
	f, err := b.set.find(kindBeacons, b.name+".beacon", false)
	if f == nil {
		return nil, cmp.Or(err, errors.New("its file is gone"))
	}

	answer, err := b.call(c, f, &b.session)
	if err != nil || !value.Truth(answer) {
		return nil, err
	}

	found, ok := value.Sequence(answer)
	events := make([]*value.Dict, len(found))
	for i := 0; ok && i < len(found); i++ {
		events[i], ok = found[i].(*value.Dict)
	}

	if !ok {
		return nil, fmt.Errorf("%s must return a list of dictionaries", f.name)
	}
	return events, nil
}

// Close ends the beacon's process.
func (b *Beacon) Close() error {
	b.session.close()
	return nil
}
