package api

import (
	"context"
	"net/http"
	"time"
)

// call answers with what work returns. It stops waiting at the limit even if work does not,
// as a write that Kafka may already have cannot be called back. doubt says what the client cannot then know.
func (h *handler) call(x *exchange, limit time.Duration, doubt string, work func(context.Context) (any, error)) error {
	if err := h.calls.take(0); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(x.request.Context())
	defer cancel()
	var document any
	done := make(chan error, 1)
	x.body.hold()
	go func() {
		err := h.contain(func() (err error) {
			document, err = work(ctx)
			return err
		})
		x.body.release()
		h.calls.free()
		done <- err
	}()
	for waited := callTimeout; ; waited += callTimeout {
		select {
		case err := <-done:
			if err == nil {
				return x.writeDocument(http.StatusOK, document)
			}
			if ctx.Err() == nil {
				return err
			}
		case <-ctx.Done():
		case <-time.After(callTimeout):
			// A longer limit is for slow work, not for brokers that are known to be down.
			if cause := h.backend.Ready(); cause != nil {
				return Errorf(Unavailable, "no answer from the brokers within %v (%v)%s", waited, cause, doubt)
			}
			if waited < limit {
				continue
			}
			return Errorf(Unavailable, "no answer within %v: the brokers are out of reach or too slow%s", waited, doubt)
		}
		return Errorf(Unavailable, "the server is stopping%s", doubt)
	}
}
