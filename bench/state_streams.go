package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/workload"
)

// statePeer's heap is on top of the memory that its state may have.
var statePeer = peer{module: "streams", class: "weir.bench.StatePeer", heap: "512m"}

const mostStreamsWarmUp = 500_000

func (b *bench) streamsNote() string {
	return fmt.Sprintf("Kafka Streams is measured once warm, for at most %v, so it may not reach the end of the input, and it never closes the window. "+
		"Both favour it. Its changelog was checked against the records that it committed.", b.streamsLimit)
}

func (b *bench) crowdOnStreams(ctx context.Context, dir string, c workload.Crowd, input string) (m measurement, err error) {
	output, err := b.newTopic(ctx, "stats")
	if err != nil {
		return m, err
	}
	warmUp, q := min(c.Records()/3, mostStreamsWarmUp), workload.CrowdQuery
	args := []string{b.broker.Addr, input, output, filepath.Join(dir, "state")}
	for _, n := range []any{
		q.Window, q.Slide, peerCommitInterval.Milliseconds(), runtime.NumCPU(),
		b.scaled(crowdMemory), warmUp, c.Records(), b.streamsLimit.Milliseconds(),
	} {
		args = append(args, fmt.Sprint(n))
	}
	cmd, err := statePeer.java(ctx, dir, []string{"-Xms" + statePeer.heap, "-Xmx" + statePeer.heap}, args...)
	if err != nil {
		return m, err
	}
	var printed bytes.Buffer
	cmd.Stdout = &printed
	if m.Usage, err = proc.Run(cmd); err != nil {
		return m, err
	}
	_, figures, _ := strings.Cut(printed.String(), "measured ")
	if _, err := fmt.Sscan(figures, &m.records, &m.CPU, &m.Wall); err != nil || m.records == 0 || m.CPU == 0 {
		return m, fmt.Errorf("no measurement in %q: raise -scale", printed.String())
	}
	return m, b.verifyStreamsState(ctx, c, input, output, warmUp+m.records)
}

// verifyStreamsState stands in for checking rows, of which an open window has none.
func (b *bench) verifyStreamsState(ctx context.Context, c workload.Crowd, input, application string, processed int) error {
	committed, err := b.broker.Committed(ctx, application, input)
	if err != nil {
		return err
	}
	records := 0
	for _, offset := range committed {
		records += int(offset)
	}
	if records < processed {
		return fmt.Errorf("it committed %d records, and was measured on %d", records, processed)
	}
	changelog := application + "-stats-changelog"
	ends, err := b.broker.Ends(ctx, changelog)
	if err != nil {
		return err
	}
	got, want, recomputed := c.NewTally(), c.NewTally(), make(chan error)
	go func() { recomputed <- b.broker.ReadBefore(ctx, input, committed, want.AddRecord) }()
	if err := errors.Join(b.broker.ReadBefore(ctx, changelog, ends, got.SetStored), <-recomputed); err != nil {
		return err
	}
	return got.Digest().Compare(want.Digest())
}
