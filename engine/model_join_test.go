package engine

import (
	"cmp"
	"fmt"
	"slices"
)

// This file is the model's joins, which try every pair.

var joinKinds = []string{"INNER", "LEFT", "RIGHT", "FULL"}

// joining is one join of x and y.
type joining struct {
	plan  *randomPlan
	kind  string
	outer [2]bool
	// picky means that ON has a condition on each pair.
	picky bool
}

func (p *randomPlan) joining(name string, kinds []string) joining {
	j := joining{plan: p, kind: oneOf(p.r, kinds...), picky: p.r.IntN(2) == 0}
	j.outer = [2]bool{j.kind == "LEFT" || j.kind == "FULL", j.kind == "RIGHT" || j.kind == "FULL"}
	p.note(j.kind+" "+name, true)
	return j
}

func (j joining) sql(left, right, more string) string {
	if j.picky {
		more += " AND x.n <= y.n"
	}
	return fmt.Sprintf("(SELECT COALESCE(x.k, y.k) AS k, COALESCE(x.n, y.n) AS n, COALESCE(y.v, x.v) AS v, %s AS id FROM %s AS x %s JOIN %s AS y ON x.k = y.k%s)",
		mixSQL("COALESCE(x.id, 1)", "COALESCE(y.id, 2)"), left, j.kind, right, more)
}

func (j joining) match(x, y fact) bool {
	return x.key != nil && y.key != nil && x.key.out == y.key.out && (!j.picky || x.n != nil && y.n != nil && *x.n <= *y.n)
}

var missingSides = [2]fact{{event: event{time: noWatermark}, id: 1, end: noWatermark}, {event: event{time: noWatermark}, id: 2, end: noWatermark}}

func joined(x, y fact) fact {
	x.id, x.key, x.n, x.v = mix(x.id, y.id), cmp.Or(x.key, y.key), cmp.Or(x.n, y.n), cmp.Or(y.v, x.v)
	x.time, x.end = max(x.time, y.time), max(x.end, y.end)
	return x
}

// keyed filters out the rows of a side that have no key, unless they are to be given alone.
func (j joining) keyed(side int, in relation) relation {
	in.rows = slices.DeleteFunc(slices.Clone(in.rows), func(row fact) bool { return row.key == nil && !j.outer[side] })
	return in
}

func (j joining) rows(left, right []fact, near func(x, y fact) bool) (rows []fact) {
	matched := make([]bool, len(right))
	for _, x := range left {
		before := len(rows)
		for i, y := range right {
			if near(x, y) && j.match(x, y) {
				rows, matched[i] = append(rows, joined(x, y)), true
			}
		}
		if len(rows) == before && j.outer[0] {
			j.plan.note("NULL key given alone", x.key == nil)
			rows = append(rows, joined(x, missingSides[1]))
		}
	}
	for i, y := range right {
		if !matched[i] && j.outer[1] {
			rows = append(rows, joined(missingSides[0], y))
		}
	}
	return rows
}

func (p *randomPlan) noteSides(x, y relation) {
	p.note("self join", x.sql == y.sql)
	p.note("unequal partitions", len(x.sql+y.sql) == 2 && p.partitions[x.sql] != p.partitions[y.sql])
	p.note("join of a join", x.joined || y.joined)
}

func (p *randomPlan) windowJoin(x, y relation) relation {
	p.noteSides(x, y)
	j, slide := p.joining("window join", joinKinds), 2+p.r.Int64N(12)
	w := windowing{slide * (1 + p.r.Int64N(2)), slide}
	if x.window != nil && p.note("inherited window", p.r.IntN(2) == 0) {
		w = *x.window
	} else {
		x.sql, x.rows = fmt.Sprint(x.sql, " ", w), placed(j.keyed(0, x).rows, w)
	}
	w.size += w.slide * p.r.Int64N(2)
	y = relation{sql: fmt.Sprint(y.sql, " ", w), rows: placed(j.keyed(1, y).rows, w), order: y.order}
	if p.r.IntN(2) == 0 && j.outer[0] == j.outer[1] {
		x, y = y, x
	}
	out := relation{sql: j.sql(x.sql, y.sql, ""), order: max(x.order, y.order, repeatable), window: &w, joined: true}
	for _, row := range j.rows(x.rows, y.rows, func(x, y fact) bool { return x.end == y.end }) {
		row.time = row.end - 1
		out.rows = append(out.rows, row)
	}
	return out
}

func (p *randomPlan) intervalJoin(x, y relation) relation {
	if (x.window != nil || x.bounded) && (y.window != nil || y.bounded) {
		return p.windowJoin(x, y)
	}
	p.noteSides(x, y)
	j, low := p.joining("interval join", joinKinds), oneOf(p.r, 0, p.r.Int64N(40)-25)
	high := low + p.r.Int64N(25)
	out := relation{order: max(x.order, y.order, repeatable), joined: true}
	out.sql = j.sql(x.sql, y.sql, fmt.Sprintf(" AND y._time BETWEEN x._time + %s AND x._time + %s", millisSQL(low), millisSQL(high)))
	out.rows = j.rows(timely(j.keyed(0, x).rows), timely(j.keyed(1, y).rows), func(x, y fact) bool { return y.time-x.time >= low && y.time-x.time <= high })
	return out
}

// look joins each row with the last of a table's records that has its key and that holds for it.
func (j joining) look(rows []fact, table []planRecord, holds func(x, y fact) bool) (found []fact) {
	for _, x := range rows {
		y := missingSides[1]
		for _, version := range table {
			if x.key != nil && version.key.out == x.key.out && version.flaw != "malformed" && holds(x, version.fact) {
				y = version.fact
			}
		}
		matches := !j.plan.note("looked up a deleted row", y.flaw == "tombstone") && j.match(x, y)
		if !matches {
			y = missingSides[1]
		}
		if y.time, y.end = noWatermark, noWatermark; matches || j.outer[0] {
			found = append(found, joined(x, y))
		}
	}
	return found
}

func (p *randomPlan) lookUp(in relation) relation {
	j := p.joining("lookup", joinKinds[:2])
	p.scan("latest")
	in.sql, in.rows = j.sql(in.sql, "latest", ""), j.look(in.rows, p.records("latest"), func(_, _ fact) bool { return true })
	return in
}

func (p *randomPlan) lookUpAsOf(in relation) relation {
	j, back := p.joining("AS OF", joinKinds[:2]), oneOf(p.r, 0, 0, p.r.Int64N(30))
	p.scan("versions")
	table := slices.SortedStableFunc(slices.Values(p.records("versions")), func(a, b planRecord) int { return cmp.Compare(a.time, b.time) })
	return relation{
		sql: j.sql(in.sql, "versions FOR SYSTEM_TIME AS OF x._time - "+millisSQL(back), ""), order: in.order, window: in.window,
		rows: j.look(timely(in.rows), table, func(x, y fact) bool { return y.time <= x.time-back }),
	}
}
