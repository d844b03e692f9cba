package pipeline

import "slices"

// Outage is the error of something that a query depends on, such as a database, while it is down.
// It is no fault of any record's.
type Outage struct {
	// Service names it for people, as in "the database of table customers".
	Service string
	Cause   error
}

func (o *Outage) Error() string { return o.Service + ": " + o.Cause.Error() }
func (o *Outage) Unwrap() error { return o.Cause }

// retreat undoes what Process has done to the clocks.
func retreat(workers []*worker) {
	for _, w := range slices.Backward(workers) {
		w.clock.Partitions[w.piece.Partition].Greatest = w.base
	}
}
