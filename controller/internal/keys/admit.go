package keys

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/controller/internal/site"
	"github.com/brinemesh/brine/internal/lang/pattern"
	"github.com/brinemesh/brine/internal/lang/textfile"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	// maxPending bounds the keys that wait for acceptance, which anyone can add to.
	maxPending = 20_000
	// deletionHold keeps a deleted key from applying again at once, which would
	// make `brine key -d` look as if it had done nothing.
	deletionHold = 10 * time.Second
)

// authActs are Salt's words for the salt/auth event.
var authActs = map[admin.KeyState]string{
	admin.Accepted: "accept", admin.Pending: "pend", admin.Rejected: "reject", admin.Denied: "denied",
}

// Admit returns nil if an applicant may connect. An unknown key is recorded.
func (k *Keys) Admit(ctx context.Context, applicant bus.Applicant) error {
	state, changed := admin.Accepted, false
	if known := k.lookup(applicant.ID); known.State != admin.Accepted || known.Key != applicant.Key {
		var err error
		state, changed, err = k.decide(ctx, applicant)
		if err != nil {
			if k.notice.Fresh(err.Error()) {
				k.Log.Warn().Err(err).Str("agent", applicant.ID).Str("from", applicant.Host).Msg("an agent cannot be considered")
			}
			return err
		}
	}

	if changed && state == admin.Denied {
		k.Log.Warn().Str("from", applicant.Host).Msg(admin.Key{ID: applicant.ID, Public: applicant.Key}.DeniedAdvice())
	}

	// A key that is refused again and again must not fill the history.
	act := authActs[state]
	if act != "" && k.Settings.AuthEvents && (state == admin.Accepted || changed || k.repeats.Allow()) {
		result := state == admin.Accepted || state == admin.Pending
		k.Events.Fire("salt/auth", value.NewDict().Set("result", value.Bool(result)).
			Set("act", value.Str(act)).Set("id", value.Str(applicant.ID)).Set("pub", value.Str(applicant.Key)))
	}
	if state != admin.Accepted {
		return fmt.Errorf("the key is %s", state)
	}
	return nil
}

// decide decides on a key that is not known here to be accepted, and stores the decision.
func (k *Keys) decide(ctx context.Context, applicant bus.Applicant) (state admin.KeyState, changed bool, err error) {
	verdict, err := k.stateForNew(ctx, applicant)
	if err != nil {
		return "", false, err
	}

	full, known := false, k.lookup(applicant.ID)
	_, err = k.bucket.Change(ctx, applicant.ID, func(r *record) bool {
		// A damaged store shows an older record, or none, for the seconds until its check finds out.
		if known.State == admin.Rejected || known.State != "" && r.State == "" {
			state = admin.Rejected
			return false
		}

		before, vacant := *r, r.State == "" || r.State == admin.Deleted
		held := r.State == admin.Deleted && r.Key == applicant.Key && clock.Now().Sub(r.Changed).Abs() < deletionHold
		switch {
		case r.State == admin.Rejected, held:
			state = r.State
		case !vacant && r.Key != applicant.Key:
			state, r.Denied = admin.Denied, applicant.Key
		case r.State == admin.Accepted || r.State == verdict:
			state = r.State
		case verdict == admin.Pending && k.Pending() >= maxPending:
			full = true
		default:
			state, r.State, r.Key, r.Changed = verdict, verdict, applicant.Key, clock.Now().UTC()
			if r.Denied == r.Key {
				r.Denied = ""
			}
		}
		changed = *r != before
		return changed
	})
	if err == nil && full {
		err = fmt.Errorf("%d keys are pending, which is the limit: accept or delete some", maxPending)
	}
	if err == nil && state == admin.Accepted {
		err = k.Sync(ctx) // the hub must know it by the time that it speaks
	}
	return state, changed, err
}

// stateForNew returns the state that the applicant's key gets if it is new or pending.
func (k *Keys) stateForNew(ctx context.Context, applicant bus.Applicant) (admin.KeyState, error) {
	rejected, err := listed(k.Settings.AutorejectFile, applicant.ID)
	if rejected || err != nil {
		return admin.Rejected, err
	}

	// Only an operator makes a site, and an id stays with the site that had it first.
	if site.Is(applicant.ID) || k.SiteOf(applicant.ID) != "" {
		return admin.Pending, nil
	}

	accepted := k.Settings.AutoAccept
	if !accepted {
		accepted, err = listed(k.Settings.AutosignFile, applicant.ID)
		if err != nil && k.notice.Fresh(err.Error()) {
			k.Log.Error().Err(err).Msg("autosign_file is ignored")
		}
	}
	if !accepted && applicant.JoinSecret != "" {
		accepted, err = k.tokenAdmits(ctx, applicant)
		if err != nil {
			return "", err
		}
	}

	if accepted {
		return admin.Accepted, nil
	}
	return admin.Pending, nil
}

// listed reports whether a line of the file matches id: as it is, as a glob or as a regular expression.
func listed(path, id string) (bool, error) {
	if path == "" {
		return false, nil
	}

	info, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	}
	if err == nil && (!info.Mode().IsRegular() || runtime.GOOS != "windows" && info.Mode().Perm()&0o022 != 0) {
		return false, fmt.Errorf("%s must be a regular file that only its owner can write", path)
	}

	data, err := os.ReadFile(path)
	if err != nil {
		return false, err
	}

	text, err := textfile.Decode(data)
	if err != nil {
		return false, fmt.Errorf("%s: %w", path, err)
	}

	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' && pattern.Match(line, id) {
			return true, nil
		}
	}
	return false, nil
}
