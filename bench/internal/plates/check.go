package plates

import (
	"fmt"
	"time"

	"github.com/goccy/go-json"
)

// A Check compares an engine's rows, in any order, with those due at the end of the last part.
type Check struct{ missing map[row]int }

// NewCheck returns one that has seen no rows.
func (in *Input) NewCheck() *Check {
	c := &Check{missing: make(map[row]int, len(in.rows))}
	for _, r := range in.rows {
		c.missing[r]++
	}
	return c
}

// Add takes a row that the engine wrote.
func (c *Check) Add(text []byte) error {
	fields := struct {
		Plate   string    `json:"plate"`
		From    int       `json:"from_camera"`
		To      int       `json:"to_camera"`
		Earlier time.Time `json:"earlier"`
		Later   time.Time `json:"later"`
	}{From: -1, To: -1}
	if err := json.Unmarshal(text, &fields); err != nil {
		return fmt.Errorf("row %q: %w", text, err)
	}
	r := row{fields.Plate, fields.From, fields.To, fields.Earlier.UnixMilli(), fields.Later.UnixMilli()}
	if c.missing[r] == 0 {
		return fmt.Errorf("wrong output: %s is wrong, repeated or early", text)
	}
	if c.missing[r]--; c.missing[r] == 0 {
		delete(c.missing, r)
	}
	return nil
}

// Complete fails if any row has not come.
func (c *Check) Complete() error {
	for r := range c.missing {
		return fmt.Errorf("wrong output: %d rows are missing, such as that of %s at %s and %s",
			len(c.missing), r.plate, timeText(r.earlier), timeText(r.later))
	}
	return nil
}
