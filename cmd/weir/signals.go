package main

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
)

// interceptor, if there is one, is offered each Ctrl-C first. It reports whether it has dealt with it.
var interceptor atomic.Pointer[func() bool]

// untilSignal returns a context that ends at Ctrl-C or SIGTERM. A second signal ends the process at once.
func untilSignal() context.Context {
	ctx, stop := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer stop()
		defer signal.Stop(signals)
		for s := range signals {
			if intercept := interceptor.Load(); s != os.Interrupt || intercept == nil || !(*intercept)() {
				return
			}
		}
	}()
	return ctx
}
