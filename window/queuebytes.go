package window

import "math/bits"

const (
	slabPage = 32 << 10
	// slabLarge is the most that shares a page.
	slabLarge   = 2 << 10
	slabClasses = 28
)

// slab holds byte strings that come and go in any order. It has one pointer for each page, and no
// limit on their total size.
type slab struct {
	pages  [][]byte
	next   slabRef // the unused end of the newest shared page
	free   [slabClasses][]slabRef
	unused []uint32 // pages
	paged  int      // bytes
}

type slabRef struct{ page, start, size uint32 }

// slabClass rounds a size up to a multiple of 8, and past 64 to one of four steps in each doubling.
func slabClass(size uint32) (class int, room uint32) {
	last := max(size, 1) - 1
	shift := max(bits.Len32(last)-3, 3)
	return 4*(shift-3) + int(last>>shift), (last>>shift + 1) << shift
}

func (s *slab) bytes(r slabRef) []byte { return s.pages[r.page][r.start : r.start+r.size] }

func (s *slab) put(b []byte) slabRef {
	r := s.reserve(uint32(len(b)))
	copy(s.bytes(r), b)
	return r
}

func (s *slab) reserve(size uint32) slabRef {
	if size > slabLarge {
		return slabRef{s.newPage(size), 0, size}
	}
	class, room := slabClass(size)
	if free := s.free[class]; len(free) > 0 {
		r := free[len(free)-1]
		s.free[class], r.size = free[:len(free)-1], size
		return r
	}
	if s.next.size < room {
		s.next = slabRef{s.newPage(slabPage), 0, slabPage}
	}
	r := slabRef{s.next.page, s.next.start, size}
	s.next.start, s.next.size = s.next.start+room, s.next.size-room
	return r
}

func (s *slab) newPage(size uint32) uint32 {
	page := uint32(len(s.pages))
	if n := len(s.unused); n > 0 {
		page, s.unused = s.unused[n-1], s.unused[:n-1]
	} else {
		s.pages = append(s.pages, nil)
	}
	s.pages[page], s.paged = make([]byte, size), s.paged+int(size)
	return page
}

func (s *slab) release(r slabRef) {
	if r.size > slabLarge {
		s.pages[r.page], s.unused, s.paged = nil, append(s.unused, r.page), s.paged-int(r.size)
		return
	}
	class, _ := slabClass(r.size)
	s.free[class] = append(s.free[class], r)
}

// memory leaves out the end of the newest page, which is a buffer of fixed size.
func (s *slab) memory() int {
	bytes := s.paged - int(s.next.size) + heldSize(s.pages)
	for class := range s.free {
		bytes += heldSize(s.free[class])
	}
	return bytes
}

// setItem sets s[id], which may be just past the end. It doubles, where append would copy a large
// array many times over.
func setItem[T any](s []T, id int32, item T) []T {
	if int(id) == cap(s) {
		s = append(make([]T, 0, max(2*len(s), 16)), s...)
	}
	s = s[:max(len(s), int(id)+1)]
	s[id] = item
	return s
}
