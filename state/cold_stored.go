package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
)

// The first byte of the key of a Cold's entry, which is above those of operators. A number follows.
const (
	headKind = 0xFB + iota
	marksKind
	logKind
	blockKind
	coldKeySize = 1 + 8
)

// entryCost is about what a stored entry costs besides its value.
const entryCost = 64

func coldKey(kind byte, number uint64) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, coldKeySize), kind), number)
}

// IsCold reports whether an entry is a Cold's, and not its operator's.
func IsCold(key []byte) bool {
	return len(key) == coldKeySize && key[0] >= headKind && key[0] <= blockKind
}

// Describe names an operator's entry for a person.
func Describe(key []byte) string {
	if !IsCold(key) {
		return fmt.Sprintf("entry %x", key)
	}
	kinds := [...]string{"the head of spilled block", "the marks of spilled block", "log of removals", "spilled block"}
	return fmt.Sprint(kinds[key[0]-headKind], " ", binary.BigEndian.Uint64(key[1:]))
}

// Save writes what has changed. Removals go to a log, until that costs more than the marks of the blocks that it names.
func (c *Cold) Save(w Writer) {
	for _, s := range c.spills {
		if s.Flush(); !s.settled {
			s.sweep()
		}
	}
	for _, b := range c.gone {
		w.Delete(coldKey(blockKind, b.number))
		if w.Delete(coldKey(headKind, b.number)); b.hasStoredMarks {
			w.Delete(coldKey(marksKind, b.number))
		}
	}
	for _, b := range c.fresh {
		if b.live > 0 {
			w.Put(coldKey(blockKind, b.number), b.data)
			w.Put(coldKey(headKind, b.number), b.appendHead(nil))
			b.data = nil
		}
	}
	if len(c.marked)+len(c.gone) > 0 {
		c.saveRemovals(w)
	}
	c.fresh, c.marked, c.gone, c.removals, c.unsaved, c.freed = nil, nil, nil, 0, 0, 0
}

func (c *Cold) saveRemovals(w Writer) {
	var log []byte
	for _, b := range c.marked {
		if b.live > 0 {
			log = appendNumbers(log, int64(b.number), int64(len(b.removals)))
			for _, r := range b.removals {
				log = appendNumbers(log, int64(r.from), int64(r.n))
			}
			c.noteLogged(b)
		}
		b.removals = nil
	}
	c.logged = slices.DeleteFunc(c.logged, func(b *block) bool { return b.live == 0 })
	marks := 0
	for _, b := range c.logged {
		marks += entryCost + b.count/8
	}
	if len(log) > 0 {
		c.logBytes += entryCost + len(log)
	}
	if c.logBytes < marks {
		if len(log) > 0 {
			c.logs = append(c.logs, c.nextNumber())
			w.Put(coldKey(logKind, c.next-1), log)
		}
		return
	}
	for _, b := range c.logged {
		w.Put(coldKey(marksKind, b.number), appendWords(nil, b.dead))
		b.logged, b.hasStoredMarks = false, true
	}
	for _, number := range c.logs {
		w.Delete(coldKey(logKind, number))
	}
	c.logs, c.logBytes, c.logged = nil, 0, nil
}

func (c *Cold) noteLogged(b *block) {
	if !b.logged {
		b.logged, c.logged = true, append(c.logged, b)
	}
}

func appendNumbers(dst []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}

func appendWords(dst []byte, words []uint64) []byte {
	for _, word := range words {
		dst = binary.LittleEndian.AppendUint64(dst, word)
	}
	return dst
}

func (b *block) appendHead(dst []byte) []byte {
	dst = appendNumbers(dst, int64(b.run.spill.name), int64(b.run.number), int64(b.size), int64(b.count), int64(b.pages), int64(b.directorySum), b.soonest, b.latest)
	dst = append(appendNumbers(dst, int64(len(b.first))), b.first...)
	dst = append(appendNumbers(dst, int64(len(b.last))), b.last...)
	return appendWords(dst, b.filter)
}

// fields reads a stored entry. Once it is bad, it gives zeros.
type fields struct {
	rest []byte
	bad  bool
}

func (f *fields) number() int64 {
	n, size := binary.Varint(f.rest)
	f.rest, f.bad = f.rest[max(size, 0):], f.bad || size <= 0
	return n
}

func (f *fields) upTo(most int) int {
	n := f.number()
	if f.bad = f.bad || n < 0 || n > int64(most); f.bad {
		return 0
	}
	return int(n)
}

func (f *fields) bound() (key []byte) {
	n := f.upTo(boundBytes)
	if f.bad = f.bad || n > len(f.rest); !f.bad {
		key, f.rest = bytes.Clone(f.rest[:n]), f.rest[n:]
	}
	return key
}

