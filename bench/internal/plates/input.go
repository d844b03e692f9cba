package plates

import (
	"bufio"
	"bytes"
	"io"
	"math"
	"slices"

	"github.com/weir/weir/examples/traffic/city"
)

// Config sizes an Input.
type Config struct {
	City city.Config
	// History is how many sightings are in the file, but for those that share the last one's millisecond.
	History int
	// Parts are how many follow, in each part of the topic.
	Parts      []int
	Partitions int
}

// Input is what follows a history, and the answer to it all.
type Input struct {
	Cameras []byte // as CSV
	// History counts the sightings in the file, and Plates their different plates.
	History, Plates int
	Parts           []Part

	cutOver int64
	rows    []row
}

// A Part is some sightings for the topic.
type Part struct {
	Sightings []city.Sighting
	// Rows is how many the watermark has released by its end, the history's included.
	Rows int
}

// Append appends the i'th sighting, and returns what decides its partition.
func (p Part) Append(dst []byte, i int) ([]byte, uint64) {
	return p.Sightings[i].AppendJSON(dst), uint64(p.Sightings[i].Plate)
}

// Generate writes the history as JSON lines, and returns the rest.
func Generate(config Config, history io.Writer) (*Input, error) {
	in := &Input{}
	// The answer is computed from a second copy of the city, on another core.
	toWrite, err := city.New(config.City)
	if err != nil {
		return nil, err
	}
	toSearch, _ := city.New(config.City)
	var cameras bytes.Buffer
	if err := toSearch.WriteCameras(&cameras); err != nil {
		return nil, err
	}
	in.Cameras = cameras.Bytes()
	s, err := newSearch(config, in.Cameras)
	if err != nil {
		return nil, err
	}
	written := make(chan error)
	go func() {
		out := bufio.NewWriterSize(history, 1<<20)
		past(toWrite, config.History, func(seen city.Sighting) {
			_, _ = out.Write(append(seen.AppendJSON(out.AvailableBuffer()), '\n')) // Flush has the error
		})
		written <- out.Flush()
	}()
	in.follow(config, toSearch, s)
	return in, <-written
}

// past visits n sightings and those in the same millisecond as the last, and returns the next.
func past(c *city.City, n int, visit func(city.Sighting)) city.Sighting {
	for last := int64(0); ; n-- {
		next := c.Next()
		if n <= 0 && next.Time > last {
			return next
		}
		visit(next)
		last = next.Time
	}
}

func (in *Input) follow(config Config, c *city.City, s *search) {
	next := past(c, config.History, s.add)
	in.cutOver, in.History, in.Plates = next.Time, s.sightings(), s.plates
	newest := slices.Repeat([]int64{math.MinInt64 / 2}, config.Partitions)
	for _, n := range config.Parts {
		part := Part{Sightings: make([]city.Sighting, n)}
		for i := range n {
			s.add(next)
			part.Sightings[i], newest[next.Plate%config.Partitions] = next, next.Time
			next = c.Next()
		}
		watermark := slices.Min(newest) - lateness.Milliseconds()
		for part.Rows = len(s.rows); part.Rows > 0 && s.rows[part.Rows-1].later >= watermark; {
			part.Rows--
		}
		in.Parts, in.rows = append(in.Parts, part), s.rows[:part.Rows]
	}
}
