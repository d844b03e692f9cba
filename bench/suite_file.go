package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
)

func suiteFile(ctx context.Context, b *bench) error {
	duckdb, err := b.findDuckDB(ctx)
	if err != nil {
		return err
	}
	banner, err := exec.CommandContext(ctx, duckdb, "--version").Output()
	if err != nil {
		return fmt.Errorf("%s --version: %w", duckdb, err)
	}
	version, _, _ := strings.Cut(strings.TrimSpace(string(banner)), " ")

	const title = "A JSON-lines file"
	j := job{b.stream(b.records), reference}
	m, err := b.compare(ctx, title, "The reference query. Both are measured from start to exit, and print JSON lines.",
		b.weirOnFile("weir", j, fileOptions{}), b.duckdbOnFile("DuckDB "+version, duckdb, j))
	if err != nil {
		return err
	}
	b.results.AtMost("CPU on a file against DuckDB", m[0].CPU.Seconds()/m[1].CPU.Seconds(), 0.5, "x")
	return b.drawBars("file-speed", title, "records per CPU-second", m, measurement.perCPUSecond)
}

func suiteCores(ctx context.Context, b *bench) error {
	if runtime.NumCPU() < 2 {
		return errors.New("this machine has only one core")
	}
	j := job{b.stream(b.records), reference}
	m, err := b.compare(ctx, "Two cores against one", "The reference query on a file, limited by GOMAXPROCS.",
		b.weirOnFile("1 core", j, fileOptions{cores: 1}), b.weirOnFile("2 cores", j, fileOptions{cores: 2}))
	if err != nil {
		return err
	}
	b.results.AtLeast("Speed on two cores against one", m[0].Wall.Seconds()/m[1].Wall.Seconds(), 1.7, "x")
	return nil
}
