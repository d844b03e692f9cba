package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// This file is the model's operators of one input. Each works on whole lists, from nothing.

func keyText(row fact) string { return cmp.Or(row.key, null).out }

func inOrder(a, b fact) int {
	return cmp.Or(cmp.Compare(a.time, b.time), slices.Compare(a.place, b.place))
}

// lotsOf gives the rows that share a name, each lot in order.
func lotsOf(rows []fact, name func(fact) string) (lots [][]fact) {
	named := map[string][]fact{}
	for _, row := range slices.SortedStableFunc(slices.Values(rows), inOrder) {
		named[name(row)] = append(named[name(row)], row)
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		lots = append(lots, named[name])
	}
	return lots
}

func byKey(rows []fact) [][]fact    { return lotsOf(rows, keyText) }
func windowAndKey(row fact) string  { return fmt.Sprint(row.end, " ", keyText(row)) }
func mix(id, with int64) int64      { return (id*31 + with) % idModulus }
func mixSQL(id, with string) string { return fmt.Sprintf("(%s * 31 + %s) %% %d", id, with, idModulus) }
func millisSQL(millis int64) string { return fmt.Sprintf("INTERVAL '%d' MILLISECOND", millis) }
func selectSQL(id, from string) string {
	return fmt.Sprintf("(SELECT x.k, x.n, x.v, %s AS id FROM %s)", id, from)
}

func sumIDs(rows []fact) (sum int64) {
	for _, row := range rows {
		sum += row.id
	}
	return sum
}

// useAll takes rows for which nothing is late.
func useAll(rows []fact) []fact {
	for _, row := range rows {
		if row.from != nil {
			row.from.passed = true
		}
	}
	return rows
}

// timely takes rows into an operator for which those behind their watermark are late.
func timely(rows []fact) (kept []fact) {
	for _, row := range rows {
		if o := row.from; o != nil && row.time < o.watermark {
			o.missed = true
			continue
		} else if o != nil {
			o.passed, row.from = true, nil
		}
		kept = append(kept, row)
	}
	return kept
}

// placed gives a row for each window that a row is in time for.
func placed(rows []fact, w windowing) (kept []fact) {
	for _, row := range rows {
		o, ends := cmp.Or(row.from, &origin{watermark: noWatermark}), w.ends(row.time)
		o.passed = o.passed || len(ends) == 0
		for _, end := range ends {
			if row.from, row.end = nil, end; end <= o.watermark {
				o.missed = true
			} else {
				o.passed, kept = true, append(kept, row)
			}
		}
	}
	return kept
}

// windowed puts a relation in new windows, or sometimes leaves it in those that it has.
func (p *randomPlan) windowed(in relation, w windowing) relation {
	if in.window != nil && p.note("inherited window", p.r.IntN(2) == 0) {
		return in
	}
	if p.note("windowed rows in new windows", p.r.IntN(10) == 0) {
		first := p.randomWindow()
		in = relation{sql: selectSQL("id", fmt.Sprint(in.sql, " ", first, " AS x")), rows: placed(in.rows, first), order: max(in.order, repeatable)}
		for i := range in.rows {
			in.rows[i].time = in.rows[i].end - 1
		}
	}
	return relation{sql: fmt.Sprint(in.sql, " ", w), rows: placed(in.rows, w), order: in.order, window: &w}
}

func (p *randomPlan) randomWindow() windowing {
	slide := 2 + p.r.Int64N(20)
	return windowing{oneOf(p.r, slide, slide, 2*slide, 1+p.r.Int64N(3*slide)), slide}
}

// relies reports whether an operator may use the order of a relation's rows.
func (p *randomPlan) relies(in relation) bool {
	if in.order == repeatable && p.r.IntN(2) == 0 {
		p.loose = true
		return true
	}
	return in.order == defined
}

func (p *randomPlan) filter(in relation) relation {
	in.sql = selectSQL("id", in.sql+" AS x WHERE n IS DISTINCT FROM 3")
	in.rows = slices.DeleteFunc(slices.Clone(in.rows), func(row fact) bool { return row.n != nil && *row.n == 3 })
	return in
}

func (p *randomPlan) unnest(in relation) relation {
	const array = "UNNEST(CAST(CASE id % 4 WHEN 0 THEN '[]' WHEN 1 THEN '[7]' WHEN 2 THEN '[5,5,1]' END AS ARRAY<BIGINT>)) WITH ORDINALITY AS u (e, i)"
	out, outer, join := in, p.r.IntN(2) == 0, "CROSS JOIN "+array
	if p.note("UNNEST", true); p.note("outer UNNEST", outer) {
		join = "LEFT JOIN " + array + " ON TRUE"
	}
	out.sql, out.rows = selectSQL(mixSQL("id", "COALESCE(e * 10 + i, 0)"), in.sql+" AS x "+join), nil
	for _, row := range in.rows {
		found := [][]int64{nil, {71}, {51, 52, 13}, nil}[row.id%4]
		if found == nil && outer {
			found = []int64{0}
		}
		for i, with := range found {
			made := row
			made.id, made.place = mix(row.id, with), append(slices.Clip(row.place), i)
			out.rows = append(out.rows, made)
		}
	}
	return out
}

