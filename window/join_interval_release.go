package window

// nextRelease is the first of the waiting rows. It has the time Never if there is none.
func (j *IntervalJoin) nextRelease() (side int, next heldTime) {
	a, b := j.of[0].waiting.first(), j.of[1].waiting.first()
	if b.time < a.time || b.time == a.time && b.id != noHeld && j.of[1].rows[b.id].compareOrder(&j.of[0].rows[a.id]) < 0 {
		return 1, b
	}
	return 0, a
}

// nextExpiry is the last time at which the first released row to expire can match, or Never.
func (j *IntervalJoin) nextExpiry() (side int, at int64) {
	at = Never
	for i := range j.of {
		s := &j.of[i]
		first := s.firstSpilled
		if first == Never && s.released.size() > 0 {
			first = s.released.items()[0].time
		}
		if first != Never && first+s.stay < at {
			side, at = i, first+s.stay
		}
	}
	return side, at
}

// Due implements Timed.
func (j *IntervalJoin) Due() int64 {
	if j.restore(); j.empty() {
		return Never
	}
	_, next := j.nextRelease()
	_, expiry := j.nextExpiry()
	return min(next.time, j.frontier(), expiry) + 1
}

// firstUnmatched is the time of the first released row that may yet be given alone, or Never.
func (j *IntervalJoin) firstUnmatched(side int) int64 {
	s := &j.of[side]
	if s.firstUnmatched != Never {
		return s.firstUnmatched
	}
	for items := s.released.items(); j.config.Outer[side] && s.settled < len(items); s.settled++ {
		if !j.sides[side].marked[items[s.settled].id] {
			return items[s.settled].time
		}
	}
	return Never
}

// Hold implements Timed.
func (j *IntervalJoin) Hold() int64 {
	j.restore()
	_, next := j.nextRelease()
	return min(next.time, j.frontier(), j.firstUnmatched(0), j.firstUnmatched(1))
}

// Awaited implements Timed.
func (j *IntervalJoin) Awaited() int64 {
	j.restore()
	awaited := Unknown
	for side := range j.of {
		s := &j.of[side]
		switch waits := s.waiting.size() > 0 || s.frontier != Never; {
		case j.config.Outer[side] && (waits || j.firstUnmatched(side) != Never):
			awaited = max(awaited, s.newest+s.stay+1)
		case waits:
			awaited = max(awaited, s.newest+1)
		}
	}
	return awaited
}

// Horizon implements Timed.
func (j *IntervalJoin) Horizon(watermark int64, budget int) int64 {
	due := j.Due()
	if frontier := j.frontier(); frontier < watermark { // nothing is known of the rows after it
		watermark = frontier + 1
	}
	if watermark <= due {
		return watermark
	}
	rows := max(budget/int(1+j.stepsOut/(j.rowsIn+1)), 1)
	fits := func(watermark int64) bool {
		n := 0
		for side := range j.of {
			s := &j.of[side]
			if n += s.waiting.upTo(watermark-1, rows); j.config.Outer[side] {
				n += s.released.upTo(watermark-1-s.stay) + s.unmatchedUpTo(watermark-1-s.stay)
			}
		}
		return n <= rows
	}
	if fits(watermark) {
		return watermark
	}
	// The first guess is that the rows are spread evenly. Most of the cost is in guesses that are too far.
	span := min(watermark, max(j.Awaited(), due)) - due
	reach := span / int64(1+(j.size()+j.of[0].unmatched.Len()+j.of[1].unmatched.Len())/rows)
	for reach > 0 && !fits(due+reach) {
		reach /= 2
	}
	for reach < span/2 && fits(due+2*reach+1) {
		reach = 2*reach + 1
	}
	return due + reach
}

