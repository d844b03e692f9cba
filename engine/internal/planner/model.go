package planner

import (
	"cmp"
	"math"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/engine/internal/trigger"
	"github.com/weir/weir/sql"
)

// Load is a query's input.
type Load struct {
	// Rate is records a second.
	Rate, RecordBytes float64
	Partitions        int
	// Passed is the rows that get past the filters, for each record. RowBytes is what the query needs of one.
	Passed, RowBytes float64
	// Keys is how many different keys they have, and Hottest the share of them that the commonest has.
	Keys, Hottest float64
	// Rows, results for each record, and StateBytes are a running query's own figures. The model estimates those that are 0,
	// and always an aggregation's rows, which do not grow with the rate.
	Rows, StateBytes float64
}

// Cluster is some equal servers.
type Cluster struct {
	Servers, Cores int
	// Memory is the bytes of state that each can hold.
	Memory float64
}

// speed is how much of one query's work a server does in a second, in seconds of one core.
func speed(cores int) float64 { return 1 + furtherCore*float64(cores-1) }

// Limit is what holds an option back.
type Limit string

// The limits.
const (
	Reading     Limit = "reading"
	Network     Limit = "network"
	Aggregating Limit = "aggregating"
	Memory      Limit = "memory"
	HotKey      Limit = "hot-key"
	Partitions  Limit = "partitions"
	Shards      Limit = "shards"
)

// Option is the prediction for one topology.
type Option struct {
	Topology sql.Topology
	// Servers have a part in the query, and Readers are those of them that read its input.
	Servers, Readers int
	// Combine means that readers send partial results. Sent is the rows through the shuffle for each that passes the filters.
	Combine bool
	Sent    float64
	// Delay is the mean seconds from a record's arrival until what it changes is committed. It is infinite if Busy is 1 or more.
	Delay float64
	// Busy is the share of the busiest server that is used, and Cores the CPU that all of them use.
	Busy, Cores float64
	// Spills means that the state of the busiest server does not fit in its memory.
	Spills bool
	// Rows are results a second, and Appends the writes a second to partitions of the shuffle topic.
	Rows, Appends float64
	// MaxRate is the rate at which the busiest server would be full, and Limit the reason.
	MaxRate float64
	Limit   Limit
}

// model is one topology under one load.
type model struct {
	Shape
	Load
	Cluster
	topology sql.Topology
}

// work is what the busiest server does in a second: seconds of one core, or of its network for transfer.
type work struct {
	read, transfer, aggregate float64
	// missing is the part of aggregate that goes to the disk.
	missing float64
	// records are those that it reads.
	records float64
	Option
}

// distinct is how many of some equally likely keys are among n rows.
func distinct(keys, n float64) float64 { return -keys * math.Expm1(-n/keys) }

// largestPart is the greatest share that one of some servers has, of things that cannot be split.
func largestPart(things, servers int) float64 {
	return math.Ceil(float64(things)/float64(servers)) / float64(things)
}

// touched is how many groups a second are changed by so many rows a second, counting each once in a batch.
func (m model) touched(rate, batch float64) float64 {
	if m.kind == windows {
		batch = min(batch, m.slide)
	}
	return distinct(m.Keys, rate*batch) / batch
}

func (m model) results(batch float64) float64 {
	switch passed := m.Rate * m.Passed; {
	case m.kind == totals:
		return m.touched(passed, batch)
	case m.kind == windows && m.changes:
		return m.touched(passed, batch) * max(m.size/m.slide, 1)
	case m.kind == windows:
		return distinct(m.Keys, passed*m.size) / m.slide
	default:
		return cmp.Or(m.Rate*m.Rows, passed)
	}
}

func (m model) stateBytes() float64 {
	switch passed := m.Rate * m.Passed; {
	case m.StateBytes > 0 || m.kind == stateless:
		return m.StateBytes
	case m.kind == totals:
		return m.Keys * groupBytes
	case m.kind == rows:
		return m.Keys*groupBytes + passed*m.size*(m.RowBytes+valueBytes)
	case m.keepsValues:
		return m.Keys*groupBytes + passed*m.size*valueBytes
	default:
		return distinct(m.Keys, passed*m.slide) * max(m.size/m.slide, 1) * groupBytes
	}
}

// combined is the share of a reader's rows that combining would leave. Its table for each shard is emptied
// at every commit, and whenever it is full.
func (m model) combined(rate, batch float64) float64 {
	share := m.touched(rate, batch) / rate
	if room := float64(pipeline.MostCombinedGroups * m.shards); m.Keys > room {
		share = max(share, room/(-m.Keys*math.Log1p(-room/m.Keys)))
	}
	return share
}

// combineBelow is the most that combining may leave of the rows, if it is to be done.
const combineBelow = 0.5

