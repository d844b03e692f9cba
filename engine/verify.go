package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/entry"
	"github.com/weir/weir/state"
)

// maxProblems is how many of one query's are listed.
const maxProblems = 20

// verifyStored reads all of a stopped state directory, and changes nothing. It needs no broker. It returns
// a JSON array of the objects that weir state verify prints: damage is a verdict there, and not an error.
func verifyStored(ctx context.Context, config entry.VerifyConfig) ([]byte, error) {
	r := &run{Config: Config{StateDir: config.StateDir, Cluster: config.Cluster}}
	if err := r.checkConfig(); err != nil {
		return nil, err
	}
	var all []api.Verification
	for _, dir := range queryDirs(r.StateDir) {
		v := api.Verification{Cluster: filepath.Base(filepath.Dir(dir)), Query: filepath.Base(dir), Directory: dir, Problems: []api.Problem{}}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if (config.Cluster == "" || config.Cluster == v.Cluster) && (config.Query == "" || config.Query == v.Query || strings.HasPrefix(v.Query, config.Query+"#")) {
			all = append(all, verify(v))
		}
	}
	if len(all) == 0 {
		return nil, r.noCheckpoint(config.Query)
	}
	return json.Marshal(all)
}

// queryDirs include those that cannot be listed.
func queryDirs(stateDir string) (dirs []string) {
	clusters, _ := os.ReadDir(stateDir)
	for _, cluster := range clusters {
		queries, _ := os.ReadDir(filepath.Join(stateDir, cluster.Name()))
		for _, query := range queries {
			if dir := filepath.Join(stateDir, cluster.Name(), query.Name()); state.MayHold(dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

// findings gathers a verification.
type findings struct{ api.Verification }

func (f *findings) add(verdict api.Verdict, p api.Problem) {
	if f.Verdict != api.Damaged {
		f.Verdict = verdict
	}
	if f.ProblemCount++; len(f.Problems) < maxProblems {
		p.Message = strings.Replace(p.Message, state.ErrDamaged.Error()+": ", "", 1)
		f.Problems = append(f.Problems, p)
	}
}

func verify(v api.Verification) api.Verification {
	f := &findings{v}
	f.Verdict, f.DiskBytes = api.Sound, state.DiskBytes(v.Directory)
	switch err := f.read(); {
	case errors.Is(err, state.ErrLocked):
		f.Verdict, f.Next = api.InUse, "A running weir has it open. Pause the query or stop the process, and verify again."
	case err != nil:
		f.add(api.Unchecked, api.Problem{Message: err.Error()})
		f.Verdict, f.Next = api.Unchecked, "It may be sound or not."
	case f.Verdict == api.Unfinished:
		f.Next = "A kill or a full disk can leave it so. There is nothing to do: the next start mends it from the changelog."
	case f.Verdict == api.Damaged:
		f.Next = fmt.Sprintf("The changelog in Kafka has the state, and the query rebuilds it from there when it meets the damage. To have that done at its next start, delete %s.", f.Directory)
	}
	return f.Verification
}

func (f *findings) read() error {
	disk, err := state.OpenReader(f.Directory)
	if err != nil {
		return err
	}
	defer func() { _ = disk.Close() }() // nothing was written
	flaws, err := disk.Verify()
	if err != nil {
		return err
	}
	f.Records = disk.Records()
	for _, flaw := range flaws {
		p, verdict := api.Problem{File: flaw.File, Message: "file " + flaw.File + " " + flaw.Problem}, api.Damaged
		if flaw.Key != nil {
			p.Shard, p.Entry = describeKey(flaw.Key)
		} else if flaw.Unfinished {
			verdict = api.Unfinished
		}
		f.add(verdict, p)
	}
	if f.Verdict == api.Damaged {
		return nil // loading could only say the same, less exactly
	}
	return f.load(disk)
}

// load checks that sound records also make up the state of one commit.
func (f *findings) load(disk state.Disk) error {
	s, err := loadCheckpoint(disk, nil)
	switch {
	case errors.Is(err, errNoCheckpoint):
		f.add(api.Unfinished, api.Problem{Message: "it has no whole checkpoint"})
	case errors.Is(err, errTorn) || err == nil && len(s.notes) > 0:
		f.add(api.Unfinished, api.Problem{Message: "a checkpoint was begun and not finished"})
	case errors.Is(err, state.ErrDamaged):
		f.add(api.Damaged, api.Problem{Message: err.Error()})
	case err != nil:
		return err
	default:
		f.AsOf, f.SpilledBytes = clockTime(s.at), int64(s.pipe.Usage().Stored)
		s.pipe.VerifySpills(func(shard, step int, flaw error) {
			f.add(api.Damaged, api.Problem{Shard: &shard, Entry: fmt.Sprint("operator ", step), Message: flaw.Error()})
		})
	}
	return nil
}

// describeKey names a record as docs/state-format.md does.
func describeKey(key []byte) (shard *int, entry string) {
	if state.ShardOf(key) < 0 || len(key) < 2+2+4 {
		return nil, fmt.Sprintf("entry %q", key)
	}
	shard, key = new(state.ShardOf(key)), key[2:len(key)-4]
	if slices.Equal(key, definitionKey) || slices.Equal(key, positionKey) {
		return shard, "the query's " + string(key[1:])
	}
	return shard, fmt.Sprintf("operator %d, %s", key[0], state.Describe(key[1:]))
}
