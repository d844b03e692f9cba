package pipeline

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/state"

	"github.com/weir/weir/window"
)

// parallelRows is the least work worth waking another thread for, unless pieces are smaller still.
const parallelRows = 2048

// each calls do for 0 to n-1, on several threads if the work is about that many rows.
func (p *Pipeline) each(n, rows int, do func(i int)) {
	var next atomic.Int64
	var broken atomic.Pointer[any]
	work := func() {
		// A panic is the caller's, who may have other queries to keep running. It waits for the other threads.
		defer func() {
			switch cause := recover().(type) {
			case nil:
			case window.Limit, state.Fault, halt:
				broken.Store(&cause)
			default:
				broken.Store(new(any(fmt.Sprintf("%v\n%s", cause, debug.Stack()))))
			}
		}()
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			do(i)
		}
	}
	var helpers sync.WaitGroup
	for range min(p.Threads, n, rows/min(parallelRows, cmp.Or(p.PieceRows, parallelRows))+1) - 1 {
		helpers.Go(work)
	}
	work()
	if helpers.Wait(); broken.Load() != nil {
		panic(*broken.Load())
	}
}

// CatchLimit, when deferred, makes an error of an operator that is full or cannot read what it has spilled, and of rows that cannot be looked up.
// The pipeline must not be saved after that.
func CatchLimit(err *error) {
	switch cause := recover().(type) {
	case nil:
	case window.Limit:
		*err = fmt.Errorf("%w; nothing since the last commit is kept. Hold fewer rows, or for a join or a ranking, reset the query with more shards", cause)
	case state.Fault:
		*err = cause
	case halt:
		*err = cause.error
	default:
		panic(cause)
	}
}
