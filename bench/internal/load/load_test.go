package load

import (
	"slices"
	"testing"
	"time"

	"github.com/weir/weir/bench/internal/workload"
)

func TestSineSwingsAboutItsMean(t *testing.T) {
	var perSecond [8]int
	sends := Schedule(1, Sine(1000, 10), 0, 8*time.Second)
	for _, send := range sends {
		perSecond[send.Due/time.Second]++
	}
	if len(sends) < 7990 || len(sends) > 8010 || perSecond[0] < 1500 || perSecond[2] > 500 {
		t.Errorf("%d records, by second %v", len(sends), perSecond)
	}
}

func TestJumpComesHalfWayAfterTheLeadIn(t *testing.T) {
	sends := Schedule(1, Jump(1000, 5, 5000), time.Second, 2*time.Second)
	first := slices.IndexFunc(sends, func(s Send) bool { return s.Event.Word >= 5 })
	if first < 0 || sends[first].Due != 2*time.Second {
		t.Errorf("the first new key is record %d of %d", first, len(sends))
	}
}

func threeSends() []Send {
	return []Send{
		{workload.Event{Word: 1, Num: 10}, 0},
		{workload.Event{Word: 2, Num: 5}, 10},
		{workload.Event{Word: 1, Num: 20}, 20},
	}
}

func TestARowAnswersItsWordsEarlierRecords(t *testing.T) {
	tracker := NewTracker(threeSends(), 0)
	if err := tracker.Observe([]byte(`{"word":"w2","n":1,"total":5}`), 15); err != nil {
		t.Fatal(err)
	}
	if tracker.Unanswered() != 2 {
		t.Errorf("%d records are unanswered, want 2", tracker.Unanswered())
	}
	if err := tracker.Observe([]byte(`{"word":"w1","n":2,"total":30}`), 50); err != nil {
		t.Fatal(err)
	}
	if got := tracker.Delays(0, 100); !slices.Equal(got, []time.Duration{50, 5, 30}) {
		t.Errorf("delays are %v", got)
	}
	if got := tracker.Delays(10, 20); !slices.Equal(got, []time.Duration{5}) {
		t.Errorf("delays from 10 to 20 are %v", got)
	}
	if tracker.Unanswered() != 0 || tracker.Backlog() != 2 {
		t.Errorf("%d unanswered and a backlog of %d, want 0 and 2", tracker.Unanswered(), tracker.Backlog())
	}
}

func TestWrongRowsAreCaught(t *testing.T) {
	const first = `{"word":"w1","n":1,"total":10}`
	for _, row := range []string{
		first,
		`{"word":"w1","n":2,"total":31}`,
		`{"word":"w1","n":3,"total":30}`,
		`{"word":"w3","n":1,"total":5}`,
		`{"word":"w2"}`,
		``,
	} {
		tracker := NewTracker(threeSends(), 0)
		if err := tracker.Observe([]byte(first), 30); err != nil {
			t.Fatal(err)
		}
		if tracker.Observe([]byte(row), 40) == nil {
			t.Errorf("%q passed", row)
		}
	}
}