func (p *randomPlan) union(a, b relation) relation {
	out := relation{order: max(a.order, b.order, repeatable), bounded: a.bounded && b.bounded}
	if a.sql == "a" && b.sql == "b" || a.sql == "b" && b.sql == "a" || len(a.sql) == 1 && a.sql == b.sql {
		out.order = defined
	}
	if a.window != nil && b.window != nil && *a.window == *b.window {
		out.window = a.window
	}
	out.sql = fmt.Sprintf("(SELECT k, n, v, id FROM %s AS x UNION ALL SELECT k, n, v, id + 1 FROM %s AS x)", a.sql, b.sql)
	for i, in := range []relation{a, b} {
		for _, row := range in.rows {
			row.id, row.place = row.id+int64(i), append(slices.Clip(row.place), i)
			out.rows = append(out.rows, row)
		}
	}
	p.note("UNION ALL", true)
	return out
}

type grouping struct {
	kind, from string
	all        []factGroup
	out        relation
	// order is that of the rows in each group.
	order ordering
}

type factGroup struct {
	rows             []fact
	start, end, time int64
}

// groups cuts each key's rows into windows of some kind.
func (p *randomPlan) groups(in relation) (g grouping) {
	g.order, g.out = in.order, relation{order: repeatable, bounded: true}
	switch choice := p.r.IntN(3); {
	case choice == 0 && p.relies(in):
		size, slide := 1+p.r.IntN(6), 1+p.r.IntN(4)
		g.kind, g.from = "row windows", fmt.Sprintf("%s OVER (WINDOW %d ROWS, SLIDE %d ROWS)", in.sql, size, slide)
		for _, rows := range byKey(timely(in.rows)) {
			for n := slide; n <= len(rows); n += slide {
				last := rows[max(n-size, 0):n]
				g.all = append(g.all, factGroup{last, last[0].time, rows[n-1].time, rows[n-1].time})
			}
		}
	case choice == 1:
		gap := 1 + p.r.Int64N(25)
		g.kind, g.from = "sessions", fmt.Sprintf("%s OVER (SESSION %d MILLISECONDS)", in.sql, gap)
		for _, rows := range byKey(timely(in.rows)) {
			for len(rows) > 0 {
				n := 1
				for ; n < len(rows) && rows[n].time-rows[n-1].time <= gap; n++ {
					p.note("records exactly a gap apart", rows[n].time-rows[n-1].time == gap)
				}
				end := rows[n-1].time + gap
				g.all, rows = append(g.all, factGroup{rows[:n], rows[0].time, end, end - 1}), rows[n:]
			}
		}
	default:
		in = p.windowed(in, p.randomWindow())
		g.kind, g.from, g.order, g.out = "time windows", in.sql, in.order, relation{order: repeatable, window: in.window}
		for _, rows := range lotsOf(in.rows, windowAndKey) {
			g.all = append(g.all, factGroup{rows, rows[0].end - in.window.size, rows[0].end, rows[0].end - 1})
		}
	}
	p.note(g.kind, true)
	return g
}

// regroup aggregates groups into the usual columns.
func (p *randomPlan) regroup(g grouping) relation {
	out, value := g.out, "CAST(NULL AS "+p.valueType.name+")"
	if g.order == defined {
		value = "LAST(v)"
	}
	out.sql = fmt.Sprintf("(SELECT k, MIN(n) AS n, %s AS v, %s AS id FROM %s AS x GROUP BY k)", value, mixSQL("SUM(id)", "COUNT(*)"), g.from)
	for _, one := range g.all {
		made := fact{event: event{key: one.rows[0].key, time: one.time}, end: one.end, id: mix(sumIDs(one.rows), int64(len(one.rows)))}
		for _, row := range one.rows {
			if row.n != nil && (made.n == nil || *row.n < *made.n) {
				made.n = row.n
			}
			if g.order == defined {
				made.v = cmp.Or(row.v, made.v)
			}
		}
		out.rows = append(out.rows, made)
	}
	return out
}

