package workload

import "fmt"

// A Query is COUNT, SUM, AVG, MIN and MAX by word over a sliding window.
type Query struct {
	Window, Slide int  // seconds
	Distinct      bool // also COUNT(DISTINCT num)
}

// Select returns the query in weir's SQL, over a stream named words.
func (q Query) Select() string {
	distinct := ""
	if q.Distinct {
		distinct = " COUNT(DISTINCT num) AS nums,"
	}
	return fmt.Sprintf(`SELECT word, window_end, COUNT(*) AS n,%s
  SUM(num) AS total, AVG(num) AS mean, MIN(num) AS lo, MAX(num) AS hi
FROM words OVER (WINDOW %d SECONDS, SLIDE %d SECONDS) GROUP BY word`, distinct, q.Window, q.Slide)
}

// overhangMillis puts the watermark at a cut half-way between two seconds, so
// that all partitions agree on which windows have closed.
const overhangMillis = LatenessMillis + 1500

// WholeSlides rounds a number of records to whole slides of event time, at least one.
func (q Query) WholeSlides(s Stream, records int) int {
	perSlide := s.Rate * q.Slide
	return max(1, (records+perSlide/2)/perSlide) * perSlide
}

// Cut rounds a number of records to a point just after a window closes. From
// there, each whole slide that an engine reads closes exactly one more.
func (q Query) Cut(s Stream, records int) int {
	return q.WholeSlides(s, records) + s.Rate*overhangMillis/1000
}

// Closed returns the end of the last window that has closed at a cut.
func (q Query) Closed(s Stream, cut int) (millis int64) {
	watermark := s.nominalMillis(cut) - LatenessMillis
	return watermark - watermark%q.slideMillis()
}

func (q Query) slideMillis() int64  { return int64(q.Slide) * 1000 }
func (q Query) windowMillis() int64 { return int64(q.Window) * 1000 }
