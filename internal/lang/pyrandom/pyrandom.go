// Package pyrandom draws the numbers that Python's random module does for a
// seed. Trees use those to spread work, such as the minute of a cron job, and
// the choice must not move. It is not for secrets.
package pyrandom

import (
	"crypto/sha512"
	"encoding/hex"
	"math"
	"math/big"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/brinemesh/brine/internal/lang/value"
)

// stateSize is the number of words in MT19937's state.
const stateSize = 624

// Generator is the Mersenne Twister MT19937.
type Generator struct {
	state [stateSize]uint32
	next  int
}

// New returns a generator seeded as by random.seed. None gives a random seed.
func New(seed value.Value) *Generator {
	number := new(big.Int)
	switch seed := seed.(type) {
	case value.NoneType:
		number.SetUint64(rand.Uint64())
	case value.Int:
		number.SetInt64(int64(seed))
	case *value.BigInt:
		number.Set(seed.Big())
	default:
		// Python seeds with the text and then its digest, read as one big-endian number.
		text := []byte(value.Text(seed))
		sum := sha512.Sum512(text)
		number.SetBytes(append(text, sum[:]...))
	}

	// The key is the number's magnitude in 32-bit words, the lowest first.
	digits := number.Bytes()
	key := make([]uint32, max(1, (len(digits)+3)/4))
	for i := range digits {
		key[i/4] |= uint32(digits[len(digits)-1-i]) << (i % 4 * 8)
	}

	g := &Generator{}
	g.seed(key)
	return g
}

// seed is the reference implementation's init_by_array, whose constants these are.
func (g *Generator) seed(key []uint32) {
	s := &g.state
	spread := func(i int) uint32 { return s[i-1] ^ s[i-1]>>30 }

	s[0] = 19650218
	for i := 1; i < stateSize; i++ {
		s[i] = 1812433253*spread(i) + uint32(i)
	}

	// Mix the key into the state, and then the state into itself. Both passes wrap around.
	i := 1
	mix := func(factor, addend uint32) {
		s[i] = (s[i] ^ spread(i)*factor) + addend
		i++
		if i == stateSize {
			s[0], i = s[stateSize-1], 1
		}
	}

	for step := range max(stateSize, len(key)) {
		mix(1664525, key[step%len(key)]+uint32(step%len(key)))
	}
	for range stateSize - 1 {
		mix(1566083941, -uint32(i))
	}

	s[0] = 1 << 31 // so that the state is never all zeros
}

// word returns the next 32 bits.
func (g *Generator) word() uint32 {
	const upperBit, lowerBits = 1 << 31, 1<<31 - 1

	// The reference twists all the state at once. Twisting each word as it is needed gives the same numbers.
	s, i := &g.state, g.next
	g.next = (i + 1) % stateSize
	y := (s[i] & upperBit) | (s[g.next] & lowerBits)
	y = s[(i+397)%stateSize] ^ (y >> 1) ^ ((y & 1) * 0x9908b0df)
	s[i] = y

	// Temper the word.
	y ^= y >> 11
	y ^= (y << 7) & 0x9d2c5680
	y ^= (y << 15) & 0xefc60000
	return y ^ (y >> 18)
}

// Below returns a number from 0 to n-1, as randrange does. n must not be 0.
func (g *Generator) Below(n uint64) uint64 {
	// Draw as many bits as n has until the number is in range. The last word gives only its top bits.
	width := bits.Len64(n)
	for {
		var drawn uint64
		for shift := 0; shift < width; shift += 32 {
			surplus := max(0, shift+32-width)
			drawn |= uint64(g.word()>>surplus) << shift
		}
		if drawn < n {
			return drawn
		}
	}
}

// Sample returns size of the items, as Salt's random_sample does for a seed,
// which may be None. size must be from 0 to len(items).
func Sample(items []value.Value, size int, seed value.Value) []value.Value {
	if !value.IsNone(seed) {
		sum := sha512.Sum512([]byte(value.Text(seed)))
		seed = value.Str(hex.EncodeToString(sum[:]))
	}

	// Python draws from a shrinking pool up to this many items, and else draws again on a repeat.
	poolLimit := 21.0
	if size > 5 {
		poolLimit += math.Pow(4, math.Ceil(math.Log(float64(size*3))/math.Log(4)))
	}

	g := New(seed)
	picked := make([]value.Value, 0, size)
	pool, taken := slices.Clone(items), map[uint64]bool{}
	for len(picked) < size {
		i := g.Below(uint64(len(pool)))
		if float64(len(items)) <= poolLimit {
			picked = append(picked, pool[i])
			pool[i] = pool[len(pool)-1]
			pool = pool[:len(pool)-1]
		} else if !taken[i] {
			picked = append(picked, pool[i])
			taken[i] = true
		}
	}
	return picked
}
