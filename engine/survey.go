package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/internal/input"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

// surveyStride is how many records share a floor.
const surveyStride = 4096

// survey is what a first pass over a history has found. An archive is in no known order, so only
// such a pass can tell how far the watermark may go without making any of it late.
type survey struct {
	until int64

	mu sync.Mutex
	// floors are the least time of each stride's records, and in the end of all that follow too.
	floors []int64
	census
	flaw string // of a record that has no time
}

type census struct{ read, timed, within, least, most int64 }

func noCensus() census { return census{least: window.Finished, most: window.Unknown} }

// newSurvey fails if the files cannot be read to their end, or have records and none with a time.
func newSurvey(ctx context.Context, file *inputFile, source *sql.Source, progress *atomic.Int64) (*survey, error) {
	s := &survey{until: source.Options.HistoryUntil, census: noCensus()}
	archived := value.Field{Name: input.TimeColumn, Type: value.Timestamp}
	part, columns := jsonrow.Part{Field: archived, Path: []jsonrow.Step{{Name: archived.Name}}}, file.columns
	if source.TimeColumn >= 0 {
		part = source.Reads[source.TimeColumn].Part
	}
	columns.Used = slices.DeleteFunc(slices.Clone(columns.Used), func(f value.Field) bool { return f.Name != part.Path[0].Name })
	blocks := make(chan *input.Block, linkCapacity)
	failures := make([]error, runtime.GOMAXPROCS(0))
	var threads sync.WaitGroup
	for i := range failures {
		threads.Go(func() {
			decoder, list := jsonrow.NewPartDecoder(source.Columns, []jsonrow.Part{part}, source.Options.Times), new(record.List)
			for block := range blocks {
				if list.Reset(); failures[i] == nil {
					failures[i] = block.Unpack(list)
					s.add(block, list, decoder)
				}
				block.Recycle()
			}
		})
	}
	err := file.Read(ctx, columns, progress, func(block *input.Block) error {
		blocks <- block
		return nil
	})
	close(blocks)
	threads.Wait()
	if err = errors.Join(append(failures, err)...); err == nil && s.read > 0 && s.timed == 0 {
		err = fmt.Errorf("no record has an event time in %s; for one, %s", cmp.Or(source.Options.Timestamp, archived.Name), s.flaw)
	}
	for i := len(s.floors) - 2; i >= 0; i-- {
		s.floors[i] = min(s.floors[i], s.floors[i+1])
	}
	return s, err
}

func (s *survey) add(block *input.Block, list *record.List, decoder *jsonrow.Decoder) {
	if len(list.Records) == 0 {
		return
	}
	n, flaw := noCensus(), ""
	decoder.Reset(1)
	for _, r := range list.Records {
		if r.Value == record.Null {
			continue
		}
		n.read++
		if err, times := decoder.Decode(list.Bytes(r.Value), 0), &decoder.Columns[0]; err == nil && !times.Null[0] {
			if n.timed++; times.Ints[0] < s.until {
				n.within, n.least, n.most = n.within+1, min(n.least, times.Ints[0]), max(n.most, times.Ints[0])
			}
		} else if flaw == "" {
			if flaw = "it is missing or null"; err != nil {
				flaw = err.Error()
			}
			place := block.Locate(r.Offset, flaw)
			flaw = fmt.Sprintf("%v: %s", place, place.Problem)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// Offsets count from 1, and positions from 0.
	first, last := int(list.Records[0].Offset-1)/surveyStride, int(list.Records[len(list.Records)-1].Offset-1)/surveyStride
	for len(s.floors) <= last {
		s.floors = append(s.floors, s.until)
	}
	for i := first; i <= last; i++ {
		s.floors[i] = min(s.floors[i], n.least)
	}
	s.census = census{s.read + n.read, s.timed + n.timed, s.within + n.within, min(s.least, n.least), max(s.most, n.most)}
	if s.flaw == "" {
		s.flaw = flaw
	}
}

// after is at most the time of any record that is still to come once so many have been read.
func (s *survey) after(position int64) int64 {
	if i := position / surveyStride; i < int64(len(s.floors)) {
		return s.floors[i]
	}
	return s.until
}

func (s *survey) String() string {
	if s.within == 0 {
		return "it has no record from before history_until"
	}
	return fmt.Sprintf("%s, from %s to %s", count(s.within, "record"), value.FormatTime(s.least), value.FormatTime(s.most))
}
