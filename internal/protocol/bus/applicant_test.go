package bus

import (
	"testing"
	"time"
)

func TestAnAdminsConnectionEndsWithItsCredential(t *testing.T) {
	soon := time.Now().Add(time.Minute)
	ends := func(until time.Time) int64 {
		return Applicant{User: "ann"}.claims(Admission{Admin: true, Until: until}, "key").Expires
	}
	if got := ends(soon); got != soon.Unix() {
		t.Errorf("it ends at %d, want %d", got, soon.Unix())
	}

	for _, until := range []time.Time{{}, soon.Add(time.Hour)} {
		if got := ends(until); got <= soon.Unix() || got > time.Now().Add(userRecheck).Unix() {
			t.Errorf("with a credential until %v, it ends at %d, and not at the next check", until, got)
		}
	}
}
