package pipeline

import "sync"

// answerOverhead is about what an answer takes beside its key and its row.
const answerOverhead = 160

// answer is what a database had for a key. It never changes once it is cached.
type answer struct {
	key   string
	asked int64
	found bool
	// row has the values that a lookup carries, as they are stored, unless they did not fit and there is a flaw.
	row  []byte
	flaw error
	next *answer
}

func (a *answer) size() int64 {
	size := answerOverhead + len(a.key) + cap(a.row)
	if a.flaw != nil {
		size += len(a.flaw.Error())
	}
	return int64(size)
}

// cache holds answers for a time, and within a size. The oldest goes first, since it would expire first.
type cache struct {
	sync.RWMutex
	ttl, limit     int64
	byKey          map[string]*answer
	oldest, newest *answer
	size           int64
}

// fresh is false of an answer from the future, so that setting the clock back prolongs none.
func (c *cache) fresh(a *answer, now int64) bool { return now >= a.asked && now-a.asked < c.ttl }

// get needs the read lock, and may return nil.
func (c *cache) get(key []byte, now int64) *answer {
	if a := c.byKey[string(key)]; a != nil && c.fresh(a, now) {
		return a
	}
	return nil
}

func (c *cache) put(answers []*answer, now int64) {
	c.Lock()
	defer c.Unlock()
	for _, a := range answers {
		if !c.fresh(a, now) || a.size() > c.limit {
			continue
		}
		if c.oldest == nil {
			c.oldest = a
		} else {
			c.newest.next = a
		}
		c.byKey[a.key], c.newest, c.size = a, a, c.size+a.size()
	}
	for a := c.oldest; a != nil && (c.size > c.limit || !c.fresh(a, now)); a = c.oldest {
		if c.byKey[a.key] == a {
			delete(c.byKey, a.key)
		}
		c.oldest, c.size, a.next = a.next, c.size-a.size(), nil
	}
}
