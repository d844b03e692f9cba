package aggregator

// flatFAT is a flat fixed-sized aggregator (Tangwongsan et al., VLDB 2015): a complete binary
// tree in one array. The leaves are a ring, and each inner node combines its two children.
// Unused leaves hold P's zero value, which must be the identity. Combining need not commute.
type flatFAT[P comparable] struct {
	nodes []P // the root is nodes[1], and the leaves are the second half
	front int
	count int
}

const minLeaves = 2

func (t *flatFAT[P]) leaves() int { return len(t.nodes) / 2 }

// leaf is the node of the i-th element from the front.
func (t *flatFAT[P]) leaf(i int) int { return t.leaves() + (t.front+i)&(t.leaves()-1) }

func (t *flatFAT[P]) get(i int) P { return t.nodes[t.leaf(i)] }

// set replaces an element, and walks toward the root for as long as that changes anything.
func (t *flatFAT[P]) set(i int, p P, combine func(a, b P) P) {
	for node := t.leaf(i); t.nodes[node] != p; node /= 2 {
		t.nodes[node] = p
		if node == 1 {
			return
		}
		p = combine(t.nodes[node&^1], t.nodes[node|1])
	}
}

// insert puts p before the i-th element; i is count for the usual push at the back.
func (t *flatFAT[P]) insert(i int, p P, combine func(a, b P) P) {
	if t.count == t.leaves() {
		t.resize(max(2*t.leaves(), minLeaves), combine)
	}
	for j := t.count; j > i; j-- {
		t.set(j, t.get(j-1), combine)
	}
	t.set(i, p, combine)
	t.count++
}

// pop removes the front element.
func (t *flatFAT[P]) pop(combine func(a, b P) P) {
	var identity P
	t.set(0, identity, combine)
	t.front = (t.front + 1) & (t.leaves() - 1)
	if t.count--; t.leaves() > minLeaves && t.count <= t.leaves()/4 {
		t.resize(t.leaves()/2, combine)
	}
}

func (t *flatFAT[P]) resize(leaves int, combine func(a, b P) P) {
	nodes := make([]P, 2*leaves)
	for i := range t.count {
		nodes[leaves+i] = t.get(i)
	}
	for node := leaves - 1; node > 0; node-- {
		nodes[node] = combine(nodes[2*node], nodes[2*node+1])
	}
	t.nodes, t.front = nodes, 0
}

// root combines the leaves in array order. That is the answer only if combining commutes.
func (t *flatFAT[P]) root() P { return t.nodes[1] }

// ordered combines the elements from front to back. Once the ring has wrapped, that is the
// leaves from the front on, and then those before it.
func (t *flatFAT[P]) ordered(combine func(a, b P) P) P {
	var older, newer P
	if t.count == 0 {
		return older
	}
	if t.front+t.count <= t.leaves() {
		return t.root()
	}
	older = t.get(0)
	for node := t.leaf(0); node > 1; node /= 2 {
		if node&1 == 0 {
			older = combine(older, t.nodes[node+1])
		} else {
			newer = combine(t.nodes[node-1], newer)
		}
	}
	return combine(older, newer)
}
