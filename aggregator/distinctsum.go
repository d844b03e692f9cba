package aggregator

import "github.com/weir/weir/internal/value"

// distinctTotal is a set of numbers and their sum. A DECIMAL is in the set as its digits, and any
// other number as it sorts among NUMBERs.
type distinctTotal struct {
	set       multiset[value.Int128]
	whole     intTotal
	fractions floatTotal
	decimals  decimalTotal
}

// distinctSum is SUM(DISTINCT x) and AVG(DISTINCT x).
type distinctSum struct {
	kind     value.Kind
	decimals decimalSum
}

// count adds a value that has joined the set, or with sign -1, subtracts one that has left it.
func (d *distinctSum) count(t *distinctTotal, v value.Int128, sign int64) {
	if d.kind == value.DecimalKind {
		t.decimals.merge(oneDecimal(v), sign)
		return
	}
	n, _, isFloat := unorder(v)
	switch one := (intTotal{uint64(n), n >> 63, 1}); {
	case isFloat || d.kind == value.DoubleKind:
		x := oneFloat(value.UnorderFloat(v.Hi))
		t.fractions.merge(&x, sign)
	case sign > 0:
		intSum{}.combine(&t.whole, &one)
	default:
		intSum{}.invert(&t.whole, &one)
	}
}

func (d *distinctSum) add(t *distinctTotal, v value.Int128) {
	if t.set.find(v) < 0 {
		t.set.insert(v, 1)
		d.count(t, v, 1)
	}
}

func (d *distinctSum) lift(partials []distinctTotal, cells []int32, in arguments, rows []int32) {
	for i, row := range rows {
		switch t := &partials[cells[i]]; {
		case in.Null[row]:
		case d.kind == value.DecimalKind:
			d.add(t, in.Decimals[row])
		case in.HoldsFloat(int(row)):
			d.add(t, orderFloat(in.Floats[row]))
		default:
			d.add(t, orderInt(in.Ints[row]))
		}
	}
}

func (d *distinctSum) combine(into, from *distinctTotal) {
	for _, v := range from.set.values {
		if into.set.hold(v) {
			d.count(into, v, 1)
		}
	}
}

func (d *distinctSum) invert(into, from *distinctTotal) {
	for _, v := range from.set.values {
		if into.set.drop(v) {
			d.count(into, v, -1)
		}
	}
}

func (d *distinctSum) lower(p *distinctTotal, c *Call, out *value.Column, row int) bool {
	switch d.kind {
	case value.DecimalKind:
		return d.decimals.lower(&p.decimals, c, out, row)
	case value.DoubleKind:
		return floatSum{}.lower(&p.fractions, c, out, row)
	case value.NumberKind:
		return lowerNumberSum(&p.whole, &p.fractions, c, out, row)
	}
	return intSum{}.lower(&p.whole, c, out, row)
}

// The sums are stored only if the values do not give them.
func (d *distinctSum) store(dst []byte, p *distinctTotal) []byte {
	if dst = (distinctDecimal{}).store(dst, &p.set); p.set.tallied == 0 {
		return dst
	}
	return d.decimals.store(floatSum{}.store(intSum{}.store(dst, &p.whole), &p.fractions), &p.decimals)
}

func (d *distinctSum) load(r *reader, p *distinctTotal) {
	for n := p.set.loadSize(r); n > 0 && !r.bad; n-- {
		d.add(p, r.wide())
	}
	if p.set.tallied > 0 {
		p.fractions = floatTotal{}
		intSum{}.load(r, &p.whole)
		floatSum{}.load(r, &p.fractions)
		d.decimals.load(r, &p.decimals)
	}
}
