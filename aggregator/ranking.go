package aggregator

import "math/rand/v2"

// ranking counts values, and finds the one at a rank, in logarithmic time. It is a treap in one
// array. Its shape is random, and no answer depends on it.
type ranking struct {
	nodes []rankNode // nodes[0] stands for no node
	root  int32
	free  int32 // a list through child[0]
}

type rankNode struct {
	key          int64
	count, total int64 // of the key, and of the subtree
	child        [2]int32
	priority     uint32
}

func (t *ranking) size() int64 {
	if t.root == 0 {
		return 0
	}
	return t.nodes[t.root].total
}

// at returns the value with rank others before it.
func (t *ranking) at(rank int64) int64 {
	for n := &t.nodes[t.root]; ; {
		switch before := t.nodes[n.child[0]].total; {
		case rank < before:
			n = &t.nodes[n.child[0]]
		case rank < before+n.count:
			return n.key
		default:
			rank -= before + n.count
			n = &t.nodes[n.child[1]]
		}
	}
}

// add changes a key's count, and forgets the key once that is zero.
func (t *ranking) add(key, count int64) { t.root = t.addBelow(t.root, key, count) }

func (t *ranking) addBelow(at int32, key, count int64) (top int32) {
	if at == 0 {
		return t.newNode(key, count)
	}
	n := &t.nodes[at]
	n.total += count
	if key == n.key {
		if n.count += count; n.count > 0 {
			return at
		}
		top = t.join(n.child[0], n.child[1])
		n.child[0], t.free = t.free, at
		return top
	}
	side := 0
	if key > n.key {
		side = 1
	}
	top = t.addBelow(n.child[side], key, count)
	n, below := &t.nodes[at], &t.nodes[top] // the array may have moved
	if below.priority <= n.priority {
		n.child[side] = top
		return at
	}
	n.child[side], below.child[1-side] = below.child[1-side], at
	below.total, n.total = n.total, n.count+t.nodes[n.child[0]].total+t.nodes[n.child[1]].total
	return top
}

func (t *ranking) newNode(key, count int64) int32 {
	n := rankNode{key: key, count: count, total: count, priority: rand.Uint32()}
	if at := t.free; at != 0 {
		t.free, t.nodes[at] = t.nodes[at].child[0], n
		return at
	}
	if t.nodes == nil {
		t.nodes = make([]rankNode, 1, 4)
	}
	t.nodes = append(t.nodes, n)
	return int32(len(t.nodes) - 1)
}

// join makes one tree of two, all of whose keys are in order.
func (t *ranking) join(lesser, greater int32) int32 {
	a, b := &t.nodes[lesser], &t.nodes[greater]
	switch {
	case lesser == 0 || greater == 0:
		return lesser | greater
	case a.priority > b.priority:
		a.total += b.total
		a.child[1] = t.join(a.child[1], greater)
		return lesser
	default:
		b.total += a.total
		b.child[0] = t.join(lesser, b.child[0])
		return greater
	}
}
