package pipeline

import (
	"cmp"
	"fmt"

	"github.com/weir/weir/state"
	"github.com/weir/weir/window"
)

// Shard is one shard's state in every step, before it is part of a pipeline. It can be loaded beside
// a pipeline that is running.
type Shard struct {
	number int
	parts  []part // by step; a table's is empty
}

// part is one shard of one step.
type part struct {
	operator window.Operator
	cold     *state.Cold
	matcher  *matcher // may be nil
}

// NewShard returns an empty one. blocks may be nil if it is to stay so.
func (p *Pipeline) NewShard(number int, blocks func(step byte) state.BlockStore) *Shard {
	shard := &Shard{number: number, parts: make([]part, len(p.steps))}
	for i, s := range p.steps {
		if s.table != nil {
			continue
		}
		var store state.BlockStore
		if blocks != nil {
			store = blocks(byte(i))
		}
		shard.parts[i] = p.newPart(s, p.newCold(store))
	}
	return shard
}

func (p *Pipeline) newCold(store state.BlockStore) *state.Cold {
	cold := state.NewCold(store)
	cold.BlockBytes = cmp.Or(p.BlockBytes, cold.BlockBytes)
	return cold
}

// Load is Pipeline.Load.
func (s *Shard) Load(key, value []byte) error {
	if len(key) < 2 || int(key[0]) >= len(s.parts) || s.parts[key[0]].operator == nil {
		return fmt.Errorf("%w: unknown key %x", state.ErrDamaged, key)
	} else if state.IsCold(key[1:]) {
		return s.parts[key[0]].cold.Load(key[1:], value)
	}
	return s.parts[key[0]].operator.Load(key[1:], value)
}

// Loaded follows the last Load.
func (s *Shard) Loaded() error {
	for _, part := range s.parts {
		if part.cold == nil {
			continue
		} else if err := cmp.Or(part.cold.Loaded(), loaded(part.operator)); err != nil {
			return err
		}
	}
	return nil
}

// loaded is for operators whose entries make sense only together.
func loaded(o window.Operator) error {
	if loader, ok := o.(interface{ Loaded() error }); ok {
		return loader.Loaded()
	}
	return nil
}

// Install puts a shard in place of the one of its number, and has it computed here if it is owned. Everything must have been saved.
func (p *Pipeline) Install(shard *Shard, owned bool) {
	p.sharing.owned[shard.number], p.tenants = owned, nil
	for i, s := range p.steps {
		if s.table == nil {
			s.set(shard.number, shard.parts[i])
		}
		p.addTenants(s)
	}
}

// set gives the step a shard's operator. The first time, shards come in order.
func (s *step) set(shard int, part part) {
	put(&s.operators, shard, part.operator)
	put(&s.colds, shard, part.cold)
	switch o := part.operator.(type) {
	case *window.Totals:
		put(&s.totals, shard, o)
		put(&s.changers, shard, window.Changer(o))
	case *window.Windows:
		if put(&s.windows, shard, o); s.node.Inputs[0].Window.Changes {
			put(&s.changers, shard, window.Changer(o))
		}
	case window.Timed:
		put(&s.timed, shard, o)
	}
	if part.matcher != nil {
		put(&s.matchers, shard, part.matcher)
	}
}

func put[T any](list *[]T, i int, item T) {
	if i == len(*list) {
		*list = append(*list, item)
	}
	(*list)[i] = item
}
