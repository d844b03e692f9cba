// Package registry is a client of a Schema Registry, which tells its answers from its failures to give one.
package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weir/weir/internal/format"
)

// The registry's own codes for what it does not have.
const (
	noSubject = 40401
	noVersion = 40402
	noSchema  = 40403
)

// Client keeps the schemas that it has fetched. Any thread may use it. A nil Client is no registry.
type Client struct {
	name      string
	servers   []*sr.Client
	http      *http.Client
	transport *http.Transport
	// preferred is the server that answered last.
	preferred             atomic.Int32
	registers, usesLatest bool

	mu       sync.RWMutex
	schemas  map[uint32]*format.Schema
	greatest uint32
	// doubted are the ids that replicas have had time to learn of.
	doubted map[uint32]bool
}

// String names the registry, with no credentials.
func (c *Client) String() string { return c.name }

// Close drops the idle connections.
func (c *Client) Close() {
	if c != nil {
		c.transport.CloseIdleConnections()
	}
}

// Unavailable is the error for anything but an answer to the question. Asking again may help.
type Unavailable struct {
	Registry string
	Cause    error
}

func (u *Unavailable) Error() string { return u.Registry + ": " + u.Cause.Error() }

// ask tries each server until one answers. That a thing is missing is believed only when all of
// them say so, since one may lag. It is then reported as not found, with no error.
func (c *Client) ask(ctx context.Context, request func(*sr.Client) error, missing ...int) (found bool, err error) {
	var failure error
	first := int(c.preferred.Load())
	for i := range c.servers {
		at := (first + i) % len(c.servers)
		err := request(c.servers[at])
		answer, answered := errors.AsType[*sr.ResponseError](err)
		switch {
		case err == nil:
			c.preferred.Store(int32(at))
			return true, nil
		case ctx.Err() != nil:
			return false, ctx.Err()
		case answered && answer.StatusCode == http.StatusNotFound && slices.Contains(missing, answer.ErrorCode):
		case answered && answer.Method == http.MethodPost && answer.ErrorCode != 0 && slices.Contains([]int{http.StatusConflict, http.StatusUnprocessableEntity}, answer.StatusCode):
			return false, fmt.Errorf("%s refuses it: %s", c, clip(answer.Message))
		case failure == nil:
			failure = describe(err)
		}
	}
	if failure != nil {
		return false, &Unavailable{c.name, failure}
	}
	return false, nil
}

var errNotARegistry = errors.New("its answer is not a Schema Registry's; check the URL")

// describe quotes no body, which a proxy may have filled with what it was sent.
func describe(err error) error {
	if token, ok := errors.AsType[tokenError](err); ok {
		return token
	} else if failed, ok := errors.AsType[*url.Error](err); ok && !failed.Timeout() {
		return failed.Err
	} else if errors.Is(err, context.DeadlineExceeded) || ok {
		return fmt.Errorf("it does not answer within %v", requestTimeout)
	}
	answer, answered := errors.AsType[*sr.ResponseError](err)
	if !answered {
		return errNotARegistry
	}
	hint := ""
	switch status := answer.StatusCode; {
	case status == http.StatusUnauthorized:
		hint = "; check the credentials, in the URL or in basic.auth.user.info or bearer.auth.*"
	case status == http.StatusForbidden:
		hint = "; check what the credentials are allowed to do"
	case status < http.StatusInternalServerError && status != http.StatusTooManyRequests && answer.ErrorCode <= status:
		hint = "; check the URL"
	}
	return fmt.Errorf("it answers %d %s%s", answer.StatusCode, http.StatusText(answer.StatusCode), hint)
}

func clip(text string) string {
	const most = 1500
	if len(text) > most {
		return text[:most] + "..."
	}
	return text
}

// Wait calls try until its error is no *Unavailable, and tells notice of the wait from time to time.
func Wait(ctx context.Context, notice func(string), try func() error) error {
	const longestPause = 5 * time.Second
	since, said, quietFor := time.Now(), time.Time{}, 10*time.Second
	for {
		err := try()
		if !errors.As(err, new(*Unavailable)) {
			return err
		} else if time.Since(said) >= quietFor {
			said, quietFor = time.Now(), min(2*quietFor, time.Hour)
			notice("waiting for " + err.Error())
		}
		if err := sleep(ctx, min(max(time.Since(since)/5, 100*time.Millisecond), longestPause)); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-timer.C:
		return nil
	}
}
