//go:build unix

package integration

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
)

// whileStoppedAndRunning changes the input of a query that has copied 100 clicks. In the second
// case the query is running but cut off, so that it cannot read what is about to go.
func whileStoppedAndRunning(t *testing.T, change func(w *world), check func(w *world, p *process)) {
	t.Parallel()
	t.Run("stopped", func(t *testing.T) {
		w := newWorld(t)
		w.create("$clicks", 1)
		w.feed(100)
		w.catchUp(copyScript)
		change(w)
		check(w, w.start(copyScript))
	})
	t.Run("running", func(t *testing.T) {
		w := newWorld(t)
		network := w.throughProxy()
		w.create("$clicks", 1)
		w.feed(100)
		p := w.start(copyScript)
		p.commits("$copy", "$clicks")
		network.set(faults{down: true})
		change(w)
		network.set(faults{})
		check(w, p)
	})
}

func TestDeletedInputStopsTheQueryUntilTheLossIsAccepted(t *testing.T) {
	whileStoppedAndRunning(t, func(w *world) {
		w.feed(100)
		var before kadm.Offsets
		before.AddOffset(w.expand("$clicks"), 0, 150, -1)
		w.persist(func(ctx context.Context) error {
			results, err := w.admin.DeleteRecords(ctx, before)
			return errors.Join(err, results.Error())
		})
	}, func(w *world, p *process) {
		p.exits(1).says("partition 0: offsets 100 to 149 were deleted", "--accept-loss")
		w.holds("$copy", wantCopies(w.clicks[:100]))
		w.catchUp(copyScript, "--accept-loss").says("offsets 100 to 149")
		w.feed(10)
		w.catchUp(copyScript)
		w.holds("$copy", wantCopies(slices.Concat(w.clicks[:100], w.clicks[150:])))
	})
}

func TestRecreatedInputStopsTheQueryUntilTheLossIsAccepted(t *testing.T) {
	whileStoppedAndRunning(t, func(w *world) {
		w.remove("$clicks")
		w.create("$clicks", 1)
		w.feed(150) // more than before, so that the old offset is valid in the new topic
	}, func(w *world, p *process) {
		p.exits(1).says("topic $clicks has been recreated", "--accept-loss")
		w.holds("$copy", wantCopies(w.clicks[:100]))
		w.catchUp(copyScript, "--accept-loss").says("has been recreated")
		w.feed(10)
		w.catchUp(copyScript)
		w.holds("$copy", wantCopies(w.clicks))
	})
}

func TestAddedPartitionsAreReadFromTheirStart(t *testing.T) {
	whileStoppedAndRunning(t, func(w *world) {
		results, err := w.admin.UpdatePartitions(w.context(), 3, w.expand("$clicks"))
		must(w.t, errors.Join(err, results.Error()))
		w.awaitPartitions("$clicks", 3)
		w.producer.PurgeTopicsFromClient(w.expand("$clicks"))
		w.feed(90)
	}, func(w *world, p *process) {
		p.commits("$copy", "$clicks")
		p.signal(syscall.SIGINT)
		p.exits(0).says(w.allUsed("$copy"))
		w.holds("$copy", wantCopies(w.clicks))
	})
}
