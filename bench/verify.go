package main

import (
	"bufio"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/workload"
)

func (b *bench) verifyTopic(ctx context.Context, topic string, want workload.Digest) error {
	got := workload.Digest{}
	if err := b.broker.ReadAll(ctx, topic, got.AddJSON); err != nil {
		return err
	}
	return got.Compare(want)
}

// runPrinting measures a command that prints the job's rows, and checks them.
func (b *bench) runPrinting(cmd *exec.Cmd, dir string, j job) (m measurement, err error) {
	m, err = runChecked(cmd, dir, b.answer(j))
	m.records = j.stream.Records
	return m, err
}

// runChecked sends the rows to a file, since reading a pipe would take a core from the command.
func runChecked(cmd *exec.Cmd, dir string, want workload.Digest) (m measurement, err error) {
	out, err := os.Create(filepath.Join(dir, "rows.jsonl"))
	if err != nil {
		return m, err
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	cmd.Stdout = out
	if m.Usage, err = proc.Run(cmd); err != nil {
		return m, err
	}
	if _, err := out.Seek(0, 0); err != nil {
		return m, err
	}
	got, lines := workload.Digest{}, bufio.NewScanner(out)
	lines.Buffer(make([]byte, 1<<20), 1<<20)
	for lines.Scan() {
		if err := got.AddJSON(lines.Bytes()); err != nil {
			return m, err
		}
	}
	m.rows = got.Rows()
	return m, errors.Join(lines.Err(), got.Compare(want))
}
