package aggregator

// Number makes room for the cells below n, for a caller that numbers cells itself and so never
// calls Extend or Release.
func (s *Set) Number(n int) {
	if int32(n) <= s.room {
		return
	}
	s.room = int32(n) + 4<<maxBlock
	for _, b := range s.banks {
		b.growCells(int(s.room))
	}
}

// Clear empties cells that the caller numbers. They must have left their groups.
func (s *Set) Clear(cells []int32) {
	for _, b := range s.banks {
		b.clearCells(cells)
	}
}
