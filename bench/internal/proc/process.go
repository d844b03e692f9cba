package proc

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	sampleEvery = 10 * time.Millisecond
	stopGrace   = 2 * time.Minute
	logTail     = 4096
)

// Usage is what a process cost.
type Usage struct {
	CPU, Wall time.Duration
	PeakRSS   int64
	// PeakAnon leaves out mapped files. Linux keeps no peak of it, so it is the greatest sample.
	PeakAnon int64
}

// A Process is a running child. Its owner must call Wait, Stop or Kill.
type Process struct {
	cmd *exec.Cmd
	log tail

	peak, peakAnon atomic.Int64

	done  chan struct{}
	usage Usage // usage and err are set before done closes
	err   error
}

// Start runs cmd. The end of its standard error, and of its standard output
// unless that is set, is kept for error messages.
func Start(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, done: make(chan struct{})}
	cmd.Stderr = &p.log
	if cmd.Stdout == nil {
		cmd.Stdout = &p.log
	}
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go p.sampleMemory()
	go func() {
		defer close(p.done)
		if p.err = cmd.Wait(); cmd.ProcessState != nil {
			p.usage = Usage{cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), time.Since(began), p.peak.Load(), p.peakAnon.Load()}
		}
	}()
	return p, nil
}

// Run starts cmd and waits for it to succeed.
func Run(cmd *exec.Cmd) (Usage, error) {
	p, err := Start(cmd)
	if err != nil {
		return Usage{}, err
	}
	return p.Wait()
}

func (p *Process) sampleMemory() {
	for {
		now := readStatus(p.Pid())
		p.peak.Store(max(p.peak.Load(), now.peakRSS()))
		p.peakAnon.Store(max(p.peakAnon.Load(), now.bytes("RssAnon:")))
		select {
		case <-p.done:
			return
		case <-time.After(sampleEvery):
		}
	}
}

// Pid returns the process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// PeakRSS returns the most bytes that have been resident so far.
func (p *Process) PeakRSS() int64 { return p.peak.Load() }

// PeakAnon returns the most anonymous bytes that have been seen resident so far.
func (p *Process) PeakAnon() int64 { return p.peakAnon.Load() }

// Wait waits for the process to end, and fails unless it succeeded.
func (p *Process) Wait() (Usage, error) {
	<-p.done
	if p.err != nil {
		return p.usage, p.Explain(p.err)
	}
	return p.usage, nil
}

// Stop asks the process to end, and fails unless it does so cleanly.
func (p *Process) Stop() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // if it has ended already, Wait says how
	defer time.AfterFunc(stopGrace, p.Kill).Stop()
	_, err := p.Wait()
	return err
}

// Kill ends the process at once, if it is still running.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.done
}

// While returns a context that is cancelled if the process ends, so that
// nothing waits for output that cannot come.
func (p *Process) While(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		select {
		case <-p.done:
			cancel(fmt.Errorf("ended early with %v", p.cmd.ProcessState))
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

// Explain adds the program's name and last output to an error.
func (p *Process) Explain(err error) error {
	return fmt.Errorf("%s: %w\n%s", filepath.Base(p.cmd.Path), err, p.log.String())
}

// A tail keeps the last logTail bytes written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(b []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, b...)
	t.text = t.text[max(0, len(t.text)-logTail):]
	return len(b), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}
