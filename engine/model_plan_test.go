package engine

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/record"
)

// This file makes random trees of operators, as SQL and as naive results, side by side. Every
// relation has the columns k, n, v and id. An operator mixes what it finds into id, so a mistake
// anywhere shows at the top.

const (
	idModulus = 1_000_000_007
	// mostModelRows keeps joins of joins quick.
	mostModelRows = 2500
	noWatermark   = math.MinInt64
)

// fact is a row of a relation.
type fact struct {
	event
	id int64
	// end is that of its window, if the relation has one.
	end int64
	// place orders rows of one time, if the relation's order is defined.
	place []int
	// from is its record, until it has been through state.
	from *origin
}

// origin is a record as one query sees it.
type origin struct {
	flaw           string
	watermark      int64
	passed, missed bool
}

// ordering is how much can be said of the order of a relation's rows of one time.
type ordering int

const (
	defined    ordering = iota // by topic, partition and offset
	repeatable                 // the same in every run
	arbitrary                  // they have been through a topic whose partitions are the writer's choice
)

type relation struct {
	sql    string
	rows   []fact
	order  ordering
	window *windowing
	// bounded means that its rows have the bounds of sessions or of windows of rows.
	bounded bool
	joined  bool
}

// randomPlan is a random script of several operators, its input, and what it must give.
type randomPlan struct {
	r                  *rand.Rand
	onFiles            bool
	keyType, valueType *modelType
	partitions         map[string]int
	lateness           map[string]int64
	input              []planRecord
	settings           string

	statements []string
	// origins are by query and then by stream. query is the one being made.
	origins map[string]map[string][]*origin
	query   string
	want    []string
	// total means that rows of out replace one another.
	total bool
	// loose means that the rows depend on an order that is only repeatable, and so are checked against another run.
	loose, tooLarge bool
	features        map[string]bool
}

type planRecord struct {
	fact
	topic string
}

func newPlan(seed uint64, onFiles bool, records int) *randomPlan {
	for r := rand.New(rand.NewPCG(seed, 3)); ; {
		p := &randomPlan{r: r, onFiles: onFiles, origins: map[string]map[string][]*origin{}, query: "out", features: map[string]bool{}}
		p.keyType, p.valueType = oneOf(r, modelTypes...), modelTypes[seed%uint64(len(modelTypes))]
		p.settings = fmt.Sprintf("SET batch_size = %d; SET shards = %d; SET checkpoint_interval = '%dms';",
			oneOf(r, 1+records/40, records/3, 1000000), 1+r.IntN(5), 1+r.IntN(300))
		p.makeInput(records)
		if p.finish(p.relation(oneOf(r, 0, 1, 1, 2, 2, 3, 3))); !p.tooLarge && len(p.want) > 0 {
			p.input = slices.DeleteFunc(p.input, func(x planRecord) bool { return !p.reads(x.topic) })
			return p
		}
	}
}

func (p *randomPlan) note(feature string, happened bool) bool {
	p.features[feature] = p.features[feature] || happened
	return happened
}

func (p *randomPlan) reads(topic string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(p.origins)), func(streams map[string][]*origin) bool { return streams[topic] != nil })
}

