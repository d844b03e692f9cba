package engine

import (
	"errors"
	"time"

	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/state"
)

// A warm copy looks for news after a pause between these, the longer the less it has found.
const (
	leastWarmPause = time.Second
	mostWarmPause  = 8 * time.Second
)

// warmCopy follows a single query's changelog into its state directory, where a session will find it as a checkpoint.
type warmCopy struct {
	*hosted
	store *state.Store
	// tombstoneLife is the changelog's, and 0 until it has been asked for.
	tombstoneLife time.Duration
}

func (h *hosted) keepWarm() (err error) {
	r := h.server.newRun()
	r.Notice = func(message string) { h.log.Info(message) }
	disk, err := newTask(r, h.entry.Plan).openDisk(h.life)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, disk.Close()) }()
	w := &warmCopy{hosted: h}
	if w.store, err = state.NewStore(disk); err != nil {
		return err
	}
	defer func() {
		if h.life.Err() == nil {
			h.tenure.hold(assignment{})
		}
		err = errors.Join(err, w.store.Checkpoint())
	}()
	var saved time.Time
	for pause := leastWarmPause; ; pause = min(2*pause, mostWarmPause) {
		began := time.Now()
		news, err := w.catchUp()
		if err == nil && time.Since(saved) >= millis(h.entry.Plan.Settings.CheckpointInterval) {
			saved, err = time.Now(), w.store.Checkpoint()
		}
		if err != nil {
			return err
		}
		if news {
			pause = leastWarmPause
		}
		if news && time.Since(began) > mostWarmPause { // as long a stretch of new records has come meanwhile
			continue
		}
		if h.tenure.hold(assignment{warm: []int{0}}); !kafka.Sleep(h.life, pause) {
			return nil
		}
	}
}

// catchUp reads what has been committed. A query that has no state yet, or is about to lose it, has nothing to copy.
func (w *warmCopy) catchUp() (news bool, err error) {
	ctx, r := w.life, w.server.shared
	changelog, err := r.client.Topic(ctx, r.name(changelogKind, w.entry.Name))
	if err != nil || !changelog.Exists() || changelog.ID() == w.entry.Void {
		return false, err
	}
	if w.tombstoneLife == 0 {
		limits, err := r.client.Limits(ctx, changelog.Name)
		if err != nil {
			return false, err
		}
		w.tombstoneLife = limits.TombstoneLife
	}
	starts, err := r.client.Starts(ctx, changelog)
	if err != nil {
		return false, err
	}
	stable, err := r.client.Ends(ctx, changelog, kafka.Committed)
	if err != nil {
		return false, err
	}
	ends, err := r.client.Ends(ctx, changelog, kafka.Uncommitted)
	if err != nil {
		return false, err
	}
	mark := w.store.Mark()
	if checkMark(mark, changelog.ID(), starts, ends, w.tombstoneLife) != "" {
		if err := w.store.Clear(); err != nil {
			return false, err
		}
		mark = state.Mark{Changelog: changelog.ID(), Offsets: starts, Time: time.Now().UnixMilli()}
	}
	for p, offset := range mark.Offsets {
		stable[p] = max(stable[p], offset)
		news = news || stable[p] > offset
	}
	_, err = replay(ctx, r.client, changelog, w.store, mark, stable, func(_ []int64, waiting int) error {
		if waiting > mostLoad {
			return w.store.Checkpoint()
		}
		return nil
	})
	return news, err
}
