package main

import (
	"context"
	"os/exec"
	"path/filepath"

	"github.com/weir/weir/bench/internal/proc"
)

// suiteInferred leaves out the columns and their types. The stream's time column is still named,
// because Kafka's timestamps would give other windows, and so other work.
func suiteInferred(ctx context.Context, b *bench) error {
	j := job{b.stream(b.records), reference}
	m, err := b.compare(ctx, "Inferred columns", "The reference query, with its columns declared and with them inferred.",
		b.weirOnKafka("Kafka, declared", j), b.inferredOnKafka("Kafka, inferred", j),
		b.weirOnFile("File, declared", j, fileOptions{}), b.inferredOnFile("File, inferred", j))
	if err != nil {
		return err
	}
	for i, source := range []string{"Kafka", "a file"} {
		b.results.AtMost("CPU with inferred columns against declared, on "+source, m[2*i+1].CPU.Seconds()/m[2*i].CPU.Seconds(), 1.1, "x")
	}
	return nil
}

func (b *bench) inferredOnKafka(name string, j job) contender {
	return contender{name, func(ctx context.Context, dir string) (m measurement, err error) {
		input, err := b.topic(ctx, j.stream)
		if err != nil {
			return m, err
		}
		output, err := b.newTopic(ctx, "stats")
		if err != nil {
			return m, err
		}
		script := "CREATE STREAM words WITH (timestamp = 'ts', topic = '" + input + "'); INSERT INTO " + output + " " + j.query.Select()
		cmd := exec.CommandContext(ctx, b.weir, "run", "-e", script, "--brokers", b.broker.Addr, "--state-dir", filepath.Join(dir, "state"), "--until", "end")
		if m, err = b.withBrokerCPU(func() (proc.Usage, error) { return proc.Run(cmd) }); err != nil {
			return m, err
		}
		m.records, m.rows = j.stream.Records, b.answer(j).Rows()
		return m, b.verifyTopic(ctx, output, b.answer(j))
	}}
}

func (b *bench) inferredOnFile(name string, j job) contender {
	return contender{name, func(ctx context.Context, dir string) (measurement, error) {
		input, err := b.file(j.stream)
		if err != nil {
			return measurement{}, err
		}
		script := "CREATE STREAM words WITH (timestamp = 'ts'); " + j.query.Select()
		return b.runPrinting(exec.CommandContext(ctx, b.weir, "run", "-e", script, "--input", "words="+input, "--output", "json"), dir, j)
	}}
}
