package engine

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// scaleCommand is the operator's program, which starts and stops servers.
type scaleCommand struct {
	path    string
	timeout time.Duration
	log     *slog.Logger

	running atomic.Bool
	// asked is the number that it was last given, at called.
	asked  int
	called time.Time
}

// call runs the program in the background, unless it is running, or was given this number less than a pause ago.
// A server that closes neither ends it nor waits for it, since the program may be what is closing the server.
func (c *scaleCommand) call(now time.Time, servers int, pause time.Duration) {
	if c.path == "" || servers == c.asked && now.Sub(c.called) < pause || !c.running.CompareAndSwap(false, true) {
		return
	}
	c.asked, c.called = servers, now
	go func() {
		defer c.running.Store(false)
		if output, err := c.run(servers); err != nil {
			c.log.Error("the scale command failed, and will be tried again", "wanted", servers, "error", err.Error(), "output", output)
		} else {
			c.log.Info("ran the scale command", "wanted", servers, "output", output)
		}
	}()
}

// run returns the start of what the program wrote. That goes through a file, since the program and
// the servers that it starts may outlive the reader of a pipe.
func (c *scaleCommand) run(servers int) (output string, err error) {
	const outputBytes = 2048
	file, err := os.CreateTemp("", "weir-scale-")
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	_ = os.Remove(file.Name()) // it lasts while it is open
	ctx, cancel := context.WithTimeout(context.Background(), c.timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, c.path, strconv.Itoa(servers))
	cmd.Stdout, cmd.Stderr = file, file
	if err = cmd.Run(); err != nil && ctx.Err() != nil {
		err = fmt.Errorf("it was killed after the --scale-timeout of %v", c.timeout)
	}
	text := make([]byte, outputBytes)
	n, _ := file.ReadAt(text, 0)
	return strings.TrimSpace(string(text[:n])), err
}
