package memory

import (
	"slices"
	"sync"
)

// Pool is some memory that queries share. Each may have what the others leave. Once that is not
// enough for all, those with the most give it up, until they have equal parts.
type Pool struct {
	mu         sync.Mutex
	size, used int64
	shares     []*Share
}

// NewPool returns a pool that nobody uses.
func NewPool(size int64) *Pool { return &Pool{size: size} }

// Size is what all its shares may use together.
func (p *Pool) Size() int64 { return p.size }

// Share is one query's part of a pool.
type Share struct {
	pool       *Pool
	most, used int64
	wake       func()
}

// Join adds a query that may use at most some bytes, or with 0 any. wake must not block. It is
// called when the query has too much, and should ask for its allowance again.
func (p *Pool) Join(most int64, wake func()) *Share {
	p.mu.Lock()
	defer p.mu.Unlock()
	if most == 0 {
		most = p.size
	}
	s := &Share{pool: p, most: most, wake: wake}
	p.shares = append(p.shares, s)
	return s
}

// Leave gives back all that the share used.
func (s *Share) Leave() {
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	p.used, p.shares = p.used-s.used, slices.DeleteFunc(p.shares, func(other *Share) bool { return other == s })
}

// Allowance notes what the query uses, and returns what it may.
func (s *Share) Allowance(used int64) int64 {
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	p.used, s.used = p.used+used-s.used, used
	level := max(p.size-(p.used-used), p.size/int64(len(p.shares)))
	if p.used > p.size {
		level = p.level(s)
		for _, other := range p.shares {
			if other != s && other.used > level && used <= level {
				other.wake()
			}
		}
	}
	return min(level, s.most)
}

// level is the most that a share can have, if nobody is to have more than it.
func (p *Pool) level(of *Share) int64 {
	for level := p.size / int64(len(p.shares)); ; {
		left, sharing := p.size, int64(1)
		for _, s := range p.shares {
			if s != of && s.used > level {
				sharing++
			} else if s != of {
				left -= s.used
			}
		}
		if left/sharing <= level {
			return level
		}
		level = left / sharing
	}
}