// makeInput fills the streams a and b, and the tables latest and versions. The first is whole before
// any query starts, and the second is never out of order by more than its lateness.
func (p *randomPlan) makeInput(records int) {
	r := p.r
	p.partitions, p.lateness = map[string]int{}, map[string]int64{}
	for _, topic := range []string{"a", "b", "latest", "versions"} {
		if p.partitions[topic], p.lateness[topic] = 1+r.IntN(3), r.Int64N(20); p.onFiles {
			p.partitions[topic] = 1
		}
	}
	keys := p.keyType.randomKeys(r)
	keys = keys[:min(len(keys), 2+r.IntN(12))]
	now, newest, floor := oneOf[int64](r, -200, base), map[string]int64{}, map[string]int64{}
	for i := range records {
		if now += r.Int64N(3); r.IntN(100) == 0 {
			now += r.Int64N(2000)
		}
		x := planRecord{topic: oneOf(r, "a", "a", "a", "b", "b", "b", "versions")}
		if i < 20 {
			x.topic = "latest"
		}
		x.id = r.Int64N(idModulus)
		x.event = event{partition: r.IntN(p.partitions[x.topic]), time: now - r.Int64N(1+p.lateness[x.topic]), key: oneOf(r, keys...), n: new(r.Int64N(6) - 1), v: oneOf(r, p.valueType.values...)}
		switch choice := r.IntN(40); {
		case choice < 3:
			x.n = nil
		case choice < 6:
			x.v = nil
		case choice == 6:
			x.flaw = "malformed"
		case choice == 7 && !p.onFiles, choice < 13 && !p.onFiles && x.isTable():
			x.flaw = "tombstone"
		case x.isTable():
		case choice == 13:
			x.flaw, x.time = "future", 9_000_000_000_000
		case choice < 17:
			x.key = nil
		case choice < 21:
			x.time -= r.Int64N(60)
		}
		if x.isTable() {
			x.partition = record.Partition([]byte(x.key.out), p.partitions[x.topic])
			// Nothing is out of order across a deletion.
			row := x.topic + x.key.out
			if at, deleted := floor[row]; deleted {
				x.time = max(x.time, at)
			}
			if at, known := newest[row]; known && x.flaw == "tombstone" {
				x.time = max(x.time, at)
			} else if !known || x.time > at {
				newest[row] = x.time
			}
			if x.flaw == "tombstone" {
				floor[row], newest[row] = x.time, x.time
			}
		}
		p.input = append(p.input, x)
	}
}

func (x planRecord) isTable() bool { return x.topic == "latest" || x.topic == "versions" }

func (x planRecord) delivery() delivery {
	d := delivery{topic: x.topic, partition: x.partition, value: x.value()}
	if d.value != nil {
		d.value = fmt.Appendf(nil, `{"id":%d,%s`, x.id, d.value[1:])
	}
	if x.isTable() {
		d.key = []byte(x.key.out)
	}
	if x.topic == "versions" && x.flaw == "tombstone" {
		d.headers = record.AppendHeaders(nil, nil, strconv.AppendInt(nil, x.time, 10), nil)
	}
	return d
}

func (p *randomPlan) script() string {
	columns := fmt.Sprintf("k %s, n BIGINT, v %s, id BIGINT, ts TIMESTAMP", p.keyType.name, p.valueType.name)
	script := p.settings + " SET idle = 'off';\n"
	for _, topic := range slices.Sorted(maps.Keys(p.partitions)) {
		switch options := fmt.Sprintf("WITH (timestamp = 'ts', lateness = '%dms')", p.lateness[topic]); {
		case !p.reads(topic):
		case topic == "latest":
			script += fmt.Sprintf("CREATE TABLE latest (%s, PRIMARY KEY (k));\n", columns)
		case topic == "versions":
			script += fmt.Sprintf("CREATE TABLE versions (%s, PRIMARY KEY (k)) %s;\n", columns, options)
		default:
			script += fmt.Sprintf("CREATE STREAM %s (%s) %s;\n", topic, columns, options)
		}
	}
	return script + strings.Join(p.statements, ";\n")
}

// read gives the query being made an origin for each of a stream's records, the first time that it names the stream.
func (p *randomPlan) read(stream string, of func() []*origin) []*origin {
	if p.origins[p.query] == nil {
		p.origins[p.query] = map[string][]*origin{}
	}
	if p.origins[p.query][stream] == nil {
		p.origins[p.query][stream] = append([]*origin{}, of()...)
	}
	return p.origins[p.query][stream]
}

func (p *randomPlan) records(topic string) []planRecord {
	return slices.DeleteFunc(slices.Clone(p.input), func(x planRecord) bool { return x.topic != topic })
}