// Release implements Timed. Rows come in the order in which they are settled, so one that is alone
// follows pairs of later times. It can return no rows, if Match turns many down or it has read back all that it may.
func (j *IntervalJoin) Release(watermark int64, piece int) *Rows {
	j.restore()
	j.spillEarly()
	j.topUp()
	j.recalled = false
	for tried := 0; j.Due() <= watermark && !j.empty(); {
		paused := j.stepUntil(watermark, piece)
		tried += len(j.steps)
		j.stepsOut += int64(len(j.steps))
		j.results()
		j.of[0].endPiece()
		j.of[1].endPiece()
		for _, s := range j.expired {
			j.drop(int(s.later), s.ids[s.later])
		}
		j.expired, j.progress.moved = j.expired[:0], true
		j.tidy()
		if j.rowsIn > joinPatience>>4 {
			j.rowsIn, j.stepsOut = j.rowsIn/2, j.stepsOut/2
		}
		if j.rows.Partial = paused; paused || j.rows.Len > 0 || tried >= joinPatience {
			return &j.rows
		}
	}
	return nil
}

// stepUntil releases and expires rows, below a watermark, until the piece is full or it needs a pause.
func (j *IntervalJoin) stepUntil(watermark int64, piece int) (paused bool) {
	side, next := j.nextRelease()
	for !j.full(piece) {
		expiring, expiry := j.nextExpiry()
		at := min(next.time, expiry)
		if through := min(at, watermark-1); j.frontier() <= through && (j.lacks(0, through) || j.lacks(1, through)) {
			if j.recalled {
				return true
			}
			j.recall(through)
			side, next = j.nextRelease()
			continue
		}
		if at >= watermark {
			break
		}
		if at != j.now {
			j.now, j.released = at, 0
		}
		switch {
		case expiry < next.time && j.of[expiring].firstSpilled != Never:
			j.expireSpilled(expiring)
		case expiry < next.time:
			alone := joinAlone(expiring, j.unlink(expiring))
			if j.expired = append(j.expired, alone); j.config.Outer[expiring] && !j.sides[expiring].marked[alone.ids[expiring]] {
				j.step(alone)
			}
		case j.meet(side, next.id, piece):
			j.link(side)
			j.released, j.rowsIn, j.met, j.placed = j.released+1, j.rowsIn+1, 0, false
			side, next = j.nextRelease()
		}
	}
	return false
}

// meet pairs a row with its partners, and reports whether they all fitted in the piece.
func (j *IntervalJoin) meet(side int, id int32, piece int) bool {
	row, other := &j.of[side].rows[id], &j.of[1-side]
	if other.far < 0 {
		return true
	}
	if !j.placed {
		passed := int64(0)
		if other.firstSpilled != Never {
			if !j.meetSpilled(side, id, piece) {
				return false
			}
			passed = j.meeting.passed
		}
		for j.partner, j.placed = j.groups[row.key].heads[1-side], true; passed < j.met && j.partner != noHeld; passed++ {
			j.partner = other.rows[j.partner].next
		}
	}
	step := joinAlone(side, id)
	for ; j.partner != noHeld && row.time-other.rows[j.partner].time >= other.near; j.partner = other.rows[j.partner].next {
		if j.full(piece) {
			return false
		}
		step.ids[1-side] = j.partner
		j.step(step)
		j.met++
	}
	return true
}

// link makes the first waiting row of a side the last released.
func (j *IntervalJoin) link(side int) {
	s := &j.of[side]
	first := s.waiting.pop()
	s.released.push(first)
	g := &j.groups[s.rows[first.id].key]
	if g.heads[side] == noHeld {
		g.heads[side] = first.id
	} else {
		s.rows[g.tails[side]].next = first.id
	}
	g.tails[side] = first.id
}

// unlink takes out the first released row of a side, which is also the first of its key.
func (j *IntervalJoin) unlink(side int) (id int32) {
	s := &j.of[side]
	id, s.settled = s.released.pop().id, max(s.settled-1, 0)
	j.groups[s.rows[id].key].heads[side] = s.rows[id].next
	return id
}

func (j *IntervalJoin) drop(side int, id int32) {
	e := j.of[side].rows[id].key
	if j.groups[e].rows--; j.groups[e].rows == 0 {
		j.keys.release(e)
	}
	j.sides[side].drop(id)
}
