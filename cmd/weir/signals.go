package main

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
)

// interceptor, if there is one, takes each Ctrl-C, which then ends nothing else.
var interceptor atomic.Pointer[func()]

// untilSignal returns a context that ends at Ctrl-C or SIGTERM. A second signal ends the process at once.
func untilSignal() context.Context {
	ctx, stop := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer stop()
		defer signal.Stop(signals)
		for s := range signals {
			intercept := interceptor.Load()
			if s != os.Interrupt || intercept == nil {
				return
			}
			(*intercept)()
		}
	}()
	return ctx
}
