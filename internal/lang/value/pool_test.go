package value

import "testing"

func TestAPoolSharesOnlyWhatIsTheSame(t *testing.T) {
	var pool Pool
	grains := func(id string, flag Value) *Dict {
		return NewDict().Set("id", Str(id)).Set("roles", NewList(Str("web"))).Set("flag", flag)
	}

	first, second := pool.Share(grains("a", Int(1))), pool.Share(grains("b", Bool(true)))
	if first.At("roles") != second.At("roles") {
		t.Error("the same list is held twice")
	}
	if got, want := Repr(second), "{'id': 'b', 'roles': ['web'], 'flag': True}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}

	for i := range 2 * pooledKeys {
		pool.Share(NewDict().Set(Repr(Int(i)), None))
	}
	if len(pool.latest) > pooledKeys {
		t.Errorf("the pool remembers %d keys", len(pool.latest))
	}
}