func (p *randomPlan) scan(topic string) relation {
	records := p.records(topic)
	origins := p.read(topic, func() (all []*origin) {
		greatest := map[int]int64{}
		for _, x := range records {
			o := &origin{flaw: x.flaw, watermark: noWatermark, passed: x.isTable()}
			before, begun := greatest[x.partition]
			if all = append(all, o); begun {
				o.watermark = before - p.lateness[topic]
			}
			if x.flaw == "" && (!begun || x.time > before) {
				greatest[x.partition] = x.time
			}
		}
		return all
	})
	out := relation{sql: topic}
	for offset, x := range records {
		if x.from, x.place = origins[offset], []int{int(topic[0]), x.partition, offset}; x.flaw == "" {
			out.rows = append(out.rows, x.fact)
		}
	}
	return out
}

// chain writes a relation to a stream, in a query of its own.
func (p *randomPlan) chain(depth int) relation {
	reader, name := p.query, fmt.Sprint("mid", p.r.Uint32())
	p.query = name
	in := p.relation(depth)
	p.query, p.statements = reader, append(p.statements, fmt.Sprintf("INSERT INTO %s SELECT k, n, v, id FROM %s AS x", name, in.sql))
	out := relation{sql: name, order: arbitrary}
	p.read(name, func() (all []*origin) {
		for _, row := range in.rows {
			o := &origin{watermark: noWatermark}
			if row.from != nil {
				o.watermark, row.from.passed = row.from.watermark, true
			}
			row.from = o
			all, out.rows = append(all, o), append(out.rows, row)
		}
		return all
	})
	p.note("chain", true)
	return out
}

// relation makes a tree of about the given height.
func (p *randomPlan) relation(depth int) (out relation) {
	if depth <= 0 || p.tooLarge {
		return p.scan(oneOf(p.r, "a", "b"))
	}
	below := func() relation { return p.relation(depth - 1) }
	beside := func() relation { return p.relation(p.r.IntN(depth)) }
	switch p.r.IntN(15) {
	case 0:
		out = p.filter(below())
	case 1:
		out = p.unnest(below())
	case 2:
		out = p.union(below(), beside())
	case 3:
		out = p.lookUp(below())
	case 4:
		out = p.lookUpAsOf(below())
	case 5, 6:
		out = p.regroup(p.groups(below()))
	case 7, 8:
		out = p.rank(below())
	case 9:
		out = p.perRecord(below())
	case 10:
		out = p.windowJoin(below(), beside())
	case 11, 12:
		out = p.intervalJoin(beside(), below())
	default:
		out = p.chain(depth - p.r.IntN(2))
	}
	if len(out.rows) > mostModelRows || len(p.statements) > 2 {
		p.tooLarge, out.rows = true, nil
	}
	return out
}

// finish makes the last query, which has the aggregates of every kind and type.
func (p *randomPlan) finish(in relation) {
	var text string
	switch choice := p.r.IntN(12); {
	case choice > 7:
		g := p.groups(in)
		measures := p.measures(g.order)
		text = fmt.Sprintf("SELECT k, window_start AS since, window_end AS until, SUM(id) AS id%s FROM %s AS x GROUP BY k", measuresSQL(measures, ""), g.from)
		for _, one := range g.all {
			p.wants(`"k":%s,"since":"%s","until":"%s","id":%d%s`, keyText(one.rows[0]), formatMillis(one.start), formatMillis(one.end), sumIDs(one.rows), p.answers(measures, one.rows))
		}
		p.noteMeasures(g.kind, measures)
	case choice < 2:
		f, measures := p.frames(in), p.measures(in.order)
		text = fmt.Sprintf("SELECT id, _time AS t%s FROM %s AS x", measuresSQL(measures, " "+f.over), in.sql)
		for i, row := range f.rows {
			p.wants(`"id":%d,"t":"%s"%s`, row.id, formatMillis(row.time), p.answers(measures, f.frames[i]))
		}
		p.noteMeasures("frames", measures)
	case p.note("windowed rows", choice == 2):
		in = p.windowed(in, p.randomWindow())
		text = fmt.Sprintf("SELECT v, id, window_end FROM %s AS x", in.sql)
		for _, row := range in.rows {
			p.wants(`"v":%s,"id":%d,"window_end":"%s"`, cmp.Or(row.v, null).out, row.id, formatMillis(row.end))
		}
	case choice == 3 && in.window == nil && !in.bounded && !p.onFiles:
		text, p.total = fmt.Sprintf("SELECT k, SUM(id) AS id FROM %s AS x GROUP BY k", in.sql), p.note("running total", true)
		for _, rows := range byKey(useAll(in.rows)) {
			p.wants(`"k":%s,"id":%d`, keyText(rows[0]), sumIDs(rows))
		}
	case p.note("DISTINCT", choice == 4 && in.window == nil && !in.bounded):
		text = fmt.Sprintf("SELECT DISTINCT k, n FROM %s AS x", in.sql)
		for _, row := range useAll(in.rows) {
			p.wants(`"k":%s,"n":%s`, keyText(row), formatInt(row.n))
		}
		p.want = slices.Compact(slices.Sorted(slices.Values(p.want)))
	default:
		text = fmt.Sprintf("SELECT k, n, v, id, _time AS t FROM %s AS x", in.sql)
		for _, row := range useAll(in.rows) {
			p.wants(`"k":%s,"n":%s,"v":%s,"id":%d,"t":"%s"`, keyText(row), formatInt(row.n), cmp.Or(row.v, null).out, row.id, formatMillis(row.time))
			p.note("carried "+p.valueType.name, row.from == nil)
		}
	}
	p.note("key "+p.keyType.name, true)
	p.statements = append(p.statements, "INSERT INTO out "+text)
	slices.Sort(p.want)
}