// work is for batches of so many seconds.
func (m model) work(batch float64) (w work) {
	w.Topology, w.Servers, w.Rows = m.topology, 1, m.results(batch)
	if m.topology.Shared() {
		w.Servers = min(m.Servers, m.shards)
	}
	w.Readers = w.Servers
	readShare, passed := 1.0, m.Rate*m.Passed
	if lanes := min(m.Partitions, m.shards); m.topology == sql.Shuffle {
		w.Readers = min(w.Servers, lanes)
		readShare = largestPart(lanes, w.Readers)
	}
	w.records = m.Rate * readShare
	w.read = w.records * (recordCost + byteCost*m.RecordBytes)
	evenShare, hottest := largestPart(m.shards, w.Servers), max(m.Hottest, 1/m.Keys)
	// Rows for a reader's own shards go straight to them. The others cross, perhaps as fewer, and arrive.
	bytes, arriving, crossing, receiving := w.records*m.RecordBytes, passed, 0.0, 0.0
	if m.topology == sql.Shuffle && m.stateful() {
		w.Sent, crossing = 1, passed*(1-evenShare)
		if own := passed * readShare; own > 0 && m.combines && m.combined(own, batch) <= combineBelow {
			w.Combine, w.Sent = true, m.combined(own, batch)
			if w.read += crossing * readShare * updateCost; !m.keepsValues {
				arriving, crossing, hottest = passed-crossing*(1-w.Sent), crossing*w.Sent, 1/m.Keys
			}
		}
		w.Appends = float64(w.Readers*m.shards) * (1 - evenShare) / batch
		receiving = crossing*passCost/2 + w.Appends*appendCost
		w.read += receiving * readShare
	}
	keyShare := hottest + (1-hottest)*evenShare
	if !m.stateful() {
		if keyShare = evenShare; m.topology == sql.Shuffle {
			keyShare, w.Servers = readShare, w.Readers
		}
	}
	bytes += crossing * (readShare + keyShare) * m.RowBytes

	keeping, stored := 0.0, m.touched(passed, batch)
	if m.kind == rows {
		keeping = arriving * keepCost
	} else if m.stateful() {
		keeping = arriving*updateCost + stored*groupCost
	}
	if m.keepsValues {
		keeping += passed * valueCost
	}
	if held := m.stateBytes() * evenShare; held > m.Memory {
		w.Spills, w.missing = true, keyShare*stored*(1-m.Memory/held)*missCost
	}
	shared := receiving + keeping + w.Rows*rowCost + w.missing/keyShare
	w.transfer, w.aggregate = bytes/linkBytes, keyShare*shared+commitCost/batch
	w.Busy = max((w.read+w.aggregate)/speed(m.Cores), w.transfer)
	if w.Cores = w.read/readShare + shared + float64(w.Servers)*commitCost/batch; m.topology == sql.Broadcast {
		w.Cores += float64(w.Servers-1) * w.read
	}
	w.Limit = m.limit(w, hottest > evenShare)
	return w
}

func (m model) limit(w work, hot bool) Limit {
	switch shared := m.topology.Shared(); {
	case w.transfer == w.Busy:
		return Network
	case w.missing > max(w.read, w.aggregate/2):
		return Memory
	case m.topology == sql.Shuffle && w.read >= w.aggregate && m.Partitions < min(m.Servers, m.shards):
		return Partitions
	case w.read >= w.aggregate && m.topology != sql.Shuffle:
		return Reading
	case shared && m.stateful() && hot && w.aggregate > w.read:
		return HotKey
	case shared && m.shards < m.Servers:
		return Shards
	case w.read >= w.aggregate:
		return Reading
	}
	return Aggregating
}

// settle finds the length of batch at which the trigger comes to rest.
func (m model) settle() (batch float64) {
	const rounds = 200
	batch = m.floor
	for range rounds {
		next := max(min((m.work(batch).Busy*batch+commitSeconds)/trigger.Rho, m.ceiling), m.floor)
		if math.Abs(next-batch) < 1e-5 {
			break
		}
		batch = next
	}
	return batch
}

// delay puts the stages in series. Reading and aggregating have the same cores, so each gets what the other leaves.
func (m model) delay(w work, batch float64) float64 {
	if w.Busy >= 1 {
		return math.Inf(1)
	}
	jobs := max(w.records/roundRecords, 1/batch)
	onCores := func(own, other float64) queue {
		return queue{jobs, own / jobs * float64(m.Cores) / (speed(m.Cores) - other), m.Cores}
	}
	commits := 1
	switch m.topology {
	case sql.Shuffle:
		commits += m.steps
	case sql.Broadcast:
		commits = max(m.steps, 1)
	}
	return inSeries(onCores(w.read, w.aggregate), queue{jobs, w.transfer / jobs, 1}, onCores(w.aggregate, w.read)) + float64(commits)*(batch/2+commitSeconds)
}

// MaxRate is the greatest rate that the model is asked about.
const MaxRate = 1e12

// saturate finds the rate that fills the busiest server, when batches are as long as they may be.
func (m model) saturate() (rate float64, limit Limit) {
	low, high := 1.0, MaxRate
	for high > low*1.0001 {
		if m.Rate = math.Sqrt(low * high); m.work(m.longest()).Busy < 1 {
			low = m.Rate
		} else {
			high = m.Rate
		}
	}
	return low, m.work(m.longest()).Limit
}

func (s Shape) longest() float64 { return max(s.floor, s.ceiling) }

// Predict models one topology.
func Predict(s Shape, l Load, c Cluster, topology sql.Topology) Option {
	if l.Keys, l.Partitions = max(l.Keys, 1), cmp.Or(l.Partitions, s.shards); s.keyless {
		l.Keys = 1
	}
	m := model{s, l, c, topology}
	batch := m.settle()
	w := m.work(batch)
	w.Delay = m.delay(w, batch)
	w.MaxRate, w.Limit = m.saturate()
	return w.Option
}
