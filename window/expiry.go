package window

// sweepsPerTTL is how often a ledger is searched for keys to forget. It bounds both the work for
// each key, and how much longer than its time a key takes up room.
const sweepsPerTTL = 8

// expiry applies state_ttl to a stamped ledger. An operator asks over for each record, so its
// results do not depend on when sweep runs.
type expiry struct {
	ttl   int64 // 0: keys are kept for ever
	swept int64
}

func newExpiry(ttl int64) expiry { return expiry{ttl, Unknown} }

// over reports whether a key that was last touched at stamp is forgotten by event time now.
func (x *expiry) over(stamp, now int64) bool { return stamp != Unknown && now > stamp+x.ttl }

// sweep forgets the keys that are over, but not those with a change still to give. It reports
// whether the ledger's entries have new numbers.
func (x *expiry) sweep(l *ledger, watermark int64) bool {
	if x.ttl == 0 || watermark == Finished || watermark <= x.swept+x.ttl/sweepsPerTTL {
		return false
	}
	x.swept = watermark
	p := &l.pane
	for e := range p.all {
		if p.stamps[e] == Unknown { // it was stored before state_ttl was set
			p.stamps[e] = watermark
			l.rewrite(e)
		} else if x.over(p.stamps[e], watermark) && p.marks[e]&changed == 0 {
			l.forget(e)
		}
	}
	return l.tidy()
}
