package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/weir/weir/internal/kafka"
)

// assignment is a server's part in a query whose shards are shared. Both lists are in order.
type assignment struct {
	// own are the shards that it computes, and warm those of which it only keeps a copy.
	own, warm []int
}

// membership is what a shared query needs of its server's place in the cluster.
type membership interface {
	// node tells this server from the others, and stays the same for as long as its state directory does.
	node() string
	// confirm returns once the group has said, since the call, that this server is still a member with
	// the assignments that it has given out, or once those have been replaced. It comes before every claim.
	confirm(ctx context.Context) error
	// changed is told that what some query holds is different. It must not block.
	changed()
}

// tenure is what a task has been asked to hold, and what it does hold. Any goroutine may use it.
type tenure struct {
	member membership
	// news is signalled when wanted changes.
	news chan struct{}

	mu           sync.Mutex
	wanted, held assignment
}

func newTenure(member membership) *tenure {
	return &tenure{member: member, news: make(chan struct{}, 1)}
}

func (a assignment) equal(other assignment) bool {
	return slices.Equal(a.own, other.own) && slices.Equal(a.warm, other.warm)
}

// assign never blocks. Shards that it takes away are committed and released, and the others run on.
func (t *tenure) assign(a assignment) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !a.equal(t.wanted) {
		t.wanted = a
		kafka.Signal(t.news)
	}
}

func (t *tenure) assigned() assignment {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.wanted
}

// holding gives the shards that are claimed and not yet released, and the copies that have caught up.
func (t *tenure) holding() assignment {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.held
}

func (t *tenure) hold(a assignment) {
	t.mu.Lock()
	same := a.equal(t.held)
	t.held = a
	t.mu.Unlock()
	if !same {
		t.member.changed()
	}
}
