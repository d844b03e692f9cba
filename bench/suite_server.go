package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir/bench/internal/broker"
	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/report"
	"github.com/weir/weir/bench/internal/workload"
)

const (
	serverQueries = 100
	lightRate     = 20 // records a second, to each topic
	lightKeys     = 10
)

type serverFigures struct {
	startUp       time.Duration
	busy, idle    proc.Usage
	settledRSS    int64
	brokerIdleCPU time.Duration
}

func suiteServer(ctx context.Context, b *bench) error {
	t := report.Table{
		Title: fmt.Sprintf("%d queries in one server", serverQueries),
		Note: fmt.Sprintf("Each is the reference query on %d words. Each topic gets %d records a second, and then none. CPU is a share of one core. One run.",
			lightKeys, lightRate),
		Header: []string{"Input", "Start-up s", "Peak MB", "Settled MB", "Busy CPU %", "Idle CPU %", "Broker's idle CPU %"},
	}
	for _, layout := range []struct {
		name   string
		topics int
	}{{"one topic", 1}, {"a topic each", serverQueries}} {
		var f serverFigures
		err := b.attempt(ctx, func(ctx context.Context, dir string) (err error) {
			f, err = b.measureServer(ctx, dir, layout.topics)
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", layout.name, err)
		}
		peak, settled := measurement{Usage: f.idle}.megabytes(), measurement{Usage: proc.Usage{PeakRSS: f.settledRSS}}.megabytes()
		percent := func(cpu, wall time.Duration) float64 { return 100 * cpu.Seconds() / wall.Seconds() }
		idle := percent(f.idle.CPU, f.idle.Wall)
		t.Add(layout.name, seconds(f.startUp), report.Count(peak), report.Count(settled), fmt.Sprintf("%.1f", percent(f.busy.CPU, f.busy.Wall)),
			fmt.Sprintf("%.1f", idle), fmt.Sprintf("%.1f", percent(f.brokerIdleCPU, f.idle.Wall)))
		b.results.AtMost(fmt.Sprintf("Peak memory of %d queries, %s", serverQueries, layout.name), peak, 500, " MB")
		b.results.AtMost(fmt.Sprintf("Share of a core for %d idle queries, %s", serverQueries, layout.name), idle, 5, "%")
	}
	b.results.add(t)
	return nil
}

// A fleet is the queries of one server and their topics.
type fleet struct {
	url             string
	script          string
	inputs, outputs []string
	job             job
	want            workload.Digest
}

func (b *bench) newFleet(ctx context.Context, topics int) (*fleet, error) {
	f := &fleet{job: job{workload.Stream{Seed: b.seed, Keys: lightKeys, Rate: lightRate}, reference}}
	// By default, long enough for every query to make a checkpoint.
	f.job.stream.Records = lightRate * int(4*b.duration.Seconds())
	f.want = b.answer(f.job).Through(lightWatermark(f.job.stream))
	// Otherwise a long -duration would measure the clock closing the open windows.
	script := []string{"SET quiet = '1 hour'"}
	for i := range serverQueries {
		if i < topics {
			input, err := b.newTopic(ctx, "words")
			if err != nil {
				return nil, err
			}
			f.inputs = append(f.inputs, input)
			script = append(script, "CREATE STREAM "+input+" (word STRING, num BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts')")
		}
		output, err := b.newTopic(ctx, "stats")
		if err != nil {
			return nil, err
		}
		f.outputs = append(f.outputs, output)
		script = append(script, "INSERT INTO "+output+"\n"+strings.Replace(reference.Select(), "FROM words", "FROM "+f.inputs[i%topics], 1))
	}
	f.script = strings.Join(script, ";\n") + ";\n"
	return f, nil
}

// lightWatermark is where a stream leaves the watermark once feed has ended every partition alike.
func lightWatermark(s workload.Stream) int64 { return newest(s).Millis - workload.LatenessMillis }

func newest(s workload.Stream) workload.Event {
	e := s.Event(0)
	for i := range s.Records {
		if next := s.Event(i); next.Millis > e.Millis {
			e = next
		}
	}
	return e
}

func (b *bench) measureServer(ctx context.Context, dir string, topics int) (figures serverFigures, err error) {
	f, err := b.newFleet(ctx, topics)
	if err != nil {
		return figures, err
	}
	address, err := broker.FreeAddress()
	if err != nil {
		return figures, err
	}
	f.url = "http://" + address
	weir, err := proc.Start(exec.CommandContext(ctx, b.weir, "serve", "--listen", address, "--brokers", b.broker.Addr,
		"--state-dir", filepath.Join(dir, "state"), "--cluster", filepath.Base(dir)))
	if err != nil {
		return figures, err
	}
	defer weir.Kill()
	running, cancel := weir.While(ctx)
	defer cancel()
	if figures, err = b.driveServer(running, weir, f); err != nil {
		return figures, weir.Explain(err)
	}
	if err := weir.Stop(); err != nil {
		return figures, err
	}
	for _, output := range f.outputs {
		if err := b.verifyTopic(ctx, output, f.want); err != nil {
			return figures, fmt.Errorf("%s: %w", output, err)
		}
	}
	return figures, nil
}

func (b *bench) driveServer(ctx context.Context, weir *proc.Process, f *fleet) (figures serverFigures, err error) {
	if err := f.await(ctx, 0, nil); err != nil {
		return figures, err
	}
	began, submit := time.Now(), exec.CommandContext(ctx, b.weir, "submit", "-", "--server", f.url)
	submit.Stdin = strings.NewReader(f.script)
	if _, err := proc.Run(submit); err != nil {
		return figures, err
	}
	if err := f.await(ctx, serverQueries, func(q queryStatus) bool { return q.State == "running" }); err != nil {
		return figures, err
	}
	figures.startUp = time.Since(began)

	if figures.busy, err = during(weir, func() error { return b.feed(ctx, f) }); err != nil {
		return figures, err
	}
	figures.settledRSS = proc.RSS(weir.Pid())
	if err := f.await(ctx, serverQueries, func(q queryStatus) bool { return q.Records.Rows >= f.want.Rows() }); err != nil {
		return figures, err
	}
	// By then the last batch is committed, and the default idle of 5 s has passed.
	if err := sleep(ctx, 7*time.Second); err != nil {
		return figures, err
	}
	idle, err := b.withBrokerCPU(func() (proc.Usage, error) {
		return during(weir, func() error { return sleep(ctx, b.duration) })
	})
	figures.idle, figures.brokerIdleCPU = idle.Usage, idle.brokerCPU
	return figures, err
}

// feed sends the stream to every input at its own pace. It then repeats the newest event in every
// partition, so that the windows that close do not depend on which partitions fall idle first.
// Those copies are only in windows that stay open.
func (b *bench) feed(ctx context.Context, f *fleet) error {
	client, err := b.broker.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return err
	}
	defer client.Close()
	s, began := f.job.stream, time.Now()
	send := func(events []workload.Event) error {
		var records []*kgo.Record
		for _, topic := range f.inputs {
			for i, e := range events {
				r := broker.Record(topic, s, e)
				r.Partition = int32(i % broker.Partitions)
				records = append(records, r)
			}
		}
		return client.ProduceSync(ctx, records...).FirstErr()
	}
	for next := 0; next < s.Records; {
		var events []workload.Event
		for ; next < s.Records && len(events) < broker.Partitions; next++ {
			events = append(events, s.Event(next))
		}
		if err := errors.Join(send(events), sleep(ctx, time.Until(began.Add(time.Duration(next)*time.Second/lightRate)))); err != nil {
			return err
		}
	}
	return send(slices.Repeat([]workload.Event{newest(s)}, broker.Partitions))
}

