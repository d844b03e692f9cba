package pipeline

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weir/weir/state"
	"github.com/weir/weir/window"
)

const (
	// leastRoom and mostRoom bound the memory that one call of an operator may take.
	leastRoom = 1 << 10
	mostRoom  = 16 << 20
)

// tenant is one shard of a step, or a table, as a user of memory.
type tenant struct {
	window.Spiller
	colds []*state.Cold
	bytes int
	// floor is what it could not get below when it was last asked.
	floor int
}

func (p *Pipeline) newColds() (colds []*state.Cold) {
	for shard := range p.Shards {
		var store state.BlockStore
		if p.Blocks != nil {
			store = p.Blocks(shard, byte(len(p.steps)))
		}
		colds = append(colds, p.newCold(store))
	}
	return colds
}

func (p *Pipeline) addTenants(s *step) {
	if spiller, ok := any(s.table).(window.Spiller); ok && s.table != nil {
		p.tenants = append(p.tenants, &tenant{Spiller: spiller, colds: s.colds})
	}
	for shard, o := range s.operators {
		if spiller, ok := o.(window.Spiller); ok {
			p.tenants = append(p.tenants, &tenant{Spiller: spiller, colds: s.colds[shard : shard+1]})
		}
	}
}

// spilled reports whether any of the step's state is out of memory.
func (s *step) spilled() bool {
	return slices.ContainsFunc(s.colds, func(c *state.Cold) bool { return c.Usage().Stored > 0 })
}

// expect tells a shard of the rows that it is about to be given. The port may be nil.
func (p *port) expect(shard int) {
	if p != nil && p.step.table == nil {
		p.step.expect(shard, &p.input, p.input.ByShard[shard])
	}
}

func (s *step) expect(shard int, in *window.Input, rows []int32) {
	if len(rows) == 0 || s.colds[shard].Usage().Stored == 0 {
		return
	}
	if spiller, ok := s.operators[shard].(window.Spiller); ok {
		spiller.Expect(in, rows)
	}
}

// Usage is where a query's state is.
type Usage struct {
	state.Usage
	// Held is the memory of the operators.
	Held int
}

// Needs is the allowance within which the state that is in memory could stay there. A quarter of
// an allowance is for what is on its way to the changelog and the disk.
func (u Usage) Needs() int { return (u.Held + u.Memory) / 3 * 4 }

// Usage is cheap.
func (p *Pipeline) Usage() (u Usage) {
	for _, t := range p.tenants {
		t.bytes = t.Bytes()
		u.Held += t.bytes
		for _, c := range t.colds {
			u.Add(c.Usage())
		}
	}
	return u
}

// Relieve moves some state out of memory if there is more than an allowance permits, and looks after
// what is out already. It follows Usage, and reports whether both should be called again. Its blocks stay in memory until they are saved.
func (p *Pipeline) Relieve(u Usage, allowance int) (more bool) {
	p.pieces.allowance = allowance
	excess := u.Held - max(allowance/4*3-u.Memory, allowance/4)
	if excess <= 0 && u.Stored == 0 {
		return false
	}
	p.Allow(allowance)
	chosen := p.chosen[:0]
	if excess > 0 {
		chosen = slices.DeleteFunc(append(chosen, p.tenants...), func(t *tenant) bool { return t.bytes <= t.floor+t.floor/4 })
		slices.SortStableFunc(chosen, func(a, b *tenant) int { return cmp.Compare(b.bytes, a.bytes) })
		// The largest few, so that little is in two places at once, and none gives up what is nothing beside the others'.
		n := 0
		for ; n < min(len(chosen), p.Threads) && chosen[n].bytes >= chosen[0].bytes/2 && chosen[n].bytes >= excess/len(p.tenants)/4; n++ {
		}
		chosen = chosen[:n]
	}
	p.each(len(chosen), len(chosen)*parallelRows, func(i int) {
		t := chosen[i]
		t.Shrink(t.bytes / 2)
		if t.floor = t.Bytes(); t.floor <= t.bytes/4*3 {
			t.floor = 0
		}
		for _, c := range t.colds {
			c.Tidy()
		}
	})
	if p.chosen = chosen; len(chosen) > 0 {
		return true
	}
	return p.tidy(allowance / 16)
}

// tidy takes the tenants in turn, until about some bytes have been written.
func (p *Pipeline) tidy(budget int) (more bool) {
	due := p.chosen[:0]
	for range p.tenants {
		p.tidied = (p.tidied + 1) % len(p.tenants)
		t := p.tenants[p.tidied]
		owed := 0
		for _, c := range t.colds {
			owed += c.Owed()
		}
		if owed > 0 {
			if due, budget = append(due, t), budget-owed; budget <= 0 && len(due) >= p.Threads {
				more = true
				break
			}
		}
	}
	owes := make([]bool, len(due))
	p.each(len(due), len(due)*parallelRows/4, func(i int) {
		for _, c := range due[i].colds {
			owes[i] = c.Tidy() || owes[i]
		}
	})
	p.chosen = due
	return more && slices.Contains(owes, true)
}

// Allow gives each operator its room.
func (p *Pipeline) Allow(allowance int) {
	for _, s := range p.steps {
		for _, c := range s.colds {
			c.Room = min(max(allowance/4/p.Shards, leastRoom), mostRoom)
		}
	}
}

// SaveCold is Save for what is stored nowhere but on the way to a scratch disk: all that has been
// spilled, or in a pipeline that is shared, what its tables have.
func (p *Pipeline) SaveCold(journals []*state.Journal) {
	p.saveCold(journals, func(s *step) bool { return p.sharing == nil || s.table != nil })
}

func (p *Pipeline) saveCold(journals []*state.Journal, wanted func(*step) bool) {
	p.each(p.Shards, p.Usage().Unsaved>>8, func(shard int) {
		w := stepWriter{to: journals[shard], key: make([]byte, 1, 32)}
		for i, s := range p.steps {
			if w.key[0] = byte(i); wanted(s) {
				s.colds[shard].Save(&w)
			}
		}
	})
}

// Loaded follows the last Load.
func (p *Pipeline) Loaded() error {
	for i, s := range p.steps {
		for shard, c := range s.colds {
			if err := c.Loaded(); err != nil {
				return placed(shard, i, err)
			}
		}
		for shard, o := range s.operators {
			if err := loaded(o); err != nil {
				return placed(shard, i, err)
			}
		}
	}
	return nil
}

func placed(shard, step int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("shard %d, operator %d: %w", shard, step, err)
}

// VerifySpills reads every spilled block, and tells of those that cannot be read.
func (p *Pipeline) VerifySpills(flawed func(shard, step int, flaw error)) {
	for i, s := range p.steps {
		for shard, c := range s.colds {
			for _, flaw := range c.Verify() {
				flawed(shard, i, flaw)
			}
		}
	}
}