func (p *randomPlan) wants(format string, args ...any) {
	p.want = append(p.want, "{"+fmt.Sprintf(format, args...)+"}")
}

func (p *randomPlan) measures(order ordering) (chosen []measure) {
	for _, i := range p.r.Perm(len(measures)) {
		m := measures[i]
		ordered := slices.ContainsFunc([]string{"_BY", "FIRST", "LAST", "ARRAY"}, func(part string) bool { return strings.Contains(m.sql, part) })
		if m.takes(p.valueType) && len(chosen) < 12 && (!ordered || order == defined) {
			chosen = append(chosen, m)
		}
	}
	return chosen
}

// noteMeasures leaves time windows to the model of one query.
func (p *randomPlan) noteMeasures(kind string, measures []measure) {
	for _, m := range measures {
		p.note(m.sql, kind != "time windows")
	}
}

func measuresSQL(measures []measure, over string) (text string) {
	for i, m := range measures {
		if text += ", " + m.sql; i == 0 {
			text += " FILTER (WHERE n > 0)"
		}
		text += fmt.Sprint(over, " AS m", i)
	}
	return text
}

func (p *randomPlan) answers(measures []measure, rows []fact) (text string) {
	var events []*event
	for i := range rows {
		events = append(events, &rows[i].event)
	}
	for i, m := range measures {
		text += fmt.Sprintf(`,"m%d":%s`, i, m.of(p.valueType, events, i == 0))
	}
	return text
}

// counts says what becomes of a query's records.
func (p *randomPlan) counts(query string) (n Counts) {
	for _, o := range slices.Concat(slices.Collect(maps.Values(p.origins[query]))...) {
		switch n.Read++; {
		case o.flaw != "":
			*map[string]*int64{"malformed": &n.Malformed, "future": &n.Future, "tombstone": &n.Tombstone}[o.flaw]++
		case p.note("partly late", o.passed && o.missed):
			n.Used, n.PartlyLate = n.Used+1, n.PartlyLate+1
		case o.passed:
			n.Used++
		case p.note("late", o.missed):
			n.Late++
		default:
			n.Filtered++
		}
	}
	return n
}

// miscounts describes the queries whose counts are wrong.
func (p *randomPlan) miscounts(statuses []Status) (text string) {
	for _, s := range statuses {
		got, want := s.Records, p.counts(s.Query)
		if got.Rows = 0; got != want && !p.loose || got.Read != got.Used+got.Filtered+got.Late+got.Malformed+got.Future+got.Error+got.Tombstone {
			text += fmt.Sprintf("query %s has the counts %+v, want %+v\n", s.Query, got, want)
		}
	}
	return text
}
