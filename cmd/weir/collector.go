package main

import (
	"os"
	"runtime/debug"
)

// tuneCollector halves the heap's headroom, unless GOGC says otherwise. weir's heap is mostly flat
// arrays with no pointers, so collecting twice as often costs little.
func tuneCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
}
