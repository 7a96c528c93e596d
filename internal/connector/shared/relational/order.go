package relational

import "github.com/sluice/sluice/internal/connector"

// Claim says that a row of a batch holds a value of a unique index now, or wants it.
type Claim struct {
	// Row is an index into the batch.
	Row    int
	Wanted bool
	// Index numbers the unique index, and Value the value in it. Values that the database treats as equal have the same number.
	Index, Value int
}

// writeOrder returns the rows' indexes in groups, in an order in which they can be written. A row that wants a unique value comes
// after the row that gives it up. Rows that wait for each other form one group, and must be written together.
func writeOrder(rows []connector.Row, claims []Claim) [][]int {
	holders := map[[2]int]int{}
	for _, claim := range claims {
		if !claim.Wanted {
			holders[[2]int{claim.Index, claim.Value}] = claim.Row
		}
	}
	search := circleSearch{waitsFor: map[int][]int{}, number: make([]int, len(rows)), grouped: make([]bool, len(rows))}
	for _, claim := range claims {
		if holder, held := holders[[2]int{claim.Index, claim.Value}]; held && claim.Wanted {
			search.waitsFor[claim.Row] = append(search.waitsFor[claim.Row], holder)
		}
	}
	for i := range rows {
		// Deletes free values and want none. Without claims the rows may be events, whose order must stay.
		if len(claims) > 0 && rows[i].Change == connector.Delete {
			search.visit(i)
		}
	}
	for i := range rows {
		search.visit(i)
	}
	return search.groups
}

// circleSearch is Tarjan's algorithm for the strongly connected components of a graph.
type circleSearch struct {
	waitsFor map[int][]int
	// number counts the rows from 1, in the order of their visits.
	number  []int
	visited int
	grouped []bool
	stack   []int
	groups  [][]int
}

// visit returns the lowest number that can be reached from row among the rows that have no group yet.
func (s *circleSearch) visit(row int) int {
	if s.number[row] > 0 {
		return s.number[row]
	}
	s.visited++
	s.number[row] = s.visited
	lowest, depth := s.visited, len(s.stack)
	s.stack = append(s.stack, row)
	for _, holder := range s.waitsFor[row] {
		if reached := s.visit(holder); !s.grouped[holder] {
			lowest = min(lowest, reached)
		}
	}
	if lowest == s.number[row] {
		group := append([]int(nil), s.stack[depth:]...)
		for _, member := range group {
			s.grouped[member] = true
		}
		s.groups, s.stack = append(s.groups, group), s.stack[:depth]
	}
	return lowest
}
