// Package broker starts a private broker on loopback, and fills and reads its topics.
package broker

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir/bench/internal/proc"
)

// A Broker is a single node that belongs to this run of the benchmark.
type Broker struct {
	Addr string

	pid    int
	admin  *kadm.Client
	topics int
	stop   func() error
}

// holdOpen runs under `kafka.sh with`. It reports where the broker is and then
// waits for its input to close, so Kafka stops even if the benchmark is killed.
const holdOpen = `echo "$WEIR_TEST_BROKERS $(cat "$KAFKA_DIR/node-1/pid")"; cat >/dev/null`

// StartKafka starts Apache Kafka with the repository's kafka.sh.
func StartKafka(script string) (*Broker, error) {
	cmd := exec.Command(script, "with", "sh", "-c", holdOpen)
	cmd.Env = append(os.Environ(), "KAFKA_NODES=1", "KAFKA_HEAP=1g", "KAFKA_SECURED=0")
	cmd.Stderr = os.Stderr
	hold, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	b := &Broker{stop: func() error { return errors.Join(hold.Close(), cmd.Wait()) }}
	if _, err := fmt.Fscanln(bufio.NewReader(out), &b.Addr, &b.pid); err != nil {
		return nil, errors.Join(errors.New("could not start Kafka"), b.stop())
	}
	return b.connect()
}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress() (string, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return free.Addr().String(), free.Close()
}

// StartEmbedded starts `weir broker`.
func StartEmbedded(ctx context.Context, weir string) (*Broker, error) {
	addr, err := FreeAddress()
	if err != nil {
		return nil, err
	}
	p, err := proc.Start(exec.Command(weir, "broker", "--listen", addr))
	if err != nil {
		return nil, err
	}
	ctx, cancel := p.While(ctx)
	defer cancel()
	for ctx.Err() == nil {
		if conn, err := net.Dial("tcp", addr); err == nil {
			_ = conn.Close()
			return (&Broker{Addr: addr, pid: p.Pid(), stop: p.Stop}).connect()
		}
		time.Sleep(20 * time.Millisecond)
	}
	p.Kill()
	return nil, p.Explain(context.Cause(ctx))
}

func (b *Broker) connect() (*Broker, error) {
	client, err := b.Client(kgo.MetadataMinAge(10 * time.Millisecond))
	if err != nil {
		return nil, errors.Join(err, b.stop())
	}
	b.admin = kadm.NewClient(client)
	return b, nil
}

// Client returns a new client of the broker.
func (b *Broker) Client(opts ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(opts, kgo.SeedBrokers(b.Addr))...)
}

// CPU returns the time that the broker has used since it started.
func (b *Broker) CPU() (time.Duration, error) { return proc.CPU(b.pid) }

// Stop ends the broker and discards its data.
func (b *Broker) Stop() error {
	b.admin.Close()
	return b.stop()
}