// loading is a Cold's entries, until they have all come.
type loading struct {
	runs        map[uint64]*run
	blocks      map[uint64]*block
	marks, logs map[uint64][]byte
}

func damagedCold(what string, number uint64) error {
	return fmt.Errorf("%w: spilled %s %d makes no sense", ErrDamaged, what, number)
}

// Load takes back an entry that Save wrote, in any order. The blocks themselves need not be given.
func (c *Cold) Load(key, value []byte) error {
	if c.loading == nil {
		c.loading = &loading{map[uint64]*run{}, map[uint64]*block{}, map[uint64][]byte{}, map[uint64][]byte{}}
	}
	number := binary.BigEndian.Uint64(key[1:])
	switch c.next = max(c.next, number+1); key[0] {
	case marksKind:
		c.loading.marks[number] = bytes.Clone(value)
	case logKind:
		c.loading.logs[number] = bytes.Clone(value)
	case headKind:
		return c.loadHead(number, &fields{rest: value})
	}
	return nil
}

func (c *Cold) loadHead(number uint64, f *fields) error {
	const mostBytes = 1<<31 - 1
	spill, runNumber := c.named(byte(f.upTo(255))), uint64(f.number())
	b := &block{number: number, size: f.upTo(mostBytes)}
	b.count, b.pages, b.directorySum, b.soonest, b.latest = f.upTo(b.size/3), f.upTo(b.size/slotBytes), uint32(f.number()), f.number(), f.number()
	b.first, b.last, b.live, b.filter = f.bound(), f.bound(), b.count, make(filter, len(f.rest)/8)
	for i := range b.filter {
		b.filter[i] = binary.LittleEndian.Uint64(f.rest[8*i:])
	}
	if b.run = c.loading.runs[runNumber]; b.run == nil {
		b.run = &run{number: runNumber, spill: spill}
		c.loading.runs[runNumber] = b.run
	}
	if f.bad || len(f.rest)%8 != 0 || b.count == 0 || b.pages == 0 || runNumber > number || b.run.spill != spill {
		return damagedCold("block", number)
	}
	c.loading.blocks[number] = b
	return nil
}

// Loaded follows the last Load, and comes before the operator is given any work.
func (c *Cold) Loaded() error {
	l := c.loading
	if c.loading = nil; l == nil {
		return nil
	}
	for number, marks := range l.marks {
		b := l.blocks[number]
		if b == nil || len(marks) != (b.count+63)/64*8 {
			return damagedCold("block", number)
		}
		for i := range b.count {
			if marks[i/8]>>(i%8)&1 != 0 {
				b.mark(i)
			}
		}
		b.hasStoredMarks = true
	}
	for _, number := range slices.Sorted(maps.Keys(l.logs)) {
		if !c.replay(l, &fields{rest: l.logs[number]}) {
			return damagedCold("log", number)
		}
		c.logs, c.logBytes = append(c.logs, number), c.logBytes+entryCost+len(l.logs[number])
	}
	for _, b := range slices.SortedFunc(maps.Values(l.blocks), func(a, b *block) int { return cmp.Compare(a.number, b.number) }) {
		if !c.store.ClaimBlock(coldKey(blockKind, b.number), b.size) {
			return fmt.Errorf("%w: spilled block %d is missing", ErrDamaged, b.number)
		}
		if s := b.run.spill; len(b.run.blocks) == 0 {
			s.runs, s.settled, s.firstKnown = append(s.runs, b.run), false, false
		}
		c.adopt(b, b.run)
	}
	return nil
}

// replay applies a log. It may name blocks that have gone since.
func (c *Cold) replay(l *loading, f *fields) (sound bool) {
	for len(f.rest) > 0 && !f.bad {
		b := l.blocks[uint64(f.number())]
		for range f.upTo(len(f.rest)) {
			if b == nil {
				f.number()
				f.number()
				continue
			}
			from := f.upTo(b.count)
			for i := range f.upTo(b.count - from) {
				b.mark(from + i)
			}
			c.noteLogged(b)
		}
	}
	return !f.bad
}

// Verify reads every entry, and returns what is wrong with each block that cannot be read.
func (c *Cold) Verify() (flaws []error) {
	for _, s := range c.spills {
		for b := range s.liveBlocks {
			if err := Catch(func() {
				c.read(b, func(p pages) {
					for page := range p.pages {
						p.page(page)
					}
				})
			}); err != nil {
				flaws = append(flaws, err)
			}
		}
	}
	return flaws
}

// Catch returns the error of any Fault that a function panics with.
func Catch(do func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			fault, ok := cause.(Fault)
			if err = fault.Err; !ok {
				panic(cause)
			}
		}
	}()
	do()
	return nil
}
