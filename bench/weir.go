package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/weir/weir/bench/internal/proc"
)

// weirCommand returns `weir run` for a statement over the stream named words.
func (b *bench) weirCommand(ctx context.Context, dir, streamOptions, statement string, args ...string) (*exec.Cmd, error) {
	script := fmt.Sprintf("CREATE STREAM words (word STRING, num BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts'%s);\n%s;\n",
		streamOptions, statement)
	path := filepath.Join(dir, "query.sql")
	if err := os.WriteFile(path, []byte(script), 0o644); err != nil {
		return nil, err
	}
	return exec.CommandContext(ctx, b.weir, append([]string{"run", path}, args...)...), nil
}

// weirInsert returns a command that runs a SELECT from input into a new topic.
func (b *bench) weirInsert(ctx context.Context, dir, input, query string, args ...string) (cmd *exec.Cmd, output string, err error) {
	if output, err = b.newTopic(ctx, "stats"); err != nil {
		return nil, "", err
	}
	cmd, err = b.weirCommand(ctx, dir, fmt.Sprintf(", topic = '%s'", input), "INSERT INTO "+output+"\n"+query,
		append([]string{"--brokers", b.broker.Addr, "--state-dir", filepath.Join(dir, "state")}, args...)...)
	return cmd, output, err
}

// weirOnKafka measures the whole process, from start to exit, with default settings.
func (b *bench) weirOnKafka(name string, j job) contender {
	return contender{name, func(ctx context.Context, dir string) (m measurement, err error) {
		input, err := b.topic(ctx, j.stream)
		if err != nil {
			return m, err
		}
		return b.measureOnTopic(ctx, dir, input, j)
	}}
}

// measureOnTopic runs the job to the end of its input, and checks the output.
func (b *bench) measureOnTopic(ctx context.Context, dir, input string, j job, flags ...string) (m measurement, err error) {
	cmd, output, err := b.weirInsert(ctx, dir, input, j.query.Select(), append([]string{"--until", "end"}, flags...)...)
	if err != nil {
		return m, err
	}
	if m, err = b.withBrokerCPU(func() (proc.Usage, error) { return proc.Run(cmd) }); err != nil {
		return m, err
	}
	m.records, m.rows = j.stream.Records, b.answer(j).Rows()
	return m, b.verifyTopic(ctx, output, b.answer(j))
}

// fileOptions vary a run on a file.
type fileOptions struct {
	lateness bool // declare it, so that windows close as the file is read
	cores    int  // 0 means all
}

func (b *bench) weirOnFile(name string, j job, o fileOptions) contender {
	return contender{name, func(ctx context.Context, dir string) (measurement, error) {
		input, err := b.file(j.stream)
		if err != nil {
			return measurement{}, err
		}
		streamOptions := ""
		if o.lateness {
			streamOptions = ", lateness = '2 seconds'"
		}
		cmd, err := b.weirCommand(ctx, dir, streamOptions, j.query.Select(), "--input", "words="+input, "--output", "json")
		if err != nil {
			return measurement{}, err
		}
		if o.cores > 0 {
			cmd.Env = append(os.Environ(), fmt.Sprintf("GOMAXPROCS=%d", o.cores))
		}
		return b.runPrinting(cmd, dir, j)
	}}
}
