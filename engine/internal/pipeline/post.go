package pipeline

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/state"
	"github.com/weir/weir/window"
)

const (
	// A parcel is closed at parcelBytes. One row can take it further, up to MaxParcelBytes.
	parcelBytes    = 64 << 10
	MaxParcelBytes = 7 << 20
	// frameHead is the step, the side, whether the rows are combined, their count and their size.
	frameHead = 1 + 1 + 1 + 4 + 4

	// A combiner is emptied at this many rows or groups.
	mostCombinedRows   = 1 << 18
	MostCombinedGroups = 1 << 13
	// It is judged once it has had trialRows, and if it has not halved them, it sits out restRows.
	trialRows = 1 << 11
	restRows  = 1 << 18
)

// post gathers the rows for one shard that another server owns.
type post struct {
	open    []byte
	parcels [][]byte
	// combiners are by step.
	combiners map[*step]*combiner
}

type combiner struct {
	*window.Combiner
	// What it has taken and given since it was last judged, and how many rows are still to pass it by.
	rows, groups, resting int
}

// Combines reports whether an operation's rows can be combined before they are shuffled.
func Combines(q *sql.Query, n *sql.Node) bool {
	if n.Op != sql.Aggregate {
		return false
	}
	grows := func(c aggregator.Call) bool {
		return c.Func == aggregator.ArrayAgg || c.Func == aggregator.ArrayAggDistinct
	}
	w := n.Inputs[0].Window
	return !slices.ContainsFunc(n.Aggregation.Calls, grows) &&
		(w == nil && q.Settings.StateTTL == 0 || w != nil && w.Gap == 0 && !w.Rows && w.Fill == 0)
}

func (p *Pipeline) wireOf(s *step, side int) window.Wire {
	in := s.node.Inputs[side]
	w := window.Wire{Args: typesOf(in.Args), Carried: typesOf(in.Carried), Order: len(in.Order) > 0}
	w.Now = s.totals != nil && p.query.Settings.StateTTL > 0
	w.Times, w.Reach = w.Now || s.timed != nil, s.windows != nil && s.spec.Fill > 0
	w.Windows = in.Window != nil && in.Window.Gap == 0 && !in.Window.Rows
	return w
}

// send takes a port's rows for the post's shard.
func (o *post) send(p *port, rows []int32) {
	if c := o.combiner(p.step); c != nil && c.resting <= 0 {
		c.Add(&p.input, rows)
		if rows, groups := c.Size(); rows >= mostCombinedRows || groups >= MostCombinedGroups {
			o.empty(p.step, c)
		}
		return
	} else if c != nil {
		c.resting -= len(rows)
	}
	for wire := &p.step.wires[p.input.Side]; len(rows) > 0; {
		rows = rows[o.frame(p.step, p.input.Side, false, func(dst []byte) ([]byte, int) { return wire.Append(dst, &p.input, rows, parcelBytes) }):]
	}
}

func (o *post) combiner(s *step) *combiner {
	if s.combines && o.combiners[s] == nil {
		if o.combiners == nil {
			o.combiners = map[*step]*combiner{}
		}
		o.combiners[s] = &combiner{Combiner: window.NewCombiner(s.config.Calls, s.windows != nil)}
	}
	return o.combiners[s]
}

func (o *post) empty(s *step, c *combiner) {
	rows, groups := c.Size()
	for more := groups > 0; more; {
		more = o.frame(s, 0, true, func(dst []byte) ([]byte, int) { return c.Append(dst, parcelBytes) }) > 0
	}
	if c.rows, c.groups = c.rows+rows, c.groups+groups; c.rows >= trialRows {
		if 2*c.groups > c.rows {
			c.resting = restRows
		}
		c.rows, c.groups = 0, 0
	}
}

// frame adds what write gives to the open parcel, and returns how many rows that is.
func (o *post) frame(s *step, side int, combined bool, write func(dst []byte) ([]byte, int)) (rows int) {
	start := len(o.open)
	if o.open, rows = write(append(o.open, make([]byte, frameHead)...)); rows == 0 {
		o.open = o.open[:start]
		return 0
	}
	head := o.open[start:]
	if head[0], head[1] = byte(s.number), byte(side); combined {
		head[2] = 1
	}
	binary.BigEndian.PutUint32(head[3:], uint32(rows))
	binary.BigEndian.PutUint32(head[7:], uint32(len(head)-frameHead))
	if len(o.open) > MaxParcelBytes {
		panic(window.Limit(fmt.Sprintf("a row has more than the %d MB that can go to another server, and needs topology = 'single'", MaxParcelBytes>>20)))
	} else if len(o.open) >= parcelBytes {
		o.seal()
	}
	return rows
}

