package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/weir/weir/bench/internal/broker"
	"github.com/weir/weir/bench/internal/proc"
)

// A cluster is some servers with one thread each, so that one's CPU does not depend on how many share the machine's cores.
type cluster struct {
	*bench
	servers []*proc.Process
	url     string
}

// withCluster starts servers that can read the files in b.dir, and waits until they all know of each other.
func (b *bench) withCluster(ctx context.Context, servers int, use func(context.Context, *cluster) error) error {
	return b.attempt(ctx, func(ctx context.Context, dir string) error {
		c := &cluster{bench: b}
		for i := range servers {
			address, err := broker.FreeAddress()
			if err != nil {
				return err
			}
			cmd := exec.CommandContext(ctx, b.weir, "serve", "--listen", address, "--brokers", b.broker.Addr, "--files-dir", b.dir,
				"--state-dir", filepath.Join(dir, fmt.Sprint("state", i)), "--cluster", filepath.Base(dir))
			cmd.Env = append(os.Environ(), "GOMAXPROCS=1")
			server, err := proc.Start(cmd)
			if err != nil {
				return err
			}
			defer server.Kill()
			running, cancel := server.While(ctx)
			defer cancel()
			ctx, c.url, c.servers = running, "http://"+address, append(c.servers, server)
			// One at a time, so that no server starts without the group.
			if err := c.await(ctx, "/v1/scale", func(s clusterStatus) bool { return s.Servers == i+1 }); err != nil {
				return server.Explain(err)
			}
		}
		if err := use(ctx, c); err != nil {
			return c.servers[0].Explain(err)
		}
		return nil
	})
}

// clusterStatus has what is needed of /v1/scale and of a query's status.
type clusterStatus struct {
	Servers    int
	State      string
	WaitingFor string `json:"waiting_for"`
	Records    struct{ Read, Rows int }
}

func (c *cluster) await(ctx context.Context, path string, done func(clusterStatus) bool) error {
	for {
		var s clusterStatus
		err := getJSON(ctx, c.url+path, &s)
		if err == nil && done(s) {
			return nil
		} else if s.State == "failed" {
			return errors.New(s.WaitingFor)
		}
		if stopped := sleep(ctx, 250*time.Millisecond); stopped != nil {
			return errors.Join(fmt.Errorf("%w; %s gives %+v", stopped, path, s), err)
		}
	}
}

// A sharedJob is a query that is named after the topic that it writes.
type sharedJob struct {
	script, output string
	records, rows  int
}

// spent is the CPU of each server.
type spent []time.Duration

func (s spent) busiest() time.Duration { return slices.Max(s) }

func (s spent) total() (total time.Duration) {
	for _, cpu := range s {
		total += cpu
	}
	return total
}

func (c *cluster) cpu() (s spent, err error) {
	for _, server := range c.servers {
		cpu, failed := proc.CPU(server.Pid())
		s, err = append(s, cpu), errors.Join(err, failed)
	}
	return s, err
}

// run measures from a submit until the query has read its input and committed its rows.
func (c *cluster) run(ctx context.Context, j sharedJob, topology string) (spent, error) {
	rows, err := c.broker.Follow(j.output)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	before, err := c.cpu()
	if err != nil {
		return nil, err
	}
	// No clock closes a window, so the rows do not depend on how fast the run is.
	if _, err := proc.Run(exec.CommandContext(ctx, c.weir, "submit", "-e", j.script, "--server", c.url, "--set", "idle=off", "--set", "topology="+topology)); err != nil {
		return nil, err
	}
	if err := c.await(ctx, "/v1/queries/"+j.output, func(s clusterStatus) bool { return s.Records.Read >= j.records && s.Records.Rows >= j.rows }); err != nil {
		return nil, err
	}
	if err := rows.Await(ctx, j.rows); err != nil {
		return nil, err
	}
	after, err := c.cpu()
	for i := range after {
		after[i] -= before[i]
	}
	return after, err
}

// closedTopic is kept for all runs. After what load writes, each partition has a record that closes every window but its own.
func (b *bench) closedTopic(ctx context.Context, name string, load func(topic string) error, last broker.Values) (string, error) {
	if topic, ok := b.topics[name]; ok {
		return topic, nil
	}
	topic, err := b.newTopic(ctx, "input")
	if err != nil {
		return "", err
	}
	b.topics[name] = topic
	if err := load(topic); err != nil {
		return "", err
	}
	return topic, b.broker.LoadValues(ctx, topic, broker.Partitions, last)
}

// A rowSum stands for some rows in any order.
type rowSum struct {
	rows int
	hash uint64
}

func (s *rowSum) add(row []byte) error {
	h := fnv.New64a()
	_, err := h.Write(row)
	s.rows, s.hash = s.rows+1, s.hash+h.Sum64()
	return err
}

// printedSum is of the rows that one process prints, from files in b.dir.
func (b *bench) printedSum(ctx context.Context, script string, args ...string) (sum rowSum, err error) {
	weir, err := filepath.Abs(b.weir)
	if err != nil {
		return sum, err
	}
	var out bytes.Buffer
	cmd := exec.CommandContext(ctx, weir, append([]string{"run", "-e", script, "--output", "json"}, args...)...)
	cmd.Dir, cmd.Stdout = b.dir, &out
	if _, err := proc.Run(cmd); err != nil {
		return sum, err
	}
	for lines := bufio.NewScanner(&out); err == nil && lines.Scan(); {
		err = sum.add(lines.Bytes())
	}
	if sum.rows == 0 {
		return sum, errors.New("there is no row to check; raise -scale")
	}
	return sum, err
}

func (b *bench) verifySum(ctx context.Context, topic string, want rowSum) error {
	var got rowSum
	if err := b.broker.ReadAll(ctx, topic, got.add); err != nil {
		return err
	} else if got != want {
		return fmt.Errorf("wrong output: the %d rows of %s differ from the %d that one process gives", got.rows, topic, want.rows)
	}
	return nil
}

// advice is what weir plan says of a script's last query.
type advice struct {
	Topology string
	Options  []modelled
}

type modelled struct {
	Topology, Limit string
	Appends         float64
	DelayMillis     float64 `json:"delay_ms"`
	MaxRate         float64 `json:"max_rate"`
}

func (a advice) option(topology string) modelled {
	return a.Options[slices.IndexFunc(a.Options, func(o modelled) bool { return o.Topology == topology })]
}

func (b *bench) plan(ctx context.Context, script, flags string) (advice, error) {
	var out bytes.Buffer
	cmd := exec.CommandContext(ctx, b.weir, append([]string{"plan", "-e", script, "--output", "json"}, strings.Fields(flags)...)...)
	cmd.Stdout = &out
	if _, err := proc.Run(cmd); err != nil {
		return advice{}, err
	}
	var plans struct{ Queries []struct{ Advice advice } }
	if err := json.Unmarshal(out.Bytes(), &plans); err != nil {
		return advice{}, err
	}
	return plans.Queries[len(plans.Queries)-1].Advice, nil
}
