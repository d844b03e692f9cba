package pipeline

import (
	"math"

	"github.com/weir/weir/window"
)

const (
	// A result takes about resultBytes until it has been sent or printed, and columnBytes more for each of its columns.
	resultBytes = 256
	columnBytes = 64
	// leastPiece keeps the cost of starting a piece small beside its rows.
	leastPiece = 512
)

// pieces says how many results may be made at once, so that they stay within the query's allowance.
type pieces struct {
	// allowance is 0 if there is none.
	allowance int
	// groupBytes is the mean size of a group of the step that was last weighed, which then held so many bytes.
	weighed          *step
	groupBytes, held int
}

// piece is how many of a shard's rows are encoded at a time.
func (p *Pipeline) piece() int {
	return min(p.PieceRows, max(p.rowsWithin(p.pieces.allowance/16, 0), leastPiece))
}

// sortedPiece is the same for printed rows, which are in order only among those that are encoded together.
func (p *Pipeline) sortedPiece(s *step) int {
	if s.spilled() {
		return p.piece()
	}
	// A group's text is copied twice: to its row, and to the key that it is sorted by.
	return max(p.rowsWithin(p.pieces.allowance/4, 2*p.pieces.weigh(s)), p.piece())
}

// rowsWithin is each shard's part of the results that fit in some bytes, given the size of their text.
func (p *Pipeline) rowsWithin(bytes, text int) int {
	if p.pieces.allowance == 0 {
		return math.MaxInt32
	}
	return min(bytes/p.Shards/(resultBytes+columnBytes*len(p.query.Outputs)+text), math.MaxInt32)
}

// weigh gives the mean size of a step's groups. Counting them visits every window, so it waits for their size to halve or double.
func (c *pieces) weigh(s *step) int {
	held := 0
	for _, o := range s.operators {
		if spiller, ok := o.(window.Spiller); ok {
			held += spiller.Bytes()
		}
	}
	if c.weighed != s || held > 2*c.held || held < c.held/2 {
		// Few groups would be charged for the tables that are left from many.
		c.weighed, c.held, c.groupBytes = s, held, held/max(int(s.partials()), leastPiece*len(s.operators))
	}
	return c.groupBytes
}
