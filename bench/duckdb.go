package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/weir/weir/bench/internal/proc"
)

// duckdbQuery sums each slide once and then spreads the sums over their
// windows, which is far cheaper than spreading the records.
const duckdbQuery = `
SET autoinstall_known_extensions = false;
SET preserve_insertion_order = false;
COPY (
  WITH panes AS (
    SELECT word, ts // %[2]d AS pane, count(*) AS n, sum(num)::BIGINT AS total, min(num) AS lo, max(num) AS hi
    FROM read_json('%[1]s', format = 'newline_delimited', columns = {word: 'VARCHAR', num: 'BIGINT', ts: 'BIGINT'})
    GROUP BY ALL
  ), windows AS (
    SELECT word, pane + step AS last, sum(n)::BIGINT AS n, sum(total)::BIGINT AS total, min(lo) AS lo, max(hi) AS hi
    FROM panes, range(%[3]d) AS steps(step)
    GROUP BY ALL
  )
  SELECT word, strftime(epoch_ms((last + 1) * %[2]d), '%%Y-%%m-%%dT%%H:%%M:%%S.%%gZ') AS window_end,
    n, total, total / n AS mean, lo, hi
  FROM windows
) TO '/dev/stdout' (FORMAT json, USE_TMP_FILE false);`

func (b *bench) duckdbOnFile(name, binary string, j job) contender {
	return contender{name, func(ctx context.Context, dir string) (measurement, error) {
		input, err := b.file(j.stream)
		if err != nil {
			return measurement{}, err
		}
		query := fmt.Sprintf(duckdbQuery, strings.ReplaceAll(input, "'", "''"), j.query.Slide*1000, j.query.Window/j.query.Slide)
		return b.runPrinting(exec.CommandContext(ctx, binary, "-init", os.DevNull, "-bail", "-c", query), dir, j)
	}}
}

// findDuckDB returns the path of DuckDB's command, installing it if need be.
func (b *bench) findDuckDB(ctx context.Context) (string, error) {
	if b.duckdb != "" {
		return b.duckdb, nil
	}
	prefix, err := filepath.Abs("../.cache/duckdb")
	if err != nil {
		return "", err
	}
	installed := filepath.Join(prefix, "bin", "duckdb")
	for _, name := range []string{"duckdb", installed} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	for _, installer := range []string{"micromamba", "mamba", "conda"} {
		if _, err := exec.LookPath(installer); err == nil {
			_, err := proc.Run(exec.CommandContext(ctx, installer, "create", "-y", "-p", prefix, "-c", "conda-forge", "duckdb-cli"))
			return installed, err
		}
	}
	return "", errors.New("found neither duckdb nor micromamba, mamba or conda to install it with: set -duckdb")
}
