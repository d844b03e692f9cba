package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/internal/kafka"
)

const (
	clock = "clock"
	// notableSkew is the default lateness: from there on, a clock can decide which window is open.
	notableSkew = 2 * time.Second
	harmfulSkew = time.Minute
	clockTries  = 3
)

// reading is how far this machine's clock is ahead of a broker's, give or take doubt.
type reading struct {
	broker      int32
	skew, doubt time.Duration
}

// sure is the part of the skew that the request's own duration cannot explain.
func (r reading) sure() time.Duration { return max(r.skew.Abs()-r.doubt, 0) }

// checkClock compares this clock with the time that each leader stamps on a record.
func (e *exam) checkClock(ctx context.Context, topic kafka.Topic) Check {
	best := map[int32]reading{}
	err := e.step(ctx, func(ctx context.Context) error {
		producer, err := e.client.Producer(ctx)
		if err != nil {
			return err
		}
		for range clockTries {
			for p, b := range e.samples(topic) {
				sent := e.now()
				if err := producer.Send(ctx, []*kafka.Batch{b}); err != nil {
					return err
				}
				half := e.now().Sub(sent) / 2
				r := reading{topic.Leaders[p], sent.Add(half).Sub(time.UnixMilli(b.Appended)), half + time.Millisecond}
				if old, found := best[r.broker]; b.Appended > 0 && (!found || r.doubt < old.doubt) {
					best[r.broker] = r
				}
			}
		}
		return nil
	})
	if err != nil {
		return e.failure(ctx, clock, err)
	} else if len(best) == 0 {
		return Check{clock, Skipped, "these brokers do not stamp records with their clock, so it cannot be compared", ""}
	}
	return judgeClock(best)
}

func judgeClock(readings map[int32]reading) Check {
	var worst reading
	var bound time.Duration
	for _, r := range readings {
		if bound = max(bound, r.skew.Abs()+r.doubt); r.sure() > worst.sure() {
			worst = r
		}
	}
	if worst.sure() < notableSkew {
		return Check{clock, OK, fmt.Sprintf("this machine's is within %d ms of the brokers'", bound.Milliseconds()+1), ""}
	}
	result, side, effect := Warning, "ahead of", "windows of quiet topics may close early, and make records late"
	if worst.sure() >= harmfulSkew {
		result = Failed
	}
	if worst.skew < 0 {
		side, effect = "behind", "windows close late, and records may be taken for future ones"
	}
	return Check{clock, result, fmt.Sprintf("this machine's is %v %s broker %d's, so %s", worst.skew.Abs().Round(time.Second), side, worst.broker, effect),
		"Synchronise both clocks, with NTP for example."}
}
