package memory

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

const (
	// weir's heap is mostly flat arrays with no pointers, so collecting often costs little.
	usualHeadroom = 50
	leastHeadroom = 10
	// freeHeadroom is too little to be worth saving.
	freeHeadroom = 32 << 20
)

// headroom is the collector's, as a percentage of the live heap, or 0 if it is not ours to set.
var headroom atomic.Int64

// TuneCollector lets this package set the garbage collector's headroom, unless GOGC does. It is for main.
func TuneCollector() {
	if os.Getenv("GOGC") == "" {
		headroom.Store(usualHeadroom)
		debug.SetGCPercent(usualHeadroom)
	}
}

// Pressed says that state is being moved out of the pool, and so that garbage should take no more than a part of its size.
func (p *Pool) Pressed() {
	if headroom.Load() == 0 {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := 100 * max(p.size/4, freeHeadroom) / int64(live[0].Value.Uint64()+1)
	if percent = min(max(percent/5*5, leastHeadroom), usualHeadroom); headroom.Swap(percent) != percent {
		debug.SetGCPercent(int(percent))
	}
}
