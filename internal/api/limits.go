package api

import (
	"sync/atomic"
	"time"
)

// Limits on one request. docs/api.md lists them.
const (
	// MaxScriptBytes and MaxPostBytes hold for a body as it is sent, and again once it is unpacked.
	MaxScriptBytes = 4 << 20
	MaxPostBytes   = 16 << 20
	MaxPostEvents  = 100000
	// MaxEventBytes leaves room for a key in the largest record that Kafka takes by default.
	MaxEventBytes = 900 << 10

	DefaultDeadLetters = 20
	MaxDeadLetters     = 1000
	MaxLastRows        = 100000
)

// Limits on what goes on at once.
const (
	maxCalls       = 1024
	maxStreams     = 256
	maxSelects     = 16
	maxLargeBodies = 8
	maxScrapes     = 8
	// A body is large from this many bytes on.
	largeBodyBytes = 256 << 10
)

// Limits on time.
const (
	bodyTimeout  = 30 * time.Second
	writeTimeout = 30 * time.Second
	callTimeout  = 20 * time.Second
	// changeTimeout is longer because a change waits for queries to stop and for topics to be made.
	changeTimeout = 2 * time.Minute
	// largeBodyWait lets a burst of large bodies take turns.
	largeBodyWait = time.Second
	heartbeat     = 15 * time.Second
)

// slots bound how many of something there are at once.
type slots struct {
	taken chan struct{}
	what  string
}

func newSlots(n int, what string) slots { return slots{make(chan struct{}, n), what} }

// take claims a slot, waiting for one no longer than patience.
func (s slots) take(patience time.Duration) error {
	select {
	case s.taken <- struct{}{}:
		return nil
	default:
	}
	select {
	case s.taken <- struct{}{}:
		return nil
	case <-time.After(patience):
		return Errorf(TooMany, "the server is at its limit of %d %s at once; try again when one has ended", cap(s.taken), s.what)
	}
}

func (s slots) free() { <-s.taken }

// claim is the slot of one large body. A backend call may outlive its request, so the last to let go of the body frees it.
type claim struct {
	slots   slots
	holders atomic.Int32
}

func (c *claim) hold() {
	if c != nil {
		c.holders.Add(1)
	}
}

func (c *claim) release() {
	if c != nil && c.holders.Add(-1) == 0 {
		c.slots.free()
	}
}