// rank gives each window's rows: all of them, or the first by ORDER BY and LIMIT, or by QUALIFY.
func (p *randomPlan) rank(in relation) relation {
	in = p.windowed(in, p.randomWindow())
	out := relation{order: max(in.order, repeatable), window: in.window}
	kind, limit, sign, by := oneOf(p.r, "ORDER BY", "LIMIT", "ROW_NUMBER", "RANK", "DENSE_RANK"), 1+p.r.Int64N(3), oneOf(p.r, 1, -1), "ORDER BY n"
	if sign < 0 {
		by += " DESC"
	}
	byID := (kind == "LIMIT" || kind == "ROW_NUMBER") && !p.relies(in)
	if byID {
		by += ", x.id"
	}
	compare := func(a, b fact) int {
		if c := sign * cmp.Compare(*cmp.Or(a.n, new(int64(99))), *cmp.Or(b.n, new(int64(99)))); c != 0 || !byID {
			return c
		}
		return cmp.Compare(a.id, b.id)
	}
	lot, numbered := func(row fact) string { return fmt.Sprint(row.end) }, false
	switch p.note(kind, true); kind {
	case "ORDER BY":
		out.sql, limit = selectSQL("id", in.sql+" AS x "+by), mostModelRows*100
	case "LIMIT":
		out.sql = selectSQL("id", fmt.Sprint(in.sql, " AS x ", by, " LIMIT ", limit))
	default:
		if numbered = true; p.r.IntN(2) == 0 {
			lot, by = windowAndKey, "PARTITION BY k "+by
		}
		number := fmt.Sprintf("%s() OVER (%s)", kind, by)
		out.sql = selectSQL(mixSQL("x.id", number), fmt.Sprint(in.sql, " AS x QUALIFY ", number, " <= ", limit))
	}
	for _, rows := range lotsOf(in.rows, lot) {
		slices.SortStableFunc(rows, compare)
		var number int64
		for i, row := range rows {
			tied := i > 0 && compare(rows[i-1], row) == 0
			switch p.note("tie at the limit", tied && number == limit); {
			case tied && (kind == "RANK" || kind == "DENSE_RANK"):
			case kind == "RANK":
				number = int64(i + 1)
			default:
				number++
			}
			if row.time = row.end - 1; numbered {
				row.id = mix(row.id, number)
			}
			if number <= limit {
				out.rows = append(out.rows, row)
			}
		}
	}
	return out
}

type framing struct {
	over   string
	rows   []fact
	frames [][]fact
}

// frames gives each row the rows of its key that a trailing frame holds.
func (p *randomPlan) frames(in relation) (f framing) {
	back, byRows := p.r.IntN(5), p.r.IntN(2) == 0 && p.relies(in)
	frame := fmt.Sprint("ROWS BETWEEN ", back)
	if p.note("ROWS frame", byRows); p.note("RANGE frame", !byRows) {
		back *= 6
		frame = "RANGE BETWEEN " + millisSQL(int64(back))
	}
	f.over = "OVER (PARTITION BY k ORDER BY _time " + frame + " PRECEDING AND CURRENT ROW)"
	for _, rows := range byKey(timely(in.rows)) {
		for i, row := range rows {
			held := rows[max(i-back, 0) : i+1]
			if p.note("tie in time", i > 0 && rows[i-1].time == row.time); !byRows {
				held = slices.DeleteFunc(slices.Clone(rows), func(other fact) bool { return other.time > row.time || other.time < row.time-int64(back) })
			}
			f.rows, f.frames = append(f.rows, row), append(f.frames, held)
		}
	}
	return f
}

func (p *randomPlan) perRecord(in relation) relation {
	out := relation{order: in.order, window: in.window}
	switch choice := p.r.IntN(3); {
	case p.note("LAG", choice == 0 && p.relies(in)):
		back := 1 + p.r.IntN(3)
		over := " OVER (PARTITION BY k ORDER BY _time)"
		out.sql = fmt.Sprintf("(SELECT k, n, LAG(v)%s AS v, %s AS id FROM %s AS x)", over, mixSQL("id", fmt.Sprintf("LAG(id, %d, 9)%s", back, over)), in.sql)
		for _, rows := range byKey(timely(in.rows)) {
			for i, row := range rows {
				if row.v, row.id = nil, mix(row.id, 9); i >= back {
					row.id = mix(rows[i].id, rows[i-back].id)
				}
				if i > 0 {
					row.v = rows[i-1].v
				}
				out.rows = append(out.rows, row)
			}
		}
	case p.note("duplicates dropped", choice == 1 && in.window == nil && p.relies(in)):
		out.sql = selectSQL("id", in.sql+" AS x QUALIFY ROW_NUMBER() OVER (PARTITION BY k, n ORDER BY _time) = 1")
		for _, rows := range lotsOf(timely(in.rows), func(row fact) string { return keyText(row) + " " + formatInt(row.n) }) {
			out.rows = append(out.rows, rows[0])
		}
	default:
		f := p.frames(in)
		out.sql = selectSQL(mixSQL("id", fmt.Sprintf("SUM(id) %s + MAX(id) %[1]s", f.over)), in.sql+" AS x")
		for i, row := range f.rows {
			row.id = mix(row.id, sumIDs(f.frames[i])+slices.MaxFunc(f.frames[i], func(a, b fact) int { return cmp.Compare(a.id, b.id) }).id)
			out.rows = append(out.rows, row)
		}
	}
	return out
}