func (o *post) seal() {
	if len(o.open) > 0 {
		o.parcels, o.open = append(o.parcels, state.Seal(nil, o.open)), o.open[:0]
	}
}

// Post gives the parcels that are full, or all that there is for other servers. Each is the value of a record with no key.
func (p *Pipeline) Post(all bool, send func(shard int, parcel []byte)) {
	posts := p.sharing.posts
	if all {
		held := 0
		for shard := range posts {
			for _, c := range posts[shard].combiners {
				_, groups := c.Size()
				held += groups
			}
		}
		p.each(len(posts), held, func(shard int) {
			for _, s := range p.steps {
				if c := posts[shard].combiners[s]; c != nil {
					posts[shard].empty(s, c)
				}
			}
			posts[shard].seal()
		})
	}
	for shard := range posts {
		for _, parcel := range posts[shard].parcels {
			send(shard, parcel)
		}
		posts[shard].parcels = nil
	}
}

// inbox is one shard's room for what other servers have sent.
type inbox struct {
	list   record.List
	inputs map[side]*window.Input
	all    []int32
}

// Delivery is a run of the records that have been sent to one shard.
type Delivery struct {
	Shard   int
	Records record.Source
	// Receive sets these: the count of rows, and the keys and values of the records that are no parcels, valid until its next call.
	Rows   int
	Others [][2][]byte
	err    error
}

// Receive adds the rows of deliveries, at most one for each shard.
func (p *Pipeline) Receive(deliveries []Delivery) error {
	p.each(len(deliveries), p.lastReceipt, func(i int) {
		d := &deliveries[i]
		in := &p.sharing.inboxes[d.Shard]
		in.list.Reset()
		d.err = d.Records.Unpack(&in.list)
		for _, r := range in.list.Records {
			if r.Key != record.Null {
				d.Others = append(d.Others, [2][]byte{in.list.Bytes(r.Key), in.list.Bytes(r.Value)})
			} else if d.err == nil {
				if d.err = p.unpack(d, in, in.list.Bytes(r.Value)); d.err != nil {
					d.err = fmt.Errorf("offset %d: %w", r.Offset, d.err)
				}
			}
		}
	})
	p.lastReceipt = 0
	for _, d := range deliveries {
		if p.lastReceipt += d.Rows; d.err != nil {
			return fmt.Errorf("partition %d, %w", d.Shard, d.err)
		}
	}
	return nil
}

var errParcel = fmt.Errorf("%w: the record is no parcel of this query", state.ErrDamaged)

func (p *Pipeline) unpack(d *Delivery, box *inbox, sealed []byte) error {
	parcel, err := state.Unseal(nil, sealed)
	for err == nil && len(parcel) > 0 {
		if len(parcel) < frameHead || int(parcel[0]) >= len(p.steps) {
			return errParcel
		}
		s, index, combined := p.steps[parcel[0]], int(parcel[1]), parcel[2] == 1
		n, size := int(binary.BigEndian.Uint32(parcel[3:])), int(binary.BigEndian.Uint32(parcel[7:]))
		if parcel = parcel[frameHead:]; index >= len(s.wires) || size > len(parcel) || combined && s.node.Op != sql.Aggregate {
			return errParcel
		}
		if box.inputs == nil {
			box.inputs = map[side]*window.Input{}
		}
		in := box.inputs[side{s.node, index}]
		if in == nil {
			in = &window.Input{Side: index}
			box.inputs[side{s.node, index}] = in
		}
		if err = s.wires[index].Read(parcel[:size], n, combined, in); err == nil {
			rows := everyRow(&box.all, n)
			s.expect(d.Shard, in, rows)
			s.operators[d.Shard].Add(in, rows)
		}
		parcel, d.Rows = parcel[size:], d.Rows+n
	}
	return err
}
