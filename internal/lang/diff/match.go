package diff

import "slices"

// maxSteps bounds the search, which is cubic at worst. Past it, what is left
// is reported as replaced whole: still a true diff, only a longer one.
const maxSteps = 200_000_000

// matcher finds common runs by Ratcliff and Obershelp's method: take the
// longest, then do the same on each side of it.
type matcher struct {
	a, b []string
	// places holds, for each line of a, where it occurs in b.
	places [][]int
	// runs[j] is the common run that ended at b[j] when that line last matched.
	runs []run
	// row counts the lines of a that have been tried, through all searches, so that runs never needs clearing.
	row   int
	steps int // counts towards maxSteps
}

type run struct{ row, length int }

// changes returns the stretches in which a and b differ, in order.
func changes(a, b []string) []span {
	m := &matcher{a: a, b: b, places: places(a, b), runs: make([]run, len(b))}

	// pending is a stack. The left side of a run goes on last, so that the edits come out in order.
	var edits []span
	pending := []span{{0, len(a), 0, len(b)}}
	for len(pending) > 0 {
		s := pending[len(pending)-1]
		pending = pending[:len(pending)-1]

		if same := m.longest(s); same.a1 > same.a0 {
			left := span{s.a0, same.a0, s.b0, same.b0}
			right := span{same.a1, s.a1, same.b1, s.b1}
			pending = append(pending, right, left)
		} else if s.a1 > s.a0 || s.b1 > s.b0 {
			edits = append(edits, s)
		}
	}
	return edits
}

// places returns, for each line of a, the indexes at which b has it, in order.
func places(a, b []string) [][]int {
	byLine := make(map[string][]int, len(b))
	for j, line := range b {
		byLine[line] = append(byLine[line], j)
	}

	found := make([][]int, len(a))
	for i, line := range a {
		// As in difflib, a line that makes up over 1% of a long text starts no run.
		if at := byLine[line]; len(b) < 200 || len(at) <= len(b)/100+1 {
			found[i] = at
		}
	}
	return found
}

// longest returns the longest common run within s, and the earliest of equals.
func (m *matcher) longest(s span) span {
	best := span{s.a0, s.a0, s.b0, s.b0}
	m.row++ // no run carries over from the last search
	for i := s.a0; i < s.a1 && m.steps < maxSteps; i++ {
		m.row++
		from, _ := slices.BinarySearch(m.places[i], s.b0)
		to, _ := slices.BinarySearch(m.places[i], s.b1)
		m.steps += 1 + to - from

		// Going backwards leaves runs[j-1] as the previous row set it.
		for _, j := range slices.Backward(m.places[i][from:to]) {
			length := 1
			if j > 0 && m.runs[j-1].row == m.row-1 {
				length += m.runs[j-1].length
			}
			m.runs[j] = run{m.row, length}

			// Within one row, a tie goes to the later find, which lies earlier in b.
			record := best.a1 - best.a0
			if length > record || length == record && best.a1 == i+1 {
				best = span{i + 1 - length, i + 1, j + 1 - length, j + 1}
			}
		}
	}

	// The common lines that places left out may still lengthen the run at either end.
	for best.a0 > s.a0 && best.b0 > s.b0 && m.a[best.a0-1] == m.b[best.b0-1] {
		best.a0, best.b0 = best.a0-1, best.b0-1
	}
	for best.a1 < s.a1 && best.b1 < s.b1 && m.a[best.a1] == m.b[best.b1] {
		best.a1, best.b1 = best.a1+1, best.b1+1
	}
	return best
}
