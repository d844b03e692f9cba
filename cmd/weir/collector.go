package main

import (
	"os"
	"runtime/debug"
)

// tuneCollector trades memory for CPU, unless GOGC says otherwise.
func tuneCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(100)
	}
}
