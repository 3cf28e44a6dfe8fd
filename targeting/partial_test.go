package targeting

import (
	"math/rand/v2"
	"testing"
)

func TestWhatIsDecidedWithoutPillarHoldsForEveryPillar(t *testing.T) {
	r, agents := rand.New(rand.NewPCG(3, 4)), fleet(t)
	for range 1000 {
		expr, _ := randomExpr(r, 4, 0)
		matcher := mustParse(t, Target{Type: Compound, Expr: expr})
		for _, agent := range agents {
			matched, decided, err := matcher.MatchWithoutPillar(Agent{ID: agent.ID, Grains: agent.Grains})
			if err != nil || !decided && !matcher.UsesPillar() {
				t.Fatalf("%q on %s: decided is %v, %v", expr, agent.ID, decided, err)
			}

			for _, lender := range agents {
				agent.Pillar = lender.Pillar
				if got, _ := matcher.Match(agent); decided && got != matched {
					t.Fatalf("%q gives %v for %s, but %v with the pillar of %s",
						expr, matched, agent.ID, got, lender.ID)
				}
			}
		}
	}
}

func TestOnlyAnOpenAnswerNeedsPillar(t *testing.T) {
	for expr, want := range map[string]bool{
		"db* and I@app:tier:back":       true,
		"I@app:tier:back or web*":       true,
		"not ( J@app:.* and db* )":      true,
		"web* and I@app:tier:back":      false,
		"db* or not J@app:tier:(a|b)":   false,
		"N@fronts and not I@app:beta:*": false,
	} {
		_, decided, err := mustParse(t, Target{Type: Compound, Expr: expr}).MatchWithoutPillar(fleet(t)[0])
		if decided != want || err != nil {
			t.Errorf("%q on web1: decided is %v, %v", expr, decided, err)
		}
	}
}
