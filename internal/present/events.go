package present

import (
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/render"
)

const (
	// gatherFor lets the rows of one window, which arrive one by one, set a table's widths together.
	gatherFor = 30 * time.Millisecond
	// maxGathered is how many bytes of rows are printed without waiting.
	maxGathered = 256 << 10
)

// Events prints the server-sent events of a SELECT.
type Events struct {
	output Output
	mu     sync.Mutex
	rows   *rows
	timer  *time.Timer
	failed error
}

// NewEvents returns a printer of events, which the caller closes.
func (o Output) NewEvents() *Events { return &Events{output: o} }

// Add takes an event. It returns that of an error as an *api.Error.
func (e *Events) Add(event api.Event) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if event.Kind == api.RowEvent {
		return e.addRow(event.Data)
	}
	e.flush()
	return errors.Join(e.failed, e.addOther(event))
}

func (e *Events) addRow(row []byte) error {
	if e.rows == nil {
		return errors.New("the server sent a row before its columns")
	}
	if err := e.rows.add(row, ""); err != nil {
		return err
	}
	if e.rows.result.Size() >= maxGathered {
		e.flush()
	} else if e.timer == nil {
		e.timer = time.AfterFunc(gatherFor, func() { _ = e.Close() }) // the next call reports a failure
	}
	return e.failed
}

func (e *Events) addOther(event api.Event) (err error) {
	var said struct{ Message, Key string }
	switch event.Kind {
	case api.ColumnsEvent:
		var columns []api.Column
		if err = json.Unmarshal(event.Data, &columns); err == nil {
			e.rows = newRows(e.output.To, e.output.Format, columns)
		}
	case api.NoticeEvent:
		if err = json.Unmarshal(event.Data, &said); err == nil {
			e.output.Note("%s", said.Message)
		}
	case api.DeleteEvent:
		if err = json.Unmarshal(event.Data, &said); err == nil && e.output.Format == render.JSON {
			return jsonLines(e.output, map[string]any{"_key": said.Key, "_deleted": true})
		} else if err == nil {
			e.output.Note("(deleted: %s)", safe(said.Key))
		}
	case api.DoneEvent:
		var records api.Records
		if err = json.Unmarshal(event.Data, &records); err == nil {
			e.output.Note("%s; %s", recordCounts(records), rowCounts(records))
		}
	case api.ErrorEvent:
		failure := new(api.Error)
		if err = json.Unmarshal(event.Data, failure); err == nil {
			return failure
		}
	}
	return err
}

func (e *Events) flush() {
	if e.timer != nil {
		e.timer.Stop()
		e.timer = nil
	}
	if e.rows != nil && e.failed == nil {
		e.failed = e.rows.flush()
	}
}

// Close prints the rows that are still waiting.
func (e *Events) Close() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.flush()
	return e.failed
}
