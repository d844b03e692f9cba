package planner

// Seconds of one core. docs/scaling.md says which the costs suite of the benchmark measures, and how.
const (
	// recordCost and byteCost are for fetching, decoding and filtering.
	recordCost = 215e-9
	byteCost   = 3.2e-9
	// updateCost is for adding a row to its group, and groupCost for finding and storing a group once in a batch.
	updateCost = 95e-9
	groupCost  = 1900e-9
	// valueCost is more for a row whose value is kept, as by COUNT(DISTINCT).
	valueCost = 420e-9
	// keepCost is for a row that is stored whole, as in a join.
	keepCost = 2100e-9
	// rowCost is for computing, encoding and writing a result.
	rowCost = 560e-9
	// passCost is for a row that goes through the shuffle topic, half at each end.
	passCost = 1400e-9
	// missCost is for a group or row that has to come from the disk.
	missCost = 4e-6
	// commitCost is for a batch, and appendCost for each partition of the shuffle topic that it writes or reads.
	commitCost = 4e-3
	appendCost = 30e-6
)

const (
	// commitSeconds is how long a commit takes by the clock.
	commitSeconds = 0.025
	// furtherCore is what each core after the first adds to one query's speed.
	furtherCore = 0.25
	// linkBytes a second is assumed of each server's network: 10 Gbit/s.
	linkBytes = 1.25e9
	// groupBytes is the memory for a group in a pane, and valueBytes for each value that a group keeps.
	groupBytes = 120
	valueBytes = 24
	// roundRecords is the most that a server takes on at a time, and so the size of a job in the queues.
	roundRecords = 8192
)