type queryStatus struct {
	Name, State string
	WaitingFor  string `json:"waiting_for"`
	Records     struct{ Rows int }
}

// await returns once the server answers with that many queries, all of them done.
func (f *fleet) await(ctx context.Context, queries int, done func(queryStatus) bool) error {
	for {
		all, err := f.statuses(ctx)
		if err == nil && len(all) != queries {
			err = fmt.Errorf("the server has %d queries, want %d", len(all), queries)
		}
		for _, q := range all {
			if q.State == "failed" {
				return fmt.Errorf("query %s failed: %s", q.Name, q.WaitingFor)
			} else if err == nil && !done(q) {
				err = fmt.Errorf("query %s is %s with %d rows: %s", q.Name, q.State, q.Records.Rows, q.WaitingFor)
			}
		}
		if err == nil {
			return nil
		}
		if stopped := sleep(ctx, 250*time.Millisecond); stopped != nil {
			return errors.Join(stopped, err)
		}
	}
}

func (f *fleet) statuses(ctx context.Context) ([]queryStatus, error) {
	var list struct{ Queries []queryStatus }
	err := getJSON(ctx, f.url+"/v1/queries", &list)
	return list.Queries, err
}

func getJSON(ctx context.Context, url string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return json.NewDecoder(response.Body).Decode(into)
}
